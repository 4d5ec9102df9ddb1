// Strict mode: each provider's subset of JSON Schema, the rewrite into it, and the limits on its size.
import type { JsonSchema } from '../../core/tool-info';
import { distinct, intersect, mergeAllOf, union } from '../../json/intersect';
import { isRecord, listOf, mapSubschemas, propertiesOf } from '../../json/json-schema';
import { jsonTypeOf, valuesOf } from '../../json/schema-shape';
import { quote } from '../../runtime/messages';
import type { Target, Traits } from './define-tools';
import { type Keywords, moveRules, oneOf, UnsendableSchema } from './reshape';

/** What a provider takes in strict mode. All of them want every object closed. */
interface StrictSubset {
  keywords: Keywords;
  /** If not, every property is required, and null stands for one that is left out. */
  optionalProperties: boolean;
  /** If not, `type: [a, b]` is written as `anyOf`. */
  typeLists: boolean;
  recursion: boolean;
}

const FORMATS = 'date-time time date duration email hostname ipv4 ipv6 uuid'.split(' ');

/** Lookaround, named groups, backreferences, word boundaries, Unicode classes, long repeats. */
const BEYOND_A_GRAMMAR = /\(\?[^:]|\\[1-9bBkpP]|\{(\d+,)?\d{3,}/;
const isPlainPattern = (pattern: unknown) => !BEYOND_A_GRAMMAR.test(String(pattern));

const STRUCTURE: Keywords = {
  type: true,
  title: true,
  description: true,
  properties: true,
  required: true,
  additionalProperties: true,
  items: true,
  anyOf: true,
  $ref: true,
  enum: (values) => listOf(values).every((value) => typeof value !== 'object' || value === null),
};

const OPENAI_SUBSET: StrictSubset = {
  keywords: {
    ...STRUCTURE,
    format: oneOf(...FORMATS),
    pattern: isPlainPattern,
    minimum: true,
    maximum: true,
    exclusiveMinimum: true,
    exclusiveMaximum: true,
    multipleOf: true,
    minItems: true,
    maxItems: true,
  },
  optionalProperties: false,
  typeLists: true,
  recursion: true,
};

export const BEDROCK_SUBSET: StrictSubset = {
  keywords: { ...STRUCTURE, format: oneOf(...FORMATS, 'uri'), minItems: oneOf(0, 1) },
  optionalProperties: true,
  typeLists: false,
  recursion: false,
};

export const ANTHROPIC_SUBSET: StrictSubset = {
  ...BEDROCK_SUBSET,
  keywords: { ...BEDROCK_SUBSET.keywords, pattern: isPlainPattern, default: true },
};

/** Bounds the rewritten schema. Shared rules are copied into each alternative, so nested unions multiply. */
const MAX_SUBSCHEMAS = 20_000;

/** `root` in a provider's strict subset. Rules outside the subset move into descriptions. */
export function strictSchema(root: JsonSchema, traits: Traits, subset: StrictSubset) {
  if (traits.recursive && !subset.recursion) throw new UnsendableSchema('its schema is recursive');
  // A root union is refused where all properties are required: the model would send all its keys.
  if (traits.keysDiffer && !subset.optionalProperties) {
    throw new UnsendableSchema(
      'its arguments are a union of objects. Move the union into one parameter',
    );
  }
  const rewriter = new StrictRewriter(subset);
  const { $defs, ...body } = root;
  const strict = rewriter.rewrite(body, '');
  if (!isRecord($defs)) return strict;
  const definitions = Object.entries($defs).map(([k, schema]) => [k, rewriter.rewrite(schema, k)]);
  return { ...strict, $defs: Object.fromEntries(definitions) as JsonSchema };
}

class StrictRewriter {
  private subschemas = 0;

  constructor(private readonly subset: StrictSubset) {}

  rewrite(node: unknown, path: string): JsonSchema {
    if (++this.subschemas > MAX_SUBSCHEMAS) throw new UnsendableSchema('its schema is too large');
    const schema = mergeAllOf(isRecord(node) ? node : {});
    const { $ref, ...beside } = schema;
    if ($ref !== undefined) {
      // A described reference is wrapped in `anyOf`, since nothing may stand beside `$ref`.
      if (Object.keys(beside).length === 0) return schema;
      return { ...moveRules(beside, { description: true }), anyOf: [{ $ref }] };
    }
    if (schema.anyOf ?? schema.oneOf) return this.alternatives(schema, path);

    const types = typesOf(schema);
    if (!types) throw unsendable(path, 'allows any value. Give it a type');
    if (types.length === 0) throw unsendable(path, 'allows no value: its type and enum disagree');
    if (types.length > 1 && !this.subset.typeLists) {
      return this.alternatives({ ...schema, anyOf: types.map((type) => ({ type })) }, path);
    }
    const typed = restrictTo(types, schema);
    if (types.includes('object')) Object.assign(typed, this.closedObject(typed, path));
    if (types.includes('array')) typed.items = this.rewrite(anyItem(typed), `${path}[]`);
    return moveRules(typed, this.subset.keywords);
  }

  /** Only annotations may stand beside `anyOf`, so each alternative takes the shared rules. */
  private alternatives(schema: JsonSchema, path: string): JsonSchema {
    const keyword = schema.anyOf ? 'anyOf' : 'oneOf';
    const { [keyword]: options, title, description, default: fallback, ...shared } = schema;
    const possible = listOf(options)
      .filter((option) => option !== false)
      .map((option) => intersect(isRecord(option) ? option : {}, shared))
      .filter((option) => typesOf(option)?.length !== 0);
    if (possible.length === 0) throw unsendable(path, 'allows no value');
    const anyOf = distinct(possible.map((option) => this.rewrite(option, path)));
    return moveRules({ title, description, default: fallback, anyOf }, this.subset.keywords);
  }

  private closedObject(schema: JsonSchema, path: string): JsonSchema {
    const declared = Object.entries(propertiesOf(schema)).filter(([, value]) => value !== false);
    // An object that names its keys and is silent on others loses nothing by being closed.
    const open = schema.additionalProperties ?? (declared.length === 0 && path !== '');
    if (open !== false || schema.patternProperties) {
      throw unsendable(path, 'is an object with free keys. Declare its properties');
    }
    const required = new Set(listOf(schema.required) as string[]);
    const missing = [...required].find((key) => !Object.hasOwn(propertiesOf(schema), key));
    if (missing !== undefined) {
      throw unsendable(path, `requires ${quote(missing)} but does not declare it`);
    }
    const { optionalProperties } = this.subset;
    const properties = declared.map(([key, value]) => {
      const strict = this.rewrite(value, path ? `${path}.${key}` : key);
      return [key, optionalProperties || required.has(key) ? strict : orNull(strict)] as const;
    });
    return {
      properties: Object.fromEntries(properties),
      required: optionalProperties ? [...required] : declared.map(([key]) => key),
      additionalProperties: false,
    };
  }
}

function orNull(schema: JsonSchema): JsonSchema {
  if (allowsNull(schema)) return schema;
  if (schema.type === undefined) {
    const { $ref, ...rest } = schema;
    return { ...rest, anyOf: [...($ref ? [{ $ref }] : listOf(schema.anyOf)), { type: 'null' }] };
  }
  const values = Array.isArray(schema.enum) && { enum: [...listOf(schema.enum), null] };
  return { ...schema, type: [schema.type, 'null'].flat(), ...values };
}

function allowsNull(schema: unknown): boolean {
  if (!isRecord(schema)) return false;
  return [schema.type].flat().includes('null') || listOf(schema.anyOf).some(allowsNull);
}

function unsendable(path: string, problem: string): UnsendableSchema {
  return new UnsendableSchema(`${path ? quote(path, 200) : 'the arguments object'} ${problem}`);
}

const NUMERIC = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

/** The keywords that say something only about values of one type. */
const KEYWORDS_OF: Record<string, readonly string[]> = {
  object: ['properties', 'required', 'additionalProperties', 'minProperties', 'maxProperties'],
  array: ['items', 'prefixItems', 'minItems', 'maxItems', 'uniqueItems'],
  string: ['pattern', 'format', 'minLength', 'maxLength'],
  number: [...NUMERIC, 'format'],
  integer: [...NUMERIC, 'format'],
};
const TYPED_KEYWORDS = new Set(Object.values(KEYWORDS_OF).flat());

/** The types that a schema names or implies. Undefined if it leaves the type open. */
function typesOf(schema: JsonSchema): string[] | undefined {
  const values = valuesOf(schema);
  if (schema.type !== undefined) {
    const named = [schema.type].flat() as string[];
    return named.filter((type) => values?.some((value) => fits(value, type)) ?? true);
  }
  if (values) {
    const types = new Set<string>(values.map(jsonTypeOf));
    return [...types].filter((type) => type !== 'integer' || !types.has('number'));
  }
  if (schema.properties) return ['object'];
  return schema.items || schema.prefixItems ? ['array'] : undefined;
}

/** `schema` for values of these types only, without the keywords that concern other types. */
function restrictTo(types: readonly string[], schema: JsonSchema): JsonSchema {
  const applies = (keyword: string) =>
    !TYPED_KEYWORDS.has(keyword) || types.some((type) => KEYWORDS_OF[type]?.includes(keyword));
  const { type, const: only, ...rules } = schema;
  const values = valuesOf(schema)?.filter((value) => types.some((type) => fits(value, type)));
  return {
    type: types.length === 1 ? types[0] : types,
    ...Object.fromEntries(Object.entries(rules).filter(([keyword]) => applies(keyword))),
    ...(values && { enum: values }),
  };
}

function fits(value: unknown, type: string): boolean {
  return jsonTypeOf(value) === type || (type === 'number' && typeof value === 'number');
}

/** What any item of an array or tuple may be. */
function anyItem(schema: JsonSchema): JsonSchema {
  const prefix = listOf(schema.prefixItems);
  const rest = isRecord(schema.items) ? schema.items : {};
  // Where nothing is said about further items, a strict model is simply not offered any.
  const open = Object.keys(rest).length > 0 && Number(schema.maxItems ?? Infinity) > prefix.length;
  return union(open ? [...prefix, rest] : prefix);
}

/** The sizes that providers limit in strict mode. */
export interface Size {
  properties: number;
  optionalProperties: number;
  unions: number;
  /** Levels of objects. */
  depth: number;
  enumValues: number;
  /** Of property names, definition names and enum values. */
  characters: number;
  /** Of the longest enum that has more than 250 values. */
  longEnumCharacters: number;
}

/** Measures a schema that is already in a strict subset. */
export function measure(root: JsonSchema): Size {
  const size: Size = {
    properties: 0,
    optionalProperties: 0,
    unions: 0,
    depth: 0,
    enumValues: 0,
    characters: isRecord(root.$defs) ? lengthOf(Object.keys(root.$defs)) : 0,
    longEnumCharacters: 0,
  };
  function visit(schema: JsonSchema, above: number): JsonSchema {
    const keys = Object.keys(propertiesOf(schema));
    const values = listOf(schema.enum);
    const depth = schema.properties ? above + 1 : above;
    size.properties += keys.length;
    size.optionalProperties += keys.length - listOf(schema.required).length;
    size.unions += schema.anyOf || Array.isArray(schema.type) ? 1 : 0;
    size.depth = Math.max(size.depth, depth);
    size.enumValues += values.length;
    size.characters += lengthOf(keys) + lengthOf(values);
    if (values.length > 250) {
      size.longEnumCharacters = Math.max(size.longEnumCharacters, lengthOf(values));
    }
    return mapSubschemas(schema, (subschema) => visit(subschema, depth));
  }
  visit(root, 0);
  return size;
}

const lengthOf = (values: unknown[]) =>
  values.reduce<number>((sum, value) => sum + String(value).length, 0);

/** OpenAI's limits for each strict schema. */
const OPENAI_LIMITS: [keyof Size, number, string][] = [
  ['properties', 5000, 'properties'],
  ['depth', 10, 'levels of objects'],
  ['enumValues', 1000, 'enum values'],
  ['characters', 120_000, 'characters of names and enum values'],
  ['longEnumCharacters', 15_000, 'characters in one enum of over 250 values'],
];

/** Either of OpenAI's APIs. */
export const OPENAI: Target = {
  name: 'OpenAI',
  rewriteStrict(root, traits) {
    const schema = strictSchema(root, traits, OPENAI_SUBSET);
    const size = measure(schema);
    for (const [key, limit, unit] of OPENAI_LIMITS) {
      if (size[key] > limit)
        throw new UnsendableSchema(`it has ${size[key]} ${unit}; the limit is ${limit}`);
    }
    return schema;
  },
};
