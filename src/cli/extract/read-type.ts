import { ts } from 'ts-morph';
import type { TypeDeclaration } from '../../generated/declarations';
import type { Extraction, Site } from './extraction';
import { Problem, unsupported } from './problem';
import { readClass } from './read-class';
import { readInterface } from './read-interface';
import { literalOf, readUnion } from './read-union';

const { TypeFlags, ElementFlags } = ts;

/** A generic type can grow without end: `interface Nest<T> { next?: Nest<T[]> }`. */
const DEEPEST = 100;

const KEYWORDS: [ts.TypeFlags, TypeDeclaration][] = [
  [TypeFlags.String, 'string'],
  [TypeFlags.Number, 'number'],
  [TypeFlags.BigInt, 'bigint'],
  [TypeFlags.Unknown, 'any'],
  [TypeFlags.NonPrimitive, { record: 'any' }],
];

/** A TypeScript type as the generated file holds it. Throws a `Problem` if JSON cannot carry it. */
export function readType(type: ts.Type, outer: Site, found: Extraction): TypeDeclaration {
  const refuse = (why: string) => unsupported(type, outer, found, why);
  if (outer.depth > DEEPEST) {
    throw new Problem(
      outer.node,
      `types nest more than ${DEEPEST} levels deep here. Make the type finite, or recursive with the same type arguments.`,
    );
  }
  if (outer.open.includes(type)) throw refuse('contains itself without an interface in between');
  const site = { ...outer, open: [...outer.open, type], depth: outer.depth + 1 };

  const keyword = KEYWORDS.find(([flag]) => type.flags & flag);
  if (keyword) return keyword[1];
  if (type === found.checker.getAnyType()) return 'any';
  if (type.flags & TypeFlags.Any) throw refuse('cannot be resolved (is an import missing?)');
  if (type.isUnion()) return readUnion(type, site, found);
  const literal = literalOf(type, found.checker);
  if (literal !== undefined) return { enum: [literal] };
  if (type.isIntersection()) {
    // A brand, as in `string & { __brand: 'Id' }`, exists only for the compiler.
    const branded = type.types.find((part) => !(part.flags & TypeFlags.Object));
    return branded ? readType(branded, site, found) : readInterface(type, site, found);
  }
  if (type.flags & TypeFlags.Object) return readObject(type as ts.TypeReference, site, found);
  if (type.flags & TypeFlags.TypeParameter)
    throw refuse('is a type parameter, so it could be anything');
  throw refuse('has no JSON form that can be checked');
}

function readObject(type: ts.TypeReference, site: Site, found: Extraction): TypeDeclaration {
  const { checker } = found;
  const symbol = type.getSymbol();
  const argument = (index: number) => readType(checker.getTypeArguments(type)[index]!, site, found);
  if (checker.isTupleType(type)) return readTuple(type as ts.TupleTypeReference, site, found);
  if (checker.isArrayType(type)) return { array: argument(0) };
  if (type.getCallSignatures().length + type.getConstructSignatures().length > 0) {
    throw unsupported(type, site, found, 'is a function');
  }
  if (symbol && symbol.flags & ts.SymbolFlags.Class) return readClass(type, site, found);

  const builtIn = symbol?.declarations?.some((node) =>
    /\/lib\.es[^/]+\.d\.ts$/.test(node.getSourceFile().fileName),
  );
  const name = builtIn ? symbol?.name.replace(/^Readonly/, '') : undefined;
  if (name === 'Date') return 'date';
  if (name === 'Set') return { set: argument(0) };
  if (name !== 'Map') return readInterface(type, site, found);
  if (argument(0) === 'string') return { map: argument(1) };
  throw unsupported(type, site, found, 'has keys that are not strings');
}

function readTuple(type: ts.TupleTypeReference, site: Site, found: Extraction): TypeDeclaration {
  const { elementFlags, fixedLength, minLength } = type.target;
  if (elementFlags.slice(0, -1).some((flags) => flags & ElementFlags.Variable)) {
    throw unsupported(type, site, found, 'has items after its rest element');
  }
  const items = found.checker.getTypeArguments(type).map((item) => readType(item, site, found));
  return { tuple: items.slice(0, fixedLength), minItems: minLength, rest: items[fixedLength] };
}
