import { ts } from 'ts-morph';
import type { JsonSchema } from '../../core/tool-info';
import { mapSubschemas } from '../../json/json-schema';
import { valueComment } from './doc-comment';
import { freeName } from './extraction';
import { allowsUndefined, inSourceOrder, isOptional, literalOf } from './read-type';
import { decoratorsOf, hasModifier, optionOf } from './symbols';

const { TypeFlags } = ts;

/** Generic types can go on without end. Beyond these bounds a type is described as any value. */
const MOST_OBJECT_TYPES = 100;
const DEEPEST = 30;

const KEYWORDS: [ts.TypeFlags, JsonSchema][] = [
  [TypeFlags.StringLike | TypeFlags.BigIntLike, { type: 'string' }],
  [TypeFlags.NumberLike, { type: 'number' }],
  [TypeFlags.BooleanLike, { type: 'boolean' }],
  [TypeFlags.Null, { type: 'null' }],
];

/**
 * The JSON that a method's result is written as, or nothing if its type does not say. It only
 * describes, so no type is a problem: a part that cannot be known is any value.
 */
export function readReturn(
  node: ts.MethodDeclaration,
  checker: ts.TypeChecker,
): JsonSchema | undefined {
  const returned = checker.getSignatureFromDeclaration(node)?.getReturnType();
  if (!returned) return undefined;
  const values = finalTypes(returned, checker).filter((type) => !isError(type));
  if (values.some((type) => allowsUndefined(type) || isWrittenAsText(type))) return undefined;
  const writer = new ReturnWriter(checker);
  const schema = writer.finish(writer.union(values, node.type ?? node.name, 0));
  return Object.keys(schema).length > 0 ? schema : undefined;
}

/** The types that a result may have once promises and Observables have given their values. */
function finalTypes(type: ts.Type, checker: ts.TypeChecker): ts.Type[] {
  const awaited = checker.getAwaitedType(type) ?? type;
  return (awaited.isUnion() ? awaited.types : [awaited]).flatMap((member) => {
    if (member.getSymbol()?.name !== 'Observable') return member;
    const [value] = checker.getTypeArguments(member as ts.TypeReference);
    return value ? finalTypes(value, checker) : member;
  });
}

const isError = (type: ts.Type) =>
  ['name', 'message', 'stack'].every((key) => type.getProperty(key)) &&
  type.getProperty('stack')!.declarations?.[0]?.getSourceFile().isDeclarationFile === true;

/** As a whole result, an instance with a `toString` of its own may be read as that. */
const isWrittenAsText = (type: ts.Type) =>
  type.getProperties().some(({ name }) => name === 'toString') &&
  ((type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.Class) !== 0;

class ReturnWriter {
  private readonly objects = new Map<ts.Type, { name: string; uses: number; schema: JsonSchema }>();

  constructor(private readonly checker: ts.TypeChecker) {}

  /** Object types are written in place, unless they are used more than once. */
  finish(root: JsonSchema): JsonSchema {
    const entries = [...this.objects.values()];
    const targetOf = ({ $ref }: JsonSchema) => entries.find(({ name }) => $ref === pointer(name));
    const inline = (schema: JsonSchema): JsonSchema => {
      const target = targetOf(schema);
      const { $ref, ...beside } = schema;
      return mapSubschemas(target?.uses === 1 ? { ...target.schema, ...beside } : schema, inline);
    };
    const shared = entries.filter(({ uses }) => uses > 1);
    const $defs = Object.fromEntries(shared.map(({ name, schema }) => [name, inline(schema)]));
    return { ...inline(targetOf(root)?.schema ?? root), ...(shared.length > 0 && { $defs }) };
  }

  /** `at` is where the type is written down, which gives the order of its members. */
  union(types: readonly ts.Type[], at: ts.Node, depth: number): JsonSchema {
    const { checker } = this;
    const members = inSourceOrder(
      types.filter((type) => !allowsUndefined(type)),
      at,
      checker,
    );
    const values = [...new Set(members.flatMap((type) => literalOf(type, checker) ?? []))];
    const options = members
      .filter((type) => literalOf(type, checker) === undefined)
      .map((type) => this.member(type, at, depth + 1));
    if (values.length > 0) options.unshift(literalsSchema(values));
    if (options.some((option) => Object.keys(option).length === 0)) return {};
    return options.length > 1 ? { anyOf: options } : (options[0] ?? {});
  }

  private write(type: ts.Type, at: ts.Node, depth: number): JsonSchema {
    return this.union(type.isUnion() ? type.types : [type], at, depth);
  }

  /** In a list, JSON writes `undefined` as null. */
  private item(type: ts.Type, at: ts.Node, depth: number): JsonSchema {
    const types = type.isUnion() ? type.types : [type];
    const asNull = allowsUndefined(type) ? [this.checker.getNullType()] : [];
    return this.union([...new Set([...types, ...asNull])], at, depth);
  }

  private member(type: ts.Type, at: ts.Node, depth: number): JsonSchema {
    // A brand is dropped, as in `string & { __brand: 'Id' }`: it exists only for the compiler.
    const parts = type.isIntersection() ? type.types : [type];
    const keyword = KEYWORDS.find(([flag]) => parts.some((part) => part.flags & flag));
    if (keyword) return keyword[1];
    if (depth > DEEPEST || !parts.every((part) => part.flags & TypeFlags.Object)) return {};
    return this.builtIn(type as ts.TypeReference, at, depth) ?? this.object(type, at, depth);
  }

  /** The kinds of object that are not written as their properties. */
  private builtIn(type: ts.TypeReference, at: ts.Node, depth: number): JsonSchema | undefined {
    const { checker } = this;
    if (checker.isTupleType(type)) return this.tuple(type as ts.TupleTypeReference, at, depth);
    const symbol = type.getSymbol();
    const isDeclared = symbol?.declarations?.[0]?.getSourceFile().isDeclarationFile;
    const name = isDeclared ? symbol.name.replace(/^Readonly/, '') : undefined;
    const argument = (index: number) => checker.getTypeArguments(type)[index]!;
    if (name === 'Date') return { type: 'string', format: 'date-time' };
    if (name === 'Buffer' || name === 'Uint8Array') return { type: 'string' };
    if (name === 'Array' || name === 'Set') {
      return { type: 'array', items: this.item(argument(0), at, depth) };
    }
    if (name === 'Map' && argument(0).flags & TypeFlags.String) {
      return { type: 'object', additionalProperties: this.write(argument(1), at, depth) };
    }
    const toJson = type.getProperty('toJSON');
    if (!toJson) return undefined;
    const json = checker.getTypeOfSymbol(toJson).getCallSignatures()[0]?.getReturnType();
    return json && json.flags & TypeFlags.String ? { type: 'string' } : {};
  }

  private tuple(type: ts.TupleTypeReference, at: ts.Node, depth: number): JsonSchema {
    const fixed = this.checker.getTypeArguments(type).slice(0, type.target.fixedLength);
    const prefixItems = fixed.map((item) => this.item(item, at, depth));
    return { type: 'array', ...(fixed.length > 0 && { prefixItems }) };
  }

  private object(type: ts.Type, at: ts.Node, depth: number): JsonSchema {
    const { checker } = this;
    const known = this.objects.get(type);
    if (known) {
      known.uses++;
      return { $ref: pointer(known.name) };
    }
    const members = writtenMembers(type, checker);
    if (!members || this.objects.size >= MOST_OBJECT_TYPES) return {};

    const stem = (type.aliasSymbol ?? type.getSymbol())?.name.replace(/^__.*|\W/g, '') || 'Value';
    const entry = { name: freeName(stem, this.objects.values()), uses: 1, schema: {} };
    this.objects.set(type, entry);
    const required: string[] = [];
    const properties = members.map(({ name, symbol, isTransformed }) => {
      const valueType = checker.getTypeOfSymbol(symbol);
      const node = symbol.declarations?.[0];
      const schema = isTransformed ? {} : this.write(valueType, node ?? at, depth);
      const isKnown = Object.keys(schema).length > 0;
      if (isKnown && !isOptional(symbol, valueType)) required.push(name);
      const description = node && valueComment(node);
      return [name, description ? { ...schema, description } : schema] as const;
    });
    const index = type.getStringIndexType();
    entry.schema = {
      type: 'object',
      ...(properties.length > 0 && { properties: Object.fromEntries(properties) }),
      ...(required.length > 0 && { required }),
      ...(index && { additionalProperties: this.write(index, at, depth) }),
    };
    return { $ref: pointer(entry.name) };
  }
}

const pointer = (name: string) => `#/$defs/${name}`;

function literalsSchema(values: unknown[]): JsonSchema {
  const types = [...new Set(values.map((value) => typeof value))];
  if (types.length > 1) return { enum: values };
  const isBoolean = types[0] === 'boolean' && values.length === 2;
  return isBoolean ? { type: 'boolean' } : { type: types[0], enum: values };
}

/** A property as it appears in a result's JSON. */
interface WrittenMember {
  name: string;
  symbol: ts.Symbol;
  /** Under `@Transform`, its type says nothing of its JSON. */
  isTransformed: boolean;
}

/**
 * The public properties of a returned object, as class-transformer's decorators leave them. Nothing
 * for a function or a library's object with methods, whose declaration does not show its JSON.
 */
function writtenMembers(type: ts.Type, checker: ts.TypeChecker): WrittenMember[] | undefined {
  const isFunction = (symbol: ts.Symbol) =>
    checker.getNonNullableType(checker.getTypeOfSymbol(symbol)).getCallSignatures().length > 0;
  const declaration = type.getSymbol()?.declarations?.[0];
  const isOpaque =
    declaration?.getSourceFile().isDeclarationFile &&
    (ts.isClassLike(declaration) || type.getProperties().some(isFunction));
  if (isOpaque || type.getCallSignatures().length > 0) return undefined;

  const showsOnlyExposed = outgoing('Exclude', declaration, checker) !== undefined;
  return type.getProperties().flatMap((symbol) => {
    const node = symbol.declarations?.[0];
    const expose = outgoing('Expose', node, checker);
    const needsExpose = showsOnlyExposed || (node && isGetterOfClass(node));
    const isHidden =
      /^(__@|__#|#|__proto__$)/.test(symbol.name) ||
      (node && hasModifier(node, ts.ModifierFlags.NonPublicAccessibilityModifier)) ||
      outgoing('Exclude', node, checker) ||
      (expose ? optionOf(expose, 'groups') : needsExpose);
    if (isHidden || isFunction(symbol)) return [];
    const renamed = expose && optionOf(expose, 'name');
    const newName = renamed && checker.getTypeAtLocation(renamed);
    if (newName && !newName.isStringLiteral()) return [];
    const isTransformed = outgoing('Transform', node, checker) !== undefined;
    return { name: newName?.value ?? symbol.name, symbol, isTransformed };
  });
}

const isGetterOfClass = (node: ts.Node) => ts.isAccessor(node) && ts.isClassLike(node.parent);

/** One of class-transformer's decorators, unless it is only for what comes in. */
function outgoing(name: string, node: ts.Node | undefined, checker: ts.TypeChecker) {
  return (node ? decoratorsOf(node, checker) : []).find(
    (decorator) =>
      decorator.name === name &&
      decorator.from === 'class-transformer' &&
      optionOf(decorator, 'toClassOnly')?.kind !== ts.SyntaxKind.TrueKeyword,
  );
}
