import type { JsonSchema } from '../core/tool-info';
import { isRecord, jsonText } from '../json/json-schema';
import { SchemaShape, valuesOf } from '../json/schema-shape';
import { count, describeValue } from '../runtime/messages';

/** What a schema wants, for "expected …": `an integer from 1 to 99`. */
export function describeSchema(schema: JsonSchema, root: JsonSchema = schema): string {
  const phrases = SchemaShape.of(schema, root).branches.flatMap((branch) => {
    const values = valuesOf(branch);
    if (values) return [`${values.length > 1 ? 'one of ' : ''}${listValues(values, 'or', 30)}`];
    const except = isRecord(branch.not) && valuesOf(branch.not);
    return [branch.type].flat().map((type) => {
      const phrase = PHRASES[type as string]?.(branch) ?? 'a value';
      return except && type !== 'null' ? `${phrase} other than ${listValues(except)}` : phrase;
    });
  });
  return [...new Set(phrases)].join(' or ') || 'nothing';
}

const EXAMPLES: Record<string, string | undefined> = {
  date: ' (2030-01-31)',
  time: ' (09:30:00Z)',
  'date-time': ' (2030-01-31T09:30:00Z)',
};

const PHRASES: Record<string, ((schema: JsonSchema) => string) | undefined> = {
  null: () => 'null',
  boolean: () => 'true or false',
  integer: (schema) => `an integer${bounds(schema)}`,
  number: (schema) => `a number${bounds(schema)}`,
  string: ({ minLength, maxLength, format, pattern }) =>
    `a string${size(minLength, maxLength, 'character')}` +
    (typeof format === 'string' ? ` in ${format} format${EXAMPLES[format] ?? ''}` : '') +
    (typeof pattern === 'string' ? ` matching /${pattern}/` : ''),
  array: ({ minItems, maxItems, uniqueItems }) =>
    `an array${size(minItems, maxItems, 'item')}${uniqueItems ? ' without duplicates' : ''}`,
  object: ({ minProperties, maxProperties }) =>
    `an object${size(minProperties, maxProperties, 'key')}`,
};

function bounds(schema: JsonSchema): string {
  const say = (words: string, bound: unknown) =>
    typeof bound === 'number' ? [`${words} ${bound}`] : [];
  const closed = typeof schema.minimum === 'number' && typeof schema.maximum === 'number';
  const parts = [
    ...(closed
      ? say(`from ${schema.minimum as number} to`, schema.maximum)
      : [...say('of at least', schema.minimum), ...say('of at most', schema.maximum)]),
    ...say('above', schema.exclusiveMinimum),
    ...say('below', schema.exclusiveMaximum),
    ...say('divisible by', schema.multipleOf),
  ];
  return parts.length > 0 ? ` ${parts.join(' and ')}` : '';
}

function size(min: unknown, max: unknown, noun: string): string {
  const least = typeof min === 'number' && min > 0 ? min : undefined;
  if (typeof max !== 'number') return least ? ` of at least ${count(least, noun)}` : '';
  if (least === max) return ` of ${count(max, noun)}`;
  return ` of ${least ? `${least} to` : 'at most'} ${count(max, noun)}`;
}

/** Why a validator refused a value: in its own words, if it has any. */
export function describeFailure(own: string | undefined, expected: () => string, value: unknown) {
  const got = describeValue(value);
  return own ? `${own.replace(/\.$/, '')} (got ${got})` : `expected ${expected()}, got ${got}`;
}

/** A list of values in a message: `"a", "b" or "c"`. */
export function listValues(values: readonly unknown[], word = 'or', most = Infinity): string {
  const shown = values.slice(0, most).map(showValue);
  if (values.length > most) shown.push(`${values.length - most} others`);
  return shown.length > 1
    ? `${shown.slice(0, -1).join(', ')} ${word} ${shown.at(-1)}`
    : shown.join();
}

/** One value as a message shows it. */
export const showValue = (value: unknown) =>
  typeof value === 'bigint' ? String(value) : (jsonText(value) ?? 'undefined');
