import type { ts } from 'ts-morph';
import type { PropertyDeclaration, TypedDeclaration } from '../../generated/declarations';
import { type ClassExport, exportOf } from './class-exports';
import type { Sources } from './open-project';
import { Problem } from './problem';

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

  /** Gives what `read` gives or the problem it met, which leaves nothing half-read behind. */
  attempt<T>(read: () => T): T | Problem {
    const tables: Map<unknown, unknown>[] = [this.classes, this.dtos, this.interfaces];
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

export function freeName(wanted: string, others: Iterable<{ name: string }>): string {
  const taken = new Set(Array.from(others, ({ name }) => name));
  let name = wanted;
  for (let n = 2; taken.has(name); n++) name = `${wanted}${n}`;
  return name;
}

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
