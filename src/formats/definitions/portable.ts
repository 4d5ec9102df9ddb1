import type { JsonSchema } from '../../core/tool-info';
import { mergeAllOf } from '../../json/intersect';
import { listOf, mapSubschemas } from '../../json/json-schema';
import { type Keywords, moveRules, oneOf, withRequiredDeclared } from './reshape';

/** What JSON Schema shares with the OpenAPI subset of Gemini's `parameters`, which refuses the rest. */
const KEYWORDS: Keywords = {
  type: true,
  title: true,
  description: true,
  default: true,
  anyOf: true,
  enum: (values) => listOf(values).every((value) => typeof value === 'string' && value !== ''),
  format: oneOf('date-time'),
  pattern: true,
  minLength: true,
  maxLength: true,
  minimum: true,
  maximum: true,
  items: true,
  minItems: true,
  maxItems: true,
  properties: true,
  required: true,
  minProperties: true,
  maxProperties: true,
  // Gemini's clients take this one out, and OpenAI's strict mode needs it.
  additionalProperties: (value) => typeof value === 'boolean',
};

/** The keywords that say nothing of `null`, and so stay outside the alternatives of a list of types. */
const SHARED = ['title', 'description', 'default'];

/** A `rewrite` for definitions that may go to any provider. Other rules move into descriptions. */
export function portableSchema(node: JsonSchema): JsonSchema {
  const { const: only, ...schema } = mergeAllOf(node);
  if (only !== undefined) schema.enum = [only];
  if (schema.oneOf && !schema.anyOf) {
    schema.anyOf = schema.oneOf;
    delete schema.oneOf;
  }
  const single = Array.isArray(schema.type) ? withOneType(schema, schema.type) : schema;
  return mapSubschemas(moveRules(withRequiredDeclared(single), KEYWORDS), portableSchema);
}

/** A list of types as alternatives. */
function withOneType(schema: JsonSchema, types: unknown[]): JsonSchema {
  if (types.length === 1) return { ...schema, type: types[0] };
  const entries = Object.entries(schema);
  const rules = Object.fromEntries(entries.filter(([keyword]) => !SHARED.includes(keyword)));
  const values = Array.isArray(rules.enum) ? (rules.enum as unknown[]) : undefined;
  if (values) rules.enum = values.filter((value) => value !== null);
  const anyOf = types
    .filter((type) => type !== 'null' || (values?.includes(null) ?? true))
    .map((type) => (type === 'null' ? { type } : { ...rules, type }));
  return { ...Object.fromEntries(entries.filter(([keyword]) => SHARED.includes(keyword))), anyOf };
}
