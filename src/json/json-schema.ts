import type { JsonSchema } from '../core/tool-info';

/** Whether a value is an object, and not an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `value` if it is an array, or else an empty one. */
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A schema's `properties`, or an empty object. */
export const propertiesOf = (schema: JsonSchema): Record<string, unknown> =>
  isRecord(schema.properties) ? schema.properties : {};

/** The schema at `#` or `#/$defs/Address`. `modernise` brings every reference into that form. */
export function resolveReference(reference: string, root: JsonSchema): JsonSchema | undefined {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  const target = followPointer(reference.slice(1), root);
  return isRecord(target) ? target : undefined;
}

/** The value at a JSON Pointer, as it is written after a `#`. */
export function followPointer(pointer: string, document: unknown): unknown {
  let target = document;
  for (const step of pointer.split('/').slice(1)) {
    const key = decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof target !== 'object' || target === null || !Object.hasOwn(target, key)) return;
    target = (target as Record<string, unknown>)[key];
  }
  return target;
}

const HOLDS_SCHEMAS = new Set([
  ...['items', 'prefixItems', 'additionalItems', 'contains', 'unevaluatedItems'],
  ...['additionalProperties', 'propertyNames', 'unevaluatedProperties', 'contentSchema'],
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
]);
const HOLDS_NAMED_SCHEMAS = new Set([
  ...['properties', 'patternProperties', 'dependentSchemas', 'dependencies'],
  ...['$defs', 'definitions'],
]);

/** A copy of `schema` with `change` applied to each direct subschema, and never to data. */
export function mapSubschemas(
  schema: JsonSchema,
  change: (subschema: JsonSchema) => JsonSchema,
): JsonSchema {
  const visit = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(visit) : isRecord(value) ? change(value) : value;
  return mapValues(schema, (value, keyword) => {
    if (HOLDS_SCHEMAS.has(keyword)) return visit(value);
    return HOLDS_NAMED_SCHEMAS.has(keyword) && isRecord(value) ? mapValues(value, visit) : value;
  });
}

/** A copy of `schema` without this keyword, at any depth. */
export function withoutKeyword(schema: JsonSchema, keyword: string): JsonSchema {
  const { [keyword]: _dropped, ...rest } = schema;
  return mapSubschemas(rest, (subschema) => withoutKeyword(subschema, keyword));
}

/** The direct subschemas: those that `mapSubschemas` would change. */
export function subschemasOf(schema: JsonSchema): JsonSchema[] {
  const found: JsonSchema[] = [];
  const visit = (value: unknown): void => {
    if (Array.isArray(value)) value.forEach(visit);
    else if (isRecord(value)) found.push(value);
  };
  for (const keyword of Object.keys(schema)) {
    const value = schema[keyword];
    if (HOLDS_SCHEMAS.has(keyword)) visit(value);
    else if (HOLDS_NAMED_SCHEMAS.has(keyword) && isRecord(value)) visit(Object.values(value));
  }
  return found;
}

function mapValues(
  record: Record<string, unknown>,
  change: (value: unknown, key: string) => unknown,
): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).map(([k, value]) => [k, change(value, k)]));
}

/**
 * Whether a library's schema object, or a JSON copy of one, stands anywhere inside. Read as JSON
 * Schema, it would say `type: "object"` and check nothing.
 */
export function holdsLibrarySchema(schema: JsonSchema): boolean {
  const isZod =
    isRecord(schema.def) && schema.type !== undefined && schema.def.type === schema.type;
  return isZod || '~standard' in schema || subschemasOf(schema).some(holdsLibrarySchema);
}

/** `JSON.stringify` that writes a bigint as a string of its digits, as results have it. */
export const jsonText = (value: unknown): string | undefined =>
  JSON.stringify(value, (_key, item: unknown) => (typeof item === 'bigint' ? String(item) : item));
