// Rewrites of a schema that several providers need, in the order in which `defineTools` makes them.
import type { JsonSchema } from '../../core/tool-info';
import { intersect, mergeAllOf, union } from '../../json/intersect';
import {
  isRecord,
  listOf,
  mapSubschemas,
  propertiesOf,
  resolveReference,
} from '../../json/json-schema';
import { quote } from '../../runtime/messages';

/** Why a schema cannot be sent. `defineTools` adds the names of the tool and the provider. */
export class UnsendableSchema extends Error {}

/** A longer definition stays in `$defs`. Ones that each use the next twice would double at every step. */
const MAX_INLINED_CHARS = 50_000;

interface Inlined {
  schema: JsonSchema;
  /** What is still referred to, as `#/$defs/name`. */
  definitions: Map<string, JsonSchema>;
  recursive: boolean;
}

/**
 * Puts each definition in the place of its references, since some servers drop `$ref` unread.
 * `root` has been through `modernise`.
 */
export function inlineReferences(root: JsonSchema): Inlined {
  const definitions = new Map<string, JsonSchema>();
  const names = new Map<JsonSchema, string>();
  /** Undefined while the target is being expanded. */
  const expanded = new Map<JsonSchema, JsonSchema | undefined>();
  let recursive = false;

  function keep(target: JsonSchema, reference: string): string {
    let name = names.get(target);
    if (name === undefined) {
      name = /[\w-]+$/.exec(reference)?.[0] ?? 'Arguments';
      while (definitions.has(name)) name += '_';
      names.set(target, name);
      definitions.set(name, {});
    }
    return name;
  }

  function follow(reference: string): JsonSchema {
    const target = resolveReference(reference, root);
    if (!target)
      throw new UnsendableSchema(`the reference ${quote(reference)} is not in its schema`);
    if (!expanded.has(target)) {
      expanded.set(target, undefined);
      const body = expand(target);
      const stays = names.has(target) || JSON.stringify(body).length > MAX_INLINED_CHARS;
      if (stays) definitions.set(keep(target, reference), body);
      expanded.set(target, stays ? referenceTo(keep(target, reference)) : body);
    }
    const inlined = expanded.get(target);
    if (!inlined) recursive = true;
    return inlined ?? referenceTo(keep(target, reference));
  }

  function expand(schema: JsonSchema): JsonSchema {
    const { $ref, $defs, $comment, ...rules } = schema;
    const own = mapSubschemas(rules, expand);
    return typeof $ref === 'string' ? intersect(own, follow($ref)) : own;
  }

  const schema = expand(root);
  return { schema, definitions, recursive };
}

const PREFIX = '#/$defs/';
const referenceTo = (name: string) => ({ $ref: PREFIX + name });

/** The name in `Inlined.definitions` that a remaining reference points to. */
const definitionName = (reference: string) => reference.slice(PREFIX.length);

/**
 * The schema as one plain object, the only root that providers take. Alternatives pool their
 * properties, and the rule that chooses among them moves into the description.
 */
export function objectRoot({ schema, definitions }: Inlined): {
  root: JsonSchema;
  keysDiffer: boolean;
} {
  let keysDiffer = false;
  function flatten(node: JsonSchema, open: readonly unknown[]): JsonSchema {
    const { $ref, ...own } = node;
    if (open.includes($ref)) throw new UnsendableSchema('its schema is defined only by itself');
    const target = typeof $ref === 'string' ? definitions.get(definitionName($ref)) : undefined;
    const whole = target ? intersect(own, flatten(target, [...open, $ref])) : own;
    const merged = mergeAllOf(whole, (member) => flatten(member, open));
    return [merged.anyOf, merged.oneOf]
      .filter(Array.isArray)
      .map((options) => options.filter(isRecord).map((option) => flatten(option, open)))
      .reduce((all, options) => {
        const added = withoutDeclared(pool(options), all);
        const keys = Object.keys(propertiesOf(added));
        keysDiffer ||= options.some((o) =>
          keys.some((key) => !Object.hasOwn(propertiesOf(o), key)),
        );
        return intersect(all, added);
      }, merged);
  }

  const { allOf, anyOf, oneOf, not, enum: values, const: only, ...root } = flatten(schema, []);
  if (![root.type ?? 'object'].flat().includes('object')) {
    throw new UnsendableSchema('its parameters are not an object');
  }
  const plain = { ...root, type: 'object', properties: propertiesOf(root) };
  const rules = { allOf, anyOf, oneOf, not, enum: values, const: only };
  return { root: describeRules(plain, rules), keysDiffer };
}

/** An object schema that allows every one of the alternatives. */
function pool(options: JsonSchema[]): JsonSchema {
  const properties = new Map<string, unknown[]>();
  for (const [key, schema] of options.flatMap((option) => Object.entries(propertiesOf(option)))) {
    properties.set(key, [...(properties.get(key) ?? []), schema]);
  }
  const required = listOf(options[0]?.required).filter((key) =>
    options.every((option) => listOf(option.required).includes(key)),
  );
  return {
    properties: Object.fromEntries([...properties].map(([key, list]) => [key, union(list)])),
    ...(required.length > 0 && { required }),
  };
}

/** Drops the properties that the root declares: one alternative's rules for them do not bind the others. */
function withoutDeclared(pooled: JsonSchema, root: JsonSchema): JsonSchema {
  const declared = propertiesOf(root);
  const added = Object.entries(propertiesOf(pooled)).filter(([k]) => !Object.hasOwn(declared, k));
  return { ...pooled, properties: Object.fromEntries(added) };
}

/** `schema` with an object as every array's `items`. OpenAI and Gemini want one even for a tuple. */
export function withItems(schema: JsonSchema): JsonSchema {
  const copy = mapSubschemas(schema, withItems);
  if (![copy.type].flat().includes('array') && !('items' in copy)) return copy;
  if (copy.items === false) {
    const { length } = listOf(copy.prefixItems);
    copy.maxItems = Math.min(length, Number(copy.maxItems ?? length));
  }
  if (typeof copy.items !== 'object') copy.items = {};
  return copy;
}

/** `schema` with `rules`, which the provider would refuse as keywords, in its description. */
function describeRules(schema: JsonSchema, rules: JsonSchema): JsonSchema {
  const text = JSON.stringify(rules);
  if (text === '{}') return schema;
  const own = typeof schema.description === 'string' ? schema.description : '';
  return { ...schema, description: `${own}${own && '\n'}Also applies (JSON Schema): ${text}` };
}

/** By keyword, whether the provider takes it: always, or with certain values. */
export type Keywords = Readonly<Record<string, true | ((value: unknown) => boolean)>>;

/** `schema` with every keyword that is not in `keywords` moved into its description. */
export function moveRules(schema: JsonSchema, keywords: Keywords): JsonSchema {
  const sent: [string, unknown][] = [];
  const moved: [string, unknown][] = [];
  for (const [keyword, value] of Object.entries(schema)) {
    const takes = Object.hasOwn(keywords, keyword) ? keywords[keyword] : undefined;
    (takes === true || takes?.(value) ? sent : moved).push([keyword, value]);
  }
  return describeRules(Object.fromEntries(sent), Object.fromEntries(moved));
}

export const oneOf =
  (...allowed: unknown[]) =>
  (value: unknown) =>
    allowed.includes(value);

/** Moves required keys that are not among the `properties` into the description. Gemini refuses them. */
export function withRequiredDeclared(schema: JsonSchema): JsonSchema {
  const { required, ...rest } = schema;
  const isDeclared = (key: unknown) => Object.hasOwn(propertiesOf(schema), String(key));
  if (listOf(required).every(isDeclared)) return schema;
  return describeRules({ ...rest, required: listOf(required).filter(isDeclared) }, { required });
}
