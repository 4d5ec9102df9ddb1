import { inspect } from 'node:util';
import { ToolDefinitionError } from '../core/errors';
import { Dispatcher } from '../dispatch/dispatcher';
import { registry, type ToolRegistry } from '../registry/tool-registry';
import { CommandError } from './command-error';
import { type Exports, importFile } from './import-file';
import { holdsTools, skippedSetUp } from './module-set-up';
import { printMessage } from './terminal';

/** A module's default export if that holds tools, or else the global registry. */
export async function loadTools(path: string): Promise<ToolRegistry> {
  const tools = toolsIn(await importFile(path), path);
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

function printError(error: unknown): void {
  printMessage(error instanceof ToolDefinitionError ? `error: ${error.message}` : inspect(error));
}
