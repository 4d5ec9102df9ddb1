import { records } from '../../decorators/records';
import { Dispatcher } from '../dispatch/dispatcher';
import { declaringClass } from '../registry/method-entry';
import type { Entry } from '../registry/tool';
import { registry, ToolRegistry } from '../registry/tool-registry';
import { CommandError, printError } from './command-error';
import { type Exports, importFile } from './import-file';
import { nestTools } from './nest-module';

/** The tools of a module's default export or of its Nest module, or else the global registry. */
export async function loadTools(path: string): Promise<ToolRegistry> {
  const exported = await importFile(path);
  const ofNest = holdsTools(exported.default) ? undefined : await nestTools(exported, path);
  const tools = ofNest ?? toolsIn(exported, path);
  return tools instanceof Dispatcher ? tools.runnable : tools;
}

/** The module's own dispatcher, or a plain one where that skips nothing that the module set up. */
export async function loadDispatcher(path: string): Promise<Dispatcher> {
  const exported = await importFile(path);
  const tools = toolsIn(exported, path);
  if (tools instanceof Dispatcher) return tools;
  const skipped = skippedSetUp(exported, tools);
  if (skipped) {
    throw new CommandError(
      `${path} ${skipped}, which running its tools from here would bypass. Make a Dispatcher, ` +
        'or a promise of one, its default export.',
    );
  }
  return new Dispatcher({ registry: tools, onError: printError });
}

function toolsIn(exported: Exports, path: string): Dispatcher | ToolRegistry {
  if (holdsTools(exported.default)) return exported.default;
  if (registry.source.entries().length > 0) return registry;
  throw new CommandError(
    `${path} declares no tools. Give a module that loads a class with @Tool methods, or whose ` +
      'default export is a Dispatcher or a ToolRegistry.',
  );
}

const holdsTools = (value: unknown): value is Dispatcher | ToolRegistry =>
  value instanceof Dispatcher || value instanceof ToolRegistry;

/** What a module has set up that a plain dispatcher over `tools` would skip, in words. */
function skippedSetUp(exported: Exports, tools: ToolRegistry): string | undefined {
  return (
    (holdsTools(exported.default) ? undefined : ownSetUp(exported)) ??
    routesIn(tools) ??
    guardsIn(tools)
  );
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

/** `@Get` and its kin leave this metadata. A route has middleware, guards and pipes before it. */
function routesIn(tools: ToolRegistry): string | undefined {
  const route = records.log.find(({ holder, key, tool }) => {
    const method: unknown = Reflect.get(holder, key);
    const isRoute = typeof method === 'function' && Reflect.hasMetadata('path', method);
    return isRoute && tools.source.find(tool?.name ?? key);
  });
  return route && `has the Nest route ${declaringClass(route).name}.${route.key}`;
}
