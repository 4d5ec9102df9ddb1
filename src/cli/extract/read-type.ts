// From the compiler's type of a parameter to what the generated file declares for it.
import { ts } from 'ts-morph';
import type {
  PropertyDeclaration,
  TypedDeclaration,
  TypeDeclaration,
} from '../../generated/declarations';
import type { Literal } from '../../schema/model';
import { valueComment } from './doc-comment';
import { type Extraction, freeName, Problem, type Site } from './extraction';
import { isData, isTag, lostWithClass, needsArguments } from './members';
import { decoratorsOf, hasModifier, original, ourDecorator, states } from './symbols';

const { TypeFlags, ElementFlags, ModifierFlags } = ts;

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
function readType(type: ts.Type, outer: Site, found: Extraction): TypeDeclaration {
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

/** Reads a union without its `undefined`, which `optional` states on the parameter or property. */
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

/** An interface, an object literal type, a mapped type or an intersection of these. */
function readInterface(type: ts.Type, site: Site, found: Extraction): TypeDeclaration {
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

/** A DTO or `fromString` class. The class itself, with its decorators, is read at run time. */
function readClass(type: ts.Type, site: Site, found: Extraction): TypeDeclaration {
  const { checker } = found;
  const { symbol } = type;
  const refuse = (why: string) => unsupported(type, site, found, why);
  const name = found.attempt(() => found.importClass(symbol, site.node));
  const declaration = symbol.valueDeclaration!;
  if (name instanceof Problem) {
    // Kept for a warning: if the caller recovers from this, the class's own types are still lost.
    if (!declaration.getSourceFile().isDeclarationFile) found.unexported.set(symbol, name);
    throw name;
  }
  if (checker.getTypeOfSymbol(symbol).getProperty('fromString')) return { class: name };
  // A package's class is left to run time: a declaration file does not show its decorators.
  if (declaration.getSourceFile().isDeclarationFile) return { class: name };
  if (hasModifier(declaration, ModifierFlags.Abstract)) throw refuse('is an abstract class');

  const known = found.dtos.get(symbol);
  if (known && known.type !== type) {
    throw refuse(
      `is also used as ${checker.typeToString(known.type)}, and needs a subclass for each`,
    );
  }
  if (known) return { class: name };
  const entry = { name, type, properties: [] as PropertyDeclaration[] };
  found.dtos.set(symbol, entry);

  const members = type.getProperties();
  const decorators = (member: ts.Symbol) =>
    member.declarations?.flatMap((node) => decoratorsOf(node, checker)) ?? [];
  const validated = members.flatMap(decorators).some(({ from }) => from === 'class-validator');
  entry.properties = members.flatMap((member) => {
    const decorated = decorators(member).length > 0;
    if (!isData(member, decorated, checker)) return [];
    // A route may let a property without a validator through. No other tool does.
    const isClosed = validated && !decorated && !isTag(member, checker);
    if (isClosed && !found.isInRoute) return [];
    const node = member.declarations![0]!;
    const inner = { node, path: `${name}.${member.name}`, open: [], depth: site.depth };
    const property = readProperty(member, decorated || found.isInRoute, inner, found);
    return property.type || decorated ? property : [];
  });
  const mayHaveFields = type.getBaseTypes()?.length || members.flatMap(decorators).length > 0;
  if (entry.properties.length === 0 && members.length > 0 && !mayHaveFields) {
    throw refuse('has neither a public property to set nor a static fromString(text)');
  }
  const settable = entry.properties.map((property) => property.name);
  if (members.flatMap(decorators).length === 0 && needsArguments(type, settable, checker)) {
    throw refuse('has a constructor that does more than store its arguments, and would get none');
  }
  return { class: name };
}

function readProperty(member: ts.Symbol, maySkip: boolean, site: Site, found: Extraction) {
  const { checker } = found;
  const valueType = checker.getTypeOfSymbol(member);
  const stated = states(ourDecorator('Field', site.node, checker), ['type', 'schema'], checker);
  const type = stated ? undefined : found.attempt(() => readAnnotated(valueType, site, found));
  // A decorated property's unreadable type is skipped. If its decorators say too little, building fails.
  if (type instanceof Problem && !maySkip) throw type;
  if (type instanceof Problem) found.skip(site.path, site.node, type);
  readNamedClasses(site, found);
  return {
    name: member.name,
    type: type instanceof Problem ? undefined : type,
    optional: isOptional(member, valueType) || undefined,
    tag: isTag(member, checker) || undefined,
    description: valueComment(site.node),
  };
}

/** The type of a parameter or property. Outside a route, throws for an `any` that nobody wrote. */
export function readAnnotated(type: ts.Type, site: Site, found: Extraction): TypeDeclaration {
  const { type: annotation } = site.node as ts.ParameterDeclaration | ts.PropertyDeclaration;
  if (annotation || found.isInRoute || !(type.flags & ts.TypeFlags.Any))
    return readType(type, site, found);
  throw new Problem(
    site.node,
    'it has no type. Annotate it, with unknown if any JSON value will do.',
  );
}

/** Reads the classes that decorators name, as in `@Param({ type: Dto })` or `@Type(() => Dto)`. */
export function readNamedClasses(site: Site, found: Extraction): void {
  for (const { name, from, args } of decoratorsOf(site.node, found.checker)) {
    if (from === 'toolbind' || (from === 'class-transformer' && name === 'Type'))
      for (const argument of args) readClassesIn(argument, site, found);
  }
}

export function readClassesIn(node: ts.Node, site: Site, found: Extraction): void {
  const { checker } = found;
  const symbol = ts.isIdentifier(node)
    ? original(checker.getSymbolAtLocation(node), checker)
    : undefined;
  if (symbol && symbol.flags & ts.SymbolFlags.Class) {
    found.attempt(() => readClass(checker.getDeclaredTypeOfSymbol(symbol), site, found));
  }
  ts.forEachChild(node, (child) => readClassesIn(child, site, found));
}

/** The problem with a type, and the ways out that its place allows. */
function unsupported(type: ts.Type, { node }: Site, found: Extraction, why: string): Problem {
  const decorator = ts.isParameter(node) ? '@Param' : ts.isPropertyDeclaration(node) && '@Field';
  const fix = decorator
    ? `Change the type, or state what the model sends with { type } or { schema } in ${decorator}.`
    : "Change the type, leave the property out with Omit, or give the parameter's @Param a { schema }.";
  return new Problem(node, `the type ${found.checker.typeToString(type)} ${why}. ${fix}`);
}
