import { type JsonSchema, listOf, mapSubschemas } from '../../core/json-schema';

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
