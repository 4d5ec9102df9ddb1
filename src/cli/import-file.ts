import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, ToolDefinitionError } from '../core/errors';
import { CommandError } from './command-error';
import { redirectConsole } from './terminal';
import { unlessStuck } from './unless-stuck';

const TYPESCRIPT = /\.([cm]?ts|tsx)$/;

/** Runs a user's module and gives its exports, the default one awaited. Its `console` writes to stderr. */
export async function importFile(path: string): Promise<Exports> {
  const file = resolve(path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new CommandError(`${path} is not a file. Give the path of a module, with its extension.`);
  }
  redirectConsole();
  const lacksLoader = TYPESCRIPT.test(file) && !(await registerTsx(file));
  try {
    return await unlessStuck(
      exportsOf(file),
      new Error('it waits for a promise that never settles.'),
    );
  } catch (error) {
    if (error instanceof ToolDefinitionError) throw error;
    const advice = lacksLoader
      ? '\nTo run TypeScript, install tsx (npm install --save-dev tsx), or give the compiled .js file.'
      : '';
    throw new CommandError(`${path} failed to load: ${messageOf(error)}${placeOf(error)}${advice}`);
  }
}

export type Exports = Record<string, unknown>;

async function exportsOf(file: string): Promise<Exports> {
  const imported = (await import(pathToFileURL(file).href)) as Exports;
  // Of a CommonJS module, `import` gives all the exports as the default.
  const inner = Object(imported.default) as Exports;
  const all = inner.__esModule ? inner : { ...inner, ...imported };
  return { ...all, default: await all.default };
}

/** Node starts the stack of a syntax error with its file and line. */
function placeOf(error: unknown): string {
  const place = error instanceof SyntaxError && /^.+:\d+(?=\n)/.exec(error.stack ?? '');
  return place ? ` (${place[0]})` : '';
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
