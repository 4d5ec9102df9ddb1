import { isDeepStrictEqual } from 'node:util';
import type { JsonSchema } from '../core/tool-info';
import { isRecord, listOf } from './json-schema';

type Combine = (a: unknown, b: unknown) => unknown;

const first: Combine = (a) => a;
const concatenated: Combine = (a, b) => distinct([...listOf(a), ...listOf(b)]);
const both: Combine = (a, b) => {
  if (isRecord(a) && isRecord(b)) return intersect(a, b);
  return a === true || b === false ? b : a;
};

const byName: Combine = (a, b) => {
  const merged = new Map(Object.entries(a as JsonSchema));
  for (const [key, schema] of Object.entries(b as JsonSchema)) {
    merged.set(key, merged.has(key) ? both(merged.get(key), schema) : schema);
  }
  return Object.fromEntries(merged);
};

/** By keyword, which of two bounds is the stricter. */
export const STRICTER: Record<string, ((a: number, b: number) => number) | undefined> = {
  minimum: Math.max,
  exclusiveMinimum: Math.max,
  minLength: Math.max,
  minItems: Math.max,
  maximum: Math.min,
  exclusiveMaximum: Math.min,
  maxLength: Math.min,
  maxItems: Math.min,
};

/** How two values of one keyword become one. */
const COMBINE: Record<string, Combine> = {
  title: first,
  description: first,
  default: first,
  examples: first,
  required: concatenated,
  allOf: concatenated,
  items: both,
  additionalProperties: both,
  enum: (a, b) => listOf(a).filter((x) => listOf(b).some((y) => isDeepStrictEqual(x, y))),
  type(a, b) {
    const [left, right] = [[a].flat(), [b].flat()];
    const allows = (types: unknown[], type: unknown) =>
      types.includes(type) || (type === 'integer' && types.includes('number'));
    const shared = [...new Set([...left, ...right])].filter(
      (type) => allows(left, type) && allows(right, type),
    );
    return shared.length === 1 ? shared[0] : shared;
  },
  properties: byName,
  patternProperties: byName,
  prefixItems(a, b) {
    const [left, right] = [listOf(a), listOf(b)];
    const length = Math.max(left.length, right.length);
    return Array.from({ length }, (_, index) => both(left[index] ?? true, right[index] ?? true));
  },
  ...(STRICTER as Record<string, Combine>),
};

/** One schema with the rules of both. Those of `b` that cannot be merged end up in `allOf`. */
export function intersect(a: JsonSchema, b: JsonSchema): JsonSchema {
  const merged = new Map(Object.entries(a));
  const clashes: JsonSchema[] = [];
  for (const [keyword, value] of Object.entries(b)) {
    const own = merged.get(keyword);
    const combine = Object.hasOwn(COMBINE, keyword) ? COMBINE[keyword] : undefined;
    if (own === undefined) merged.set(keyword, value);
    else if (combine) merged.set(keyword, combine(own, value));
    else if (!isDeepStrictEqual(own, value)) clashes.push({ [keyword]: value });
  }
  if (clashes.length > 0) merged.set('allOf', concatenated(merged.get('allOf'), clashes));
  return Object.fromEntries(merged);
}

/** `schema` with the members of its `allOf` merged into it, as far as they can be. */
export function mergeAllOf(
  schema: JsonSchema,
  prepare = (member: JsonSchema): JsonSchema => mergeAllOf(member),
): JsonSchema {
  const { allOf, ...own } = schema;
  return listOf(allOf).filter(isRecord).map(prepare).reduce(intersect, own);
}

/** The schemas without repeats. */
export function distinct<Schema>(schemas: readonly Schema[]): Schema[] {
  return [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
}

/** A schema that allows what any of these allows. */
export function union(schemas: readonly unknown[]): JsonSchema {
  const options = distinct(schemas.filter((schema) => schema !== false));
  if (!options.every(isRecord)) return {};
  return options.length > 1 ? { anyOf: options } : (options[0] ?? {});
}
