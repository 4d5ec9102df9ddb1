import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Type } from '@nestjs/common';
import { records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import { messageOf } from '../runtime/messages';
import type { Calls } from '../dispatch/calls';
import type { Journal } from '../dispatch/journal/journal';
import { Dispatcher } from '../dispatch/dispatcher';
import type * as Preview from '../hosts/nestjs/preview';
import { declaringClass } from '../registry/class-entries';
import type { ToolEntry } from '../registry/tool';
import { registry, ToolRegistry } from '../registry/tool-registry';
import { CommandError, printError, redirectConsole } from './terminal';

/** The tools of a module's default export or of its Nest module, or else the global registry. */
export async function loadTools(path: string): Promise<ToolRegistry> {
  const exported = await importFile(path);
  const root = holdsTools(exported.default) ? undefined : nestModuleIn(exported, path);
  if (root) return previewed(root, ({ inspectModule }) => inspectModule(root));
  const tools = toolsIn(exported, path);
  return tools instanceof Dispatcher ? tools.runnable : tools;
}

/** Every route of a file's Nest module, as the tool that it would be. */
export async function loadRoutes(path: string): Promise<ToolEntry[]> {
  const root = nestModuleIn(await importFile(path), path);
  if (root) return previewed(root, ({ inspectRoutes }) => inspectRoutes(root));
  throw new CommandError(`${path} exports no Nest module. Name a file such as dist/app.module.js.`);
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

/** The calls of the dispatcher or journal that a module exports. */
export async function loadJournal(path: string): Promise<Calls> {
  const exported = (await importFile(path)).default;
  if (exported instanceof Dispatcher) return exported.calls;
  const journal = exported as Journal | undefined;
  if (typeof journal?.replace === 'function' && typeof journal.add === 'function') {
    return new Dispatcher({ registry: ToolRegistry.of(), journal, onError: printError }).calls;
  }
  throw new CommandError(
    `${path} exports no journal. Make your Dispatcher, or a journal such as ` +
      'new PostgresJournal(pool), its default export.',
  );
}

function toolsIn(exported: Exports, path: string): Dispatcher | ToolRegistry {
  if (holdsTools(exported.default)) return exported.default;
  if (registry.list().length > 0) return registry;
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

/** Names a tool that has `@UseGuards`, on which only a Nest application acts. */
function guardsIn(tools: ToolRegistry): string | undefined {
  const isGuarded = (entry: ToolEntry) => {
    const { method } = entry.tool();
    const targets: unknown[] = method
      ? [method.type, Reflect.get(method.type.prototype, method.key)]
      : [];
    return targets.some((target) => target && Reflect.hasMetadata('__guards__', target));
  };
  const guarded = tools.list().find(isGuarded);
  return guarded && `has Nest guards on ${guarded.origin}`;
}

/** Names a tool that is a Nest route, and so has middleware, guards and pipes before it. */
function routesIn(tools: ToolRegistry): string | undefined {
  const route = records.log.find(({ holder, key, tool }) => {
    const method: unknown = Reflect.get(holder, key);
    const isRoute = typeof method === 'function' && Reflect.hasMetadata('path', method);
    return isRoute && tools.find(tool?.name ?? key);
  });
  return route && `has the Nest route ${declaringClass(route).name}.${route.key}`;
}

const TYPESCRIPT = /\.([cm]?ts|tsx)$/;

/** Runs a user's module and gives its exports, the default one awaited. Its `console` writes to stderr. */
async function importFile(path: string): Promise<Exports> {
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

type Exports = Record<string, unknown>;

async function exportsOf(file: string): Promise<Exports> {
  const imported = (await import(pathToFileURL(file).href)) as Exports;
  // Of a CommonJS module, `import` gives all the exports as the default.
  const inner = Object(imported.default) as Exports;
  const all = inner.__esModule ? inner : { ...inner, ...imported };
  return { ...all, default: await all.default };
}

/** The file and line of a syntax error, with which Node starts its stack. */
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

/** What `@Module` records on a class. */
const MODULE_KEYS = ['imports', 'controllers', 'providers'];

const isNestModule = (value: unknown): value is Type =>
  typeof value === 'function' && MODULE_KEYS.some((key) => Reflect.hasOwnMetadata(key, value));

/** The Nest module that a file exports, if it exports one. */
function nestModuleIn(exported: Exports, path: string): Type | undefined {
  const [root, second] = isNestModule(exported.default)
    ? [exported.default]
    : new Set(Object.values(exported).filter(isNestModule));
  if (!second) return root;
  throw new CommandError(
    `${path} exports several Nest modules. Make the root module its default export.`,
  );
}

/** Reads a Nest module without constructing its providers. Nest is loaded only here. */
async function previewed<T>(root: Type, read: (preview: typeof Preview) => Promise<T>): Promise<T> {
  const preview = await import('../hosts/nestjs/preview.js');
  try {
    return await read(preview);
  } catch (error) {
    if (error instanceof ToolDefinitionError) throw error;
    throw new CommandError(`Nest cannot build ${root.name}: ${messageOf(error)}`);
  }
}

/** Rejects with `error` if the event loop runs empty first, where Node would exit with status 0. */
export function unlessStuck<T>(work: Promise<T>, error: Error): Promise<T> {
  const stuck = once(process, 'beforeExit').then(() => {
    throw error;
  });
  return Promise.race([work, stuck]);
}

/** Whether an optional peer can be loaded. */
export function isInstalled(name: string): boolean {
  try {
    return Boolean(require.resolve(name));
  } catch {
    return false;
  }
}
