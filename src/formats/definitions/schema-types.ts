import type { JsonSchema } from '../../core/json-schema';
import { jsonTypeOf, valuesOf } from '../../core/schema-shape';

const NUMERIC = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

/** The keywords that say something only about values of one type. */
const KEYWORDS: Record<string, readonly string[]> = {
  object: ['properties', 'required', 'additionalProperties', 'minProperties', 'maxProperties'],
  array: ['items', 'prefixItems', 'minItems', 'maxItems', 'uniqueItems'],
  string: ['pattern', 'format', 'minLength', 'maxLength'],
  number: [...NUMERIC, 'format'],
  integer: [...NUMERIC, 'format'],
};
const TYPED_KEYWORDS = new Set(Object.values(KEYWORDS).flat());

/** The types that a schema names or implies. Undefined if it leaves the type open. */
export function typesOf(schema: JsonSchema): string[] | undefined {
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
export function restrictTo(types: readonly string[], schema: JsonSchema): JsonSchema {
  const applies = (keyword: string) =>
    !TYPED_KEYWORDS.has(keyword) || types.some((type) => KEYWORDS[type]?.includes(keyword));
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
