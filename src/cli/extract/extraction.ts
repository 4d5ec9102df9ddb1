import { relative } from 'node:path';
import { ts } from 'ts-morph';
import type { PropertyDeclaration, TypedDeclaration } from '../../generated/declarations';
import type { Sources } from './open-project';
import { original } from './symbols';

/** Where a type is used. */
export interface Site {
  /** The nearest parameter or property in the project's own files. */
  node: ts.Declaration;
  /** Names an object type that has no name: `Trips.plan.options`. */
  path: string;
  /** The types being read since the last object type. One that returns to itself cannot end. */
  open: readonly ts.Type[];
  depth: number;
}

/** Something in the sources that cannot be extracted. The message ends with the fix. */
export class Problem extends Error {
  constructor(
    readonly node: ts.Node,
    message: string,
  ) {
    super(message);
  }
}

/** The classes and object types found so far, each under the name it has in the generated file. */
export class Extraction {
  readonly checker: ts.TypeChecker;
  readonly classes = new Map<ts.Symbol, ClassExport & { name: string }>();
  readonly dtos = new Map<
    ts.Symbol,
    { name: string; type: ts.Type; properties: PropertyDeclaration[] }
  >();
  readonly interfaces = new Map<ts.Type, { name: string; properties: TypedDeclaration[] }>();
  /** The project's DTOs that the generated file cannot import, each with a place that uses it. */
  readonly unexported = new Map<ts.Symbol, Problem>();
  /** The types that were left to their decorators, each with the reason. */
  readonly skipped = new Map<ts.Node, Problem>();
  /** Whether a route's input is being read, which Nest reads more loosely than toolbind does. */
  isInRoute = false;
  hasRoutes = false;

  constructor(readonly sources: Sources) {
    this.checker = sources.checker;
  }

  /** The name under which the generated file imports a class. */
  importClass(symbol: ts.Symbol, usedAt: ts.Node): string {
    const known = this.classes.get(symbol);
    if (known) return known.name;
    const declaration = symbol.valueDeclaration as ts.ClassLikeDeclaration | undefined;
    const written = declaration?.name?.text ?? 'Anonymous';
    const found = exportOf(symbol, this.sources);
    if (!found) {
      throw new Problem(
        usedAt,
        `the generated file cannot import the class ${written}. Declare it at the top level of ` +
          'its module, and export it by name or as the default.',
      );
    }
    const name = freeName(written, [...this.classes.values(), { name: 'declareTools' }]);
    this.classes.set(symbol, { ...found, name });
    return name;
  }

  /** Notes that the type of a parameter or a property is left out of the file. */
  skip(
    name: string,
    at: ts.Node,
    problem: Problem,
    upshot = 'is described only by its decorators',
  ): void {
    // A class that is not exported is reported once: with its route, or else on its own.
    const [unexported] = [...this.unexported].find(([, known]) => known === problem) ?? [];
    if (unexported && !this.isInRoute) return;
    if (unexported) this.unexported.delete(unexported);
    const message = `"${name}" ${upshot}, since ${problem.message}`;
    this.skipped.set(at, new Problem(problem.node, message));
  }

  /** Gives what `read` gives or the problem it met, which leaves nothing half-read behind. */
  attempt<T>(read: () => T): T | Problem {
    const tables: Map<unknown, unknown>[] = [
      this.classes,
      this.dtos,
      this.interfaces,
      this.skipped,
    ];
    const sizes = tables.map((table) => table.size);
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      tables.forEach((table, index) => {
        for (const key of [...table.keys()].slice(sizes[index])) table.delete(key);
      });
      return error;
    }
  }
}

/** `wanted`, with a number after it if another has that name. */
export function freeName(wanted: string, others: Iterable<{ name: string }>): string {
  const taken = new Set(Array.from(others, ({ name }) => name));
  let name = wanted;
  for (let n = 2; taken.has(name); n++) name = `${wanted}${n}`;
  return name;
}

/** `file:line:column`, which editors and terminals turn into a link. */
export function placeOf(file: ts.SourceFile, position: number): string {
  const { line, character } = file.getLineAndCharacterOfPosition(position);
  return `${relative('.', file.fileName)}:${line + 1}:${character + 1}`;
}

export const whereIs = (node: ts.Node) => placeOf(node.getSourceFile(), node.getStart());

export const located = (node: ts.Node, message: string) => `${whereIs(node)}: ${message}`;

/** How the generated file can import a class: from a file of the project, or from a package. */
type ClassExport = { exported: string } & ({ file: string } | { package: string });

function exportOf(symbol: ts.Symbol, { checker, files }: Sources): ClassExport | undefined {
  const nameIn = (module: ts.Node) => {
    const moduleSymbol = checker.getSymbolAtLocation(module);
    const names = (moduleSymbol ? checker.getExportsOfModule(moduleSymbol) : [])
      .filter((name) => original(name, checker) === symbol)
      .filter((name) => !name.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration));
    return (names.find(({ name }) => name !== 'default') ?? names[0])?.name;
  };

  const file = symbol.valueDeclaration?.getSourceFile();
  if (file && files.includes(file)) {
    const exported = nameIn(file);
    return exported === undefined ? undefined : { exported, file: file.fileName };
  }
  for (const specifier of files.flatMap(specifiersOf)) {
    const exported = specifier.text.startsWith('.') ? undefined : nameIn(specifier);
    if (exported !== undefined) return { exported, package: specifier.text };
  }
  return undefined;
}

/** The modules that a file imports or re-exports. */
export function specifiersOf(file: ts.SourceFile): ts.StringLiteral[] {
  return file.statements
    .filter((node) => ts.isImportDeclaration(node) || ts.isExportDeclaration(node))
    .flatMap(({ moduleSpecifier }) => moduleSpecifier ?? [])
    .filter(ts.isStringLiteral);
}
