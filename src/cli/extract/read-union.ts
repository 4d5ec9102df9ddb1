import { ts } from 'ts-morph';
import type { TypeDeclaration } from '../../generated/declarations';
import type { Literal } from '../../schema/model';
import type { Extraction, Site } from './extraction';
import { unsupported } from './problem';
import { readType } from './read-type';
import { original } from './symbols';

const { TypeFlags } = ts;

export function literalOf(type: ts.Type, checker: ts.TypeChecker): Literal | undefined {
  if (type.isStringLiteral() || type.isNumberLiteral()) return type.value;
  return type.flags & TypeFlags.BooleanLiteral ? checker.typeToString(type) === 'true' : undefined;
}

export const allowsUndefined = (type: ts.Type): boolean =>
  type.isUnion() ? type.types.some(allowsUndefined) : (type.flags & TypeFlags.VoidLike) !== 0;

/** `undefined` is left out: it makes a parameter or property optional, which is said there. */
export function readUnion(type: ts.UnionType, site: Site, found: Extraction): TypeDeclaration {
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
  // First, so that `'now' | Date` takes "now" as it is.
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

/** The compiler orders a union by when it first met each member, which any other file can change. */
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
