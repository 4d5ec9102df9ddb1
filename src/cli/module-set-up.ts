import { Dispatcher } from '../dispatch/dispatcher';
import type { Entry } from '../registry/tool';
import { registry, ToolRegistry } from '../registry/tool-registry';
import type { Exports } from './import-file';

export const holdsTools = (value: unknown): value is Dispatcher | ToolRegistry =>
  value instanceof Dispatcher || value instanceof ToolRegistry;

/** What a module has set up that a plain dispatcher over `tools` would skip, in words. */
export function skippedSetUp(exported: Exports, tools: ToolRegistry): string | undefined {
  return (holdsTools(exported.default) ? undefined : ownSetUp(exported)) ?? guardsIn(tools);
}

function ownSetUp(exported: Exports): string | undefined {
  const named = Object.keys(exported).find(
    (name) => holdsTools(exported[name]) && exported[name] !== registry,
  );
  if (named) return `exports its own choice of tools as "${named}"`;
  const isFactory =
    typeof exported.default === 'function' && !/^class\b/.test(String(exported.default));
  return isFactory ? 'exports a function that may set up a dispatcher' : undefined;
}

/** `@UseGuards` leaves this metadata, and only a Nest application acts on it. */
function guardsIn(tools: ToolRegistry): string | undefined {
  const isGuarded = (entry: Entry) => {
    const { method } = entry.tool();
    const targets: unknown[] = method
      ? [method.type, Reflect.get(method.type.prototype, method.key)]
      : [];
    return targets.some((target) => target && Reflect.hasMetadata('__guards__', target));
  };
  const guarded = tools.source.entries().find(isGuarded);
  return guarded && `has Nest guards on ${guarded.origin}`;
}
