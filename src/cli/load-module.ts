import { Dispatcher } from '../dispatch/dispatcher';
import { registry, ToolRegistry } from '../registry/tool-registry';
import { CommandError } from './command-error';
import { importFile } from './import-file';

/** A dispatcher over a module's tools: its own, if that is its default export. */
export async function loadModule(path: string): Promise<Dispatcher> {
  const tools = await loadTools(path);
  return tools instanceof Dispatcher ? tools : new Dispatcher({ registry: tools });
}

/** A module's default export if that holds tools, or else the global registry. */
export async function loadTools(path: string): Promise<Dispatcher | ToolRegistry> {
  const exported = await importFile(path);
  if (exported instanceof Dispatcher || exported instanceof ToolRegistry) return exported;
  if (registry.source.entries().length > 0) return registry;
  throw new CommandError(
    `${path} declares no tools. Give a module that loads a class with @Tool methods, or whose ` +
      'default export is a Dispatcher or a ToolRegistry.',
  );
}
