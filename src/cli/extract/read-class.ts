import { ts } from 'ts-morph';
import type { PropertyDeclaration, TypeDeclaration } from '../../generated/declarations';
import { valueComment } from './doc-comment';
import { type Extraction, Problem, type Site, unsupported } from './extraction';
import { isData, isTag, needsArguments } from './members';
import { isOptional } from './read-interface';
import { readType } from './read-type';
import { decoratorsOf, hasModifier, original, ourDecorator, states } from './symbols';

const { ModifierFlags } = ts;

/** A DTO or `fromString` class. The class itself, with its decorators, is read at run time. */
export function readClass(type: ts.Type, site: Site, found: Extraction): TypeDeclaration {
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
