import { inspect } from 'node:util';
import { ToolDefinitionError } from '../core/errors';
import { Dispatcher } from '../dispatch/dispatcher';
import type { Entry } from '../registry/tool';
import { registry, ToolRegistry } from '../registry/tool-registry';
import { CommandError } from './command-error';
import { importFile } from './import-file';
import { printMessage } from './terminal';

type Tools = Dispatcher | ToolRegistry;

const holdsTools = (value: unknown): value is Tools =>
  value instanceof Dispatcher || value instanceof ToolRegistry;

/** A module's default export if that holds tools, or else the global registry. */
export async function loadTools(path: string): Promise<ToolRegistry> {
  const tools = toolsIn(await importFile(path), path);
  return tools instanceof Dispatcher ? tools.registry : tools;
}

/** The module's own dispatcher, or a plain one where that skips nothing that the module set up. */
export async function loadDispatcher(path: string): Promise<Dispatcher> {
  const exported = await importFile(path);
  const tools = toolsIn(exported, path);
  if (tools instanceof Dispatcher) return tools;
  const skipped =
    (holdsTools(exported.default) ? undefined : ownSetUp(exported)) ?? guardsIn(tools);
  if (skipped) {
    throw new CommandError(
      `${path} ${skipped}, which running its tools from here would bypass. Make a Dispatcher, ` +
        'or a promise of one, its default export.',
    );
  }
  return new Dispatcher({ registry: tools, onError: printError });
}

function toolsIn(exported: Record<string, unknown>, path: string): Tools {
  if (holdsTools(exported.default)) return exported.default;
  if (registry.source.entries().length > 0) return registry;
  throw new CommandError(
    `${path} declares no tools. Give a module that loads a class with @Tool methods, or whose ` +
      'default export is a Dispatcher or a ToolRegistry.',
  );
}

function ownSetUp(exported: Record<string, unknown>): string | undefined {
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

function printError(error: unknown): void {
  printMessage(error instanceof ToolDefinitionError ? `error: ${error.message}` : inspect(error));
}
