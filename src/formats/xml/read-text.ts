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
  if (text.trim() === '') {
    if (takesAsString(shape, text) || (types?.has('array') && types.has('object'))) return text;
    const empty = EMPTY.find(([type]) => types?.has(type));
    return empty ? empty[1]() : text;
  }
  if (types && (types.size === 1 || !types.has('string'))) return text;

  const value = parseJson(text);
  const type = jsonTypeOf(value);
  const fits = !types || types.has(type) || (type === 'integer' && types.has('number'));
  if (value === undefined || type === 'string' || !fits) return text;
  if (!takesAsString(shape, text)) return JSON.stringify(value) === text.trim() ? value : text;

  // Either reading of 42 or true says the same thing. The text "null" is not null, though.
  const markedAsText = !element.verbatim && element.source.includes('<![CDATA[');
  if (typeof value !== 'object' || markedAsText) return text;
  const how = value === null ? 'write an empty element with nil="true".' : AS_ONE_OBJECT;
  throw refusal(
    `this could be text or ${value === null ? '' : 'an '}${type}. ` +
      `For text, write <PARAMETER_NAME><![CDATA[…]]></PARAMETER_NAME>. Otherwise, ${how}`,
  );
}

function takesAsString({ branches }: SchemaShape, text: string): boolean {
  return branches.some(
    (branch) =>
      [branch.type ?? 'string'].flat().includes('string') &&
      !NEVER_JSON.has(branch.format as string) &&
      (valuesOf(branch)?.includes(text) ?? true),
  );
}

function parseJson(text: string): unknown {
  if (!/^\s*(?:[[{\d-]|null|true|false)/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
