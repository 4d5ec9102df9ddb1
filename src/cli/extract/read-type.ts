import { ts } from 'ts-morph';
import type { TypeDeclaration } from '../../generated/declarations';
import type { Literal } from '../../schema/model';
import { type Extraction, Problem, type Site, unsupported } from './extraction';
import { readClass } from './read-class';
import { readInterface } from './read-interface';
import { original } from './symbols';

const { TypeFlags, ElementFlags } = ts;

/** Deeper types are refused. A generic one can grow without end: `interface Nest<T> { next?: Nest<T[]> }`. */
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
    // A brand is dropped, as in `string & { __brand: 'Id' }`: it exists only for the compiler.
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

export function literalOf(type: ts.Type, checker: ts.TypeChecker): Literal | undefined {
  if (type.isStringLiteral() || type.isNumberLiteral()) return type.value;
  return type.flags & TypeFlags.BooleanLiteral ? checker.typeToString(type) === 'true' : undefined;
}

export const allowsUndefined = (type: ts.Type): boolean =>
  type.isUnion() ? type.types.some(allowsUndefined) : (type.flags & TypeFlags.VoidLike) !== 0;

/** `undefined` is left out: it makes a parameter or property optional, which is said there. */
function readUnion(type: ts.UnionType, site: Site, found: Extraction): TypeDeclaration {
  const { checker } = found;
  const present = type.types.filter((member) => !allowsUndefined(member));
  const members = present.filter((member) => !(member.flags & TypeFlags.Null));
  if (members.length === 0) throw unsupported(type, site, found, 'holds no value');
  if (isAnyJson(members, checker)) return 'any';

  const sorted = inSourceOrder(members, site.node, checker);
  const values = [...new Set(sorted.flatMap((member) => literalOf(member, checker) ?? []))];
  const isBoolean = values.length === 2 && values.every((value) => typeof value === 'boolean');
  const options: TypeDeclaration[] = sorted
    .filter((member) => literalOf(member, checker) === undefined)
    .map((member) => readType(member, site, found));
  // Literals go first, so that `'now' | Date` takes "now" as it is.
  if (values.length > 0) options.unshift(isBoolean ? 'boolean' : { enum: values });
  const either = options.length > 1 ? { union: options } : options[0]!;
  return members.length < present.length ? { nullable: either } : either;
}

/** The usual recursive alias: `type Json = string | number | boolean | null | Json[] | {…}`. */
function isAnyJson(members: ts.Type[], checker: ts.TypeChecker): boolean {
  const scalars = [TypeFlags.String, TypeFlags.Number, TypeFlags.BooleanLiteral];
  const isItself = (item: ts.Type | undefined) =>
    item?.isUnion() === true &&
    item.types.includes(checker.getNullType()) &&
    members.every((member) => item.types.includes(member));
  return (
    scalars.every((flag) => members.some((member) => member.flags & flag)) &&
    members.some((member) => isItself(member.getNumberIndexType())) &&
    members.some((member) => isItself(member.getStringIndexType()))
  );
}

/** A union's members as they are written. The compiler's own order depends on every other file. */
export function inSourceOrder(members: ts.Type[], declaration: ts.Node, checker: ts.TypeChecker) {
  if (members.length < 2) return members;
  const keyOf = (type: ts.Type) => literalOf(type, checker) ?? type;
  const ranks = new Map<unknown, number>();
  const seen = new Set<ts.Node>();
  const visit = (node: ts.Node | undefined): void => {
    if (!node || seen.has(node) || ts.isDecorator(node)) return;
    seen.add(node);
    if (ts.isTypeNode(node) || ts.isEnumMember(node) || ts.isLiteralExpression(node)) {
      const key = keyOf(checker.getTypeAtLocation(node));
      if (!ranks.has(key)) ranks.set(key, ranks.size);
    }
    const named = ts.isIdentifier(node)
      ? original(checker.getSymbolAtLocation(node), checker)
      : undefined;
    const { TypeAlias, Enum, BlockScopedVariable } = ts.SymbolFlags;
    if (named && named.flags & (TypeAlias | Enum | BlockScopedVariable))
      named.declarations?.forEach(visit);
    ts.forEachChild(node, visit);
  };
  visit(declaration);
  const rank = (type: ts.Type) => ranks.get(keyOf(type)) ?? ranks.size;
  const text = (type: ts.Type) => checker.typeToString(type);
  return members.toSorted((a, b) => rank(a) - rank(b) || (text(a) < text(b) ? -1 : 1));
}
