import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { ts } from 'ts-morph';
import { count, messageOf } from '../../runtime/messages';
import { CommandError, EXIT, printMessage } from '../terminal';
import { Extraction, located, specifiersOf } from './extraction';
import { openProject, type Sources } from './open-project';
import { HEADER, printFile } from './print-file';
import { readTools } from './read-tools';
import { manifestOf, original, packageOf } from './symbols';

/** Brings the generated file up to date or, with `check`, only says whether it is. */
export function generate(sources: Sources, out: string, check = false): void {
  const shown = relative('.', out);
  const before = readGenerated(out, shown);
  const { text, tools } = extract(sources, out);
  if (text === before) return printMessage(`${shown} is up to date.`);
  if (check) {
    const state = before === undefined ? 'does not exist' : 'is stale';
    throw new CommandError(
      `${shown} ${state}. Run "toolbind extract" without --check.`,
      EXIT.failed,
    );
  }
  onFile(shown, () => {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, text);
  });
  printMessage(`Wrote ${count(tools, 'tool')} to ${shown}.`);
}

function extract(sources: Sources, out: string): { text: string; tools: number } {
  refuse(sources.syntaxErrors);
  const found = new Extraction(sources);
  const { tools, problems, methods } = readTools(found);
  refuse(problems);
  if (tools.length === 0) {
    refuse([
      `found no @Tool method of an exported class in ${count(sources.files.length, 'file')}. ` +
        'Check that --project includes your sources, and that they can import "toolbind".',
    ]);
  }
  const unexported = [...found.unexported.values()].map(({ node, message }) =>
    located(node, `${message} Until then, only its decorators describe it.`),
  );
  const ofMethods = methods.flatMap(({ origin, skipped, obstacles }) =>
    [...skipped, ...obstacles].map(({ node, message }) => located(node, `${origin}: ${message}`)),
  );
  for (const warning of [...unexported, ...ofMethods, ...earlyDispatchers(found, out)]) {
    printMessage(`warning: ${warning}`);
  }
  return { text: printFile(tools, found, importPaths(sources, out)), tools: tools.length };
}

function refuse(problems: string[]): void {
  if (problems.length > 0) throw new CommandError(problems.join('\nerror: '), EXIT.failed);
}

function readGenerated(out: string, shown: string): string | undefined {
  if (!existsSync(out)) return undefined;
  // Line endings are ignored, since git may have changed them.
  const text = onFile(shown, () => readFileSync(out, 'utf8')).replaceAll('\r\n', '\n');
  if (text.includes(HEADER) || text.trim() === '') return text;
  throw new CommandError(`${shown} was not written by "toolbind extract". Choose another --out.`);
}

function onFile<T>(shown: string, access: () => T): T {
  try {
    return access();
  } catch (error) {
    throw new CommandError(`${shown} cannot be used: ${messageOf(error)}`);
  }
}

/**
 * Warns of each `Dispatcher` that a tool's module builds as it loads. The generated file imports that
 * module before it declares anything, so the module must import the generated file itself.
 */
function earlyDispatchers({ classes, sources, checker }: Extraction, out: string): string[] {
  const imported = new Set([...classes.values()].map((from) => 'file' in from && from.file));
  const stemOf = (path: string) => resolve(path).replace(/\.[cm]?[jt]s$/, '');
  const importsOut = (file: ts.SourceFile) =>
    specifiersOf(file).some(
      ({ text }) => stemOf(resolve(file.fileName, '..', text)) === stemOf(out),
    );

  const find = (node: ts.Node): ts.Node | undefined => {
    if (ts.isFunctionLike(node) || ts.isClassLike(node)) return undefined;
    const made = ts.isNewExpression(node)
      ? original(checker.getSymbolAtLocation(node.expression), checker)
      : undefined;
    const isDispatcher = made?.name === 'Dispatcher' && packageOf(made) === 'toolbind';
    return isDispatcher ? node : ts.forEachChild(node, find);
  };
  return sources.files
    .filter((file) => imported.has(file.fileName) && !importsOut(file))
    .flatMap((file) => find(file) ?? [])
    .map((node) =>
      located(
        node,
        'this Dispatcher is built before the generated file has run. Import the generated file ' +
          'in this module, or build the Dispatcher in another module that does.',
      ),
    );
}

const EXTENSION = /\.([cm]?)([jt])sx?$/;

/** Writes the path from the generated file to a source file as the project writes its own. */
function importPaths({ files, options }: Sources, out: string): (file: string) => string {
  const stem = out.replace(EXTENSION, '');
  const habits = files.flatMap((file) =>
    specifiersOf(file)
      .map(({ text }) => text)
      .filter((text) => text.startsWith('.') && !text.endsWith('.json'))
      // Imports of the generated file do not count, or adding one could change its text.
      .filter((text) => resolve(dirname(file.fileName), text.replace(EXTENSION, '')) !== stem)
      .map((text) => EXTENSION.exec(text)?.[2]),
  );
  const isModule =
    out.endsWith('.mts') || (!out.endsWith('.cts') && manifestOf(out).type === 'module');
  const { Node16, NodeNext } = ts.ModuleKind;
  const byNode = !!options.module && options.module >= Node16 && options.module <= NodeNext;
  const needed = isModule && (byNode || habits.length === 0);
  const language = habits.find(Boolean) ?? (needed ? 'j' : undefined);

  return (file) => {
    const path = relative(dirname(out), file).split(sep).join('/');
    const written = path.replace(EXTENSION, (extension, system: string) => {
      if (language === 't') return extension;
      return language || system ? `.${system}js` : '';
    });
    return written.startsWith('../') ? written : `./${written}`;
  };
}

/** How long changes must rest, since an editor saves in several steps and a checkout changes many files. */
const SETTLE_MS = 100;
/** A file that has been removed gives no events, so it is polled until it is back. */
const POLL_MS = 500;

/** Keeps the generated file fresh until the process is stopped. A mistake leaves it as it was. */
export function keepFresh(configFile: string, out: string): void {
  const watchers = new Map<string, ts.FileWatcher | undefined>();
  let timer: NodeJS.Timeout | undefined;
  const schedule = () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, SETTLE_MS);
  };

  function refresh(): void {
    const started = Date.now();
    try {
      const sources = openProject(configFile, out);
      for (const file of sources.inputs.filter((input) => !watchers.has(input))) {
        watchers.set(file, ts.sys.watchFile?.(file, schedule, POLL_MS));
        // Read again if it was saved after the reading began, and so before it was watched.
        if (Number(ts.sys.getModifiedTime?.(file)) > started) schedule();
      }
      generate(sources, out);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      printMessage(`error: ${error.message}`);
    }
  }

  // The folder is watched for new files, apart from those that a compiler writes.
  const onEntry = (path: string) => {
    if (resolve(path) !== out && !/\.([cm]?js|d\.[cm]?ts|map|log|tsbuildinfo)$/.test(path))
      schedule();
  };
  const root = dirname(configFile);
  ts.sys.watchDirectory?.(root, onEntry, true, { excludeDirectories: [`${root}/**/node_modules`] });
  ts.sys.watchFile?.(configFile, schedule, POLL_MS);
  refresh();
}
