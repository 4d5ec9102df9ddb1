import { ts } from 'ts-morph';
import type { TypedDeclaration, TypeDeclaration } from '../../generated/declarations';
import { valueComment } from './doc-comment';
import { type Extraction, freeName, Problem, type Site, unsupported } from './extraction';
import { lostWithClass } from './members';
import { allowsUndefined, readType } from './read-type';
import { hasModifier } from './symbols';

/** An interface, an object literal type, a mapped type or an intersection of these. */
export function readInterface(type: ts.Type, site: Site, found: Extraction): TypeDeclaration {
  const known = found.interfaces.get(type);
  if (known) return { interface: known.name };
  const { checker } = found;
  const refuse = (why: string) => unsupported(type, site, found, why);
  // Symbol keys are dropped: they are brands, and JSON has none.
  const members = type
    .getProperties()
    .filter(({ name }) => !name.startsWith('__@'))
    // So are a route's optional callbacks: it often shares its type with a service.
    .filter((member) => !(found.isInRoute && isOptionalFunction(member, checker)));
  const obstacle = members.map((member) => obstacleOf(member, found)).find(Boolean);
  if (obstacle) throw refuse(obstacle);

  const [index, ...more] = checker.getIndexInfosOfType(type);
  if (index) {
    if (members.length > 0) throw refuse('mixes named properties with an index signature');
    if (more.length > 0 || index.keyType !== checker.getStringType()) {
      throw refuse('has keys that are not plain strings');
    }
    return { record: readType(index.type, site, found) };
  }

  const entry = {
    name: freeName(nameOf(type, site, checker), found.interfaces.values()),
    properties: [] as TypedDeclaration[],
  };
  found.interfaces.set(type, entry);
  entry.properties = members.flatMap((member) => {
    const valueType = checker.getTypeOfSymbol(member);
    // `other?: never` marks a property that this option of a union does not have.
    if (valueType.flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Never)) return [];
    const declaration = member.declarations?.[0];
    const inLibrary = declaration?.getSourceFile().fileName.includes('/node_modules/');
    const node = declaration && !inLibrary ? declaration : site.node;
    const inner = { node, path: `${entry.name}.${member.name}`, open: [], depth: site.depth };
    const optional = isOptional(member, valueType) || undefined;
    const read = found.attempt(() => readType(valueType, inner, found));
    if (read instanceof Problem) {
      if (!found.isInRoute || !optional) throw read;
      found.skip(inner.path, node, read, 'is left out');
      return [];
    }
    return {
      name: member.name,
      type: read,
      optional,
      description: declaration && valueComment(declaration),
    };
  });
  return { interface: entry.name };
}

export const isOptional = (member: ts.Symbol, type: ts.Type) =>
  (member.flags & ts.SymbolFlags.Optional) !== 0 || allowsUndefined(type);

function isOptionalFunction(member: ts.Symbol, checker: ts.TypeChecker): boolean {
  const type = checker.getTypeOfSymbol(member);
  return (
    isOptional(member, type) && checker.getNonNullableType(type).getCallSignatures().length > 0
  );
}

/** Why a plain object cannot stand for a type that has this member. */
function obstacleOf(member: ts.Symbol, { checker, isInRoute }: Extraction) {
  const { name, declarations = [] } = member;
  if (name === '__proto__') return 'has a property named __proto__';
  if (declarations.some((node) => ts.isMethodSignature(node) || ts.isMethodDeclaration(node))) {
    return `has the method ${name}, which a model cannot send`;
  }
  if (
    declarations.some((node) => hasModifier(node, ts.ModifierFlags.NonPublicAccessibilityModifier))
  ) {
    return `has the property ${name}, which is not public`;
  }
  // A route loses nothing by this, since Nest makes no instance of such a type either.
  const lost = isInRoute ? undefined : lostWithClass(member, checker);
  return lost && `takes ${name} from ${lost}`;
}

function nameOf(type: ts.Type, site: Site, checker: ts.TypeChecker): string {
  const isInterface = (type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.Interface;
  if (type.aliasSymbol ?? isInterface) return checker.typeToString(type);
  // An option of `type Shape = {…} | {…}` is named after the union.
  const union = type.getSymbol()?.declarations?.[0]?.parent;
  const alias = union && ts.isUnionTypeNode(union) ? union.parent : undefined;
  return alias && ts.isTypeAliasDeclaration(alias) ? alias.name.text : site.path;
}
