import { quote } from '../../core/excerpt';
import { type JsonType, jsonTypeOf, type SchemaShape, valuesOf } from '../../core/schema-shape';
import type { Element } from './element';

export const AS_ONE_OBJECT =
  'write all the parameters as one JSON object: <parameters>{"name": …}</parameters>.';

/** What an element without content can stand for, where it is not an empty string. */
const EMPTY: [JsonType, () => unknown][] = [
  ['array', () => []],
  ['object', () => ({})],
  ['null', () => null],
];

/** No string in one of these formats is also JSON. */
const NEVER_JSON = new Set(['date', 'date-time', 'time', 'duration', 'email', 'uri', 'uuid']);

/** Longer text is judged by its brackets, since no limit has been applied to it yet. */
const LONGEST_PARSED = 100_000;
const BRACKETS: Record<string, JsonType> = { '[]': 'array', '{}': 'object' };

/**
 * The value of an element that holds text. It stays text for the dispatcher to convert, except
 * where the dispatcher would not: when it is blank, or when the schema also takes strings.
 */
export function readText(
  element: Element,
  shape: SchemaShape,
  refusal: (problem: string) => Error,
): unknown {
  const { text } = element;
  const { types } = shape;
  if (text.trim() === '') return readBlank(text, shape);
  if (types && (types.size === 1 || !types.has('string'))) return text;

  const literal = text.trim();
  const type = literalType(literal);
  const fits = type && (!types || types.has(type) || (type === 'integer' && types.has('number')));
  if (!fits) return text;
  const isScalar = type !== 'array' && type !== 'object';
  if (isScalar && !takesAsString(shape, text)) return JSON.parse(literal);

  // A number loses nothing as text, whereas the text "false" is truthy and "null" is not null.
  const markedAsText = !element.verbatim && element.source.includes('<![CDATA[');
  if (type === 'integer' || type === 'number' || markedAsText) return text;
  const how = type === 'null' ? 'write an empty element with nil="true".' : AS_ONE_OBJECT;
  throw refusal(
    `${quote(literal, 40)} could be text or a JSON ${type}. ` +
      `For text, write <PARAMETER_NAME><![CDATA[…]]></PARAMETER_NAME>. Otherwise, ${how}`,
  );
}

/** The value that blank text stands for. */
export function readBlank(text: string, shape: SchemaShape): unknown {
  const { types } = shape;
  if (takesAsString(shape, text) || (types?.has('array') && types.has('object'))) return text;
  const empty = EMPTY.find(([type]) => types?.has(type));
  return empty ? empty[1]() : text;
}

/** Whether the schema may take this text as a string. */
export function takesAsString({ branches }: SchemaShape, text: string): boolean {
  return branches.some(
    (branch) =>
      [branch.type ?? 'string'].flat().includes('string') &&
      !NEVER_JSON.has(branch.format as string) &&
      (valuesOf(branch)?.includes(text) ?? true),
  );
}

/** The JSON type that `text` also spells, if any. A number counts only if it reads back the same. */
function literalType(text: string): JsonType | undefined {
  if (!/^(?:[[{\d-]|null|true|false)/.test(text)) return undefined;
  if (text.length > LONGEST_PARSED) return BRACKETS[`${text.at(0)}${text.at(-1)}`];
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'number' && String(value) !== text ? undefined : jsonTypeOf(value);
  } catch {
    return undefined;
  }
}
