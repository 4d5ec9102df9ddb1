import type { Limits } from '../core/limits';
import { onFirstCall } from '../core/on-first-call';
import { type ContentPart, partsAsText, ToolContent } from '../core/tool-content';
import { pairWithText } from './after-middleware';
import { isError } from './kinds';
import { limitParts, limitText } from './limit';
import { isPlainData } from './plain-data';

const textOfObject = onFirstCall(
  () => (require('./text-of-object') as typeof import('./text-of-object')).textOfObject,
);

/** What the model reads for a value. `error` is the message of an Error that the tool returned. */
export type Rendered = { text: string; content?: readonly ContentPart[] } | { error: string };

/** Writes down what a tool returned. Throws if that cannot be done. */
export function render(value: unknown, limits: Limits): Rendered {
  if (typeof value === 'object' && isPlainData(value, limits.maxResultChars)) {
    // `JSON.stringify` escapes half characters, so its text is well-formed already.
    const json = JSON.stringify(value);
    return { text: json.length > limits.maxResultChars ? limitText(json, limits) : json };
  }
  if (isError(value)) return { error: limitText(value.message, limits) };
  if (!(value instanceof ToolContent)) return { text: limitText(textOf(value, limits), limits) };
  const text = limitText(partsAsText(value.parts), limits);
  return { text, content: pairWithText(limitParts(value.parts, limits), text) };
}

function textOf(value: unknown, limits: Limits): string {
  switch (typeof value) {
    case 'undefined':
      return '';
    case 'string':
    case 'number':
    case 'boolean':
    case 'bigint':
      return String(value);
    case 'object':
      return value === null ? 'null' : textOfObject(value, limits);
    default:
      throw new TypeError(`The tool returned a ${typeof value}. Return data or text.`);
  }
}
