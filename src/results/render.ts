import type { Limits } from '../core/limits';
import { type ContentPart, partsAsText, ToolContent } from '../core/tool-content';
import { pairWithText } from './after-middleware';
import { displayOf, hasOwnToString } from './display';
import { isError, kindOf, lazinessOf } from './kinds';
import { limitParts, limitText } from './limit';
import { isPlainData } from './plain-data';
import { toPlain } from './to-plain';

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

function textOfObject(value: object, { maxResultChars }: Limits): string {
  const isBytes = kindOf(value) === 'bytes';
  const display = isBytes || lazinessOf(value) ? undefined : displayOf(value);
  if (display !== undefined) return display;
  const plain = toPlain(value, maxResultChars);
  // A URL or a decimal stands without quotes, as a string does.
  if (typeof plain === 'string' && (isBytes || hasOwnToString(value))) return plain;
  return JSON.stringify(plain) ?? '';
}
