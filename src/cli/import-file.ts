import { Console } from 'node:console';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, ToolDefinitionError } from '../core/errors';
import { CommandError } from './command-error';

const TYPESCRIPT = /\.([cm]?ts|tsx)$/;

/** Runs a user's module and gives its default export. Its `console` writes to stderr. */
export async function importFile(path: string): Promise<unknown> {
  const file = resolve(path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new CommandError(`${path} is not a file. Give the path of a module, with its extension.`);
  }
  Object.assign(console, new Console(process.stderr));
  const lacksLoader = TYPESCRIPT.test(file) && !(await registerTsx(file));
  try {
    const { default: exported } = (await import(pathToFileURL(file).href)) as CompiledModule;
    // Of a module compiled to CommonJS, `import` gives all the exports as the default.
    const compiled = Object(exported) as CompiledModule;
    return await (compiled.__esModule ? compiled.default : exported);
  } catch (error) {
    if (error instanceof ToolDefinitionError) throw error;
    const advice = lacksLoader
      ? '\nTo run TypeScript, install tsx (npm install --save-dev tsx), or give the compiled .js file.'
      : '';
    throw new CommandError(`${path} failed to load: ${messageOf(error)}${advice}`);
  }
}

interface CompiledModule {
  __esModule?: boolean;
  default?: unknown;
}

/** Uses the tsx of the module's own project, if it has one. */
async function registerTsx(file: string): Promise<boolean> {
  let loader: string;
  try {
    loader = createRequire(file).resolve('tsx');
  } catch {
    return false;
  }
  await import(pathToFileURL(loader).href);
  return true;
}
