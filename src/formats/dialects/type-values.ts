import { excerpt, quote } from '../../core/excerpt';
import { readWholeLiteral } from '../../core/literal';
import type { JsonType, SchemaShape } from '../../core/schema-shape';
import { readBlank, takesAsString } from '../xml/read-text';
import { UnreadableCall } from '../xml/unreadable-call';
import type { Parameter } from './readers';

const AS_ONE_OBJECT = 'write one JSON object in place of all the parameter tags.';

const TYPES: Record<string, JsonType> = {
  '"': 'string',
  '[': 'array',
  '{': 'object',
  t: 'boolean',
  f: 'boolean',
  n: 'null',
};

/**
 * Parameters as JSON text, typed by the tool's schema. As text they keep every digit and every
 * repeated key for the dispatcher to judge.
 */
export function typedArguments(parameters: Parameter[], tool: SchemaShape | undefined): string {
  const shape = tool?.narrow(Object.fromEntries(parameters.map(({ key, text }) => [key, text])));
  const members = parameters.map(
    (one) => `${JSON.stringify(one.key)}:${typedValue(one, shape?.property(one.key))}`,
  );
  return `{${members.join(',')}}`;
}

function typedValue({ key, text, isString }: Parameter, shape: SchemaShape | undefined): string {
  const refusal = (problem: string) => new UnreadableCall(`${excerpt(key, 120)}: ${problem}`);
  const asString = JSON.stringify(text);
  if (isString) return asString;
  const { json } = readWholeLiteral(text);
  if (isString === false) {
    if (json === undefined) throw refusal('it is marked string="false", and is not JSON.');
    return json;
  }
  // Without a schema, the text as it was written is the one reading that loses nothing.
  if (!shape) return asString;
  if (text.trim() === '') return JSON.stringify(readBlank(text, shape));
  if (json === undefined) return asString;

  const type = TYPES[json[0]!] ?? 'number';
  const { types } = shape;
  const fits = !types || types.has(type) || (type === 'number' && types.has('integer'));
  if (!fits || type === 'string') return asString;
  if (!takesAsString(shape, text)) return json;
  // A number loses nothing as text, whereas the text "false" is truthy and "null" is not null.
  if (type === 'number') return asString;
  throw refusal(
    `${quote(text, 40)} could be text or a JSON ${type}. To say which, ${AS_ONE_OBJECT}`,
  );
}
