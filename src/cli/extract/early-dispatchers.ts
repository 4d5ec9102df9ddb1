import { resolve } from 'node:path';
import { ts } from 'ts-morph';
import { specifiersOf } from './class-exports';
import type { Extraction } from './extraction';
import { located } from './problem';
import { original, packageOf } from './symbols';

/**
 * The generated file imports each class's module before it declares anything. A `Dispatcher` built
 * there at load time sees nothing of it, unless that module imports the generated file itself.
 */
export function earlyDispatchers({ classes, sources, checker }: Extraction, out: string): string[] {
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
