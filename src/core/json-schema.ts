/** A JSON Schema, draft 2020-12 unless its `$schema` says otherwise. */
export interface JsonSchema {
  [keyword: string]: unknown;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The schema that a reference such as `#/$defs/Address` points to. Nothing is ever fetched. */
export function resolveReference(reference: string, root: JsonSchema): JsonSchema | undefined {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  let target: unknown = root;
  for (const step of reference.split('/').slice(1)) {
    const key = decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof target !== 'object' || target === null || !Object.hasOwn(target, key)) return;
    target = (target as Record<string, unknown>)[key];
  }
  return isRecord(target) ? target : undefined;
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

function mapValues(
  record: Record<string, unknown>,
  change: (value: unknown, key: string) => unknown,
): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).map(([k, value]) => [k, change(value, k)]));
}
