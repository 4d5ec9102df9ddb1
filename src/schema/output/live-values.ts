import { type JsonSchema, withoutKeyword } from '../../core/json-schema';

/** Marks the place of a value that code holds as a Date or a bigint, and JSON as text. */
const LIVE = 'x-toolbind-live';

/** The schemas of the text that such values are written as. */
export const LIVE_SCHEMAS = {
  date: { type: 'string', format: 'date-time', [LIVE]: 'date' },
  bigint: { type: 'string', pattern: '^-?[0-9]+$', [LIVE]: 'bigint' },
};

/** The Date or bigint for a marked text, but only if writing it again would give the same text. */
export function revive(text: string, schema: JsonSchema): unknown {
  if (schema[LIVE] === 'date' && new Date(text).toJSON() === text) return new Date(text);
  if (schema[LIVE] === 'bigint' && /^(0|-?[1-9]\d*)$/.test(text)) return BigInt(text);
  return text;
}

/** The schema as others may see it. */
export const withoutMarks = (schema: JsonSchema) => withoutKeyword(schema, LIVE);
