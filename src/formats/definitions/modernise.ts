import { type JsonSchema, mapSubschemas } from '../../core/json-schema';

/** `schema` in draft 2020-12's words where it uses those of draft 7 or OpenAPI. */
export function modernise(schema: JsonSchema): JsonSchema {
  const { nullable, additionalItems, ...modern } = mapSubschemas(schema, modernise);
  if (nullable === true && modern.type !== undefined) {
    modern.type = [...new Set([modern.type, 'null'].flat())];
  }
  if (Array.isArray(modern.items)) {
    modern.prefixItems = modern.items;
    modern.items = additionalItems;
  }
  // OpenAI and Gemini refuse an array without an object as `items`, even a tuple.
  if ([modern.type].flat().includes('array') || 'items' in modern) {
    if (modern.items === false) {
      const length = Array.isArray(modern.prefixItems) ? modern.prefixItems.length : 0;
      modern.maxItems = Math.min(length, Number(modern.maxItems ?? length));
    }
    if (typeof modern.items !== 'object') modern.items = {};
  }
  return modern;
}
