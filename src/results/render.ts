import { types } from 'node:util';
import type { Limits } from '../core/limits';
import { type ContentPart, partAsText, ToolContent } from '../core/tool-content';
import { limitParts, limitText } from './limit';
import { hasOwnToString, isPlainData, toPlain } from './to-plain';

/** What the model reads for a value. `error` is the message of an Error that the tool returned. */
export type Rendered = { text: string; content?: readonly ContentPart[] } | { error: string };

/** Writes down what a tool returned. Throws if that cannot be done. */
export function render(value: unknown, limits: Limits): Rendered {
  if (typeof value === 'object' && isPlainData(value, limits.maxResultChars)) {
    // `JSON.stringify` escapes half characters, so its text is well-formed already.
    const json = JSON.stringify(value);
    return { text: json.length > limits.maxResultChars ? limitText(json, limits) : json };
  }
  if (value instanceof Error || types.isNativeError(value)) {
    return { error: limitText(value.message, limits) };
  }
  if (!(value instanceof ToolContent)) return { text: limitText(textOf(value, limits), limits) };
  const text = limitText(value.parts.map(partAsText).join('\n'), limits);
  return { text, content: limitParts(value.parts, limits) };
}

function textOf(value: unknown, { maxResultChars }: Limits): string {
  if (typeof value === 'string') return value;
  if (['number', 'boolean', 'bigint'].includes(typeof value) || hasOwnToString(value)) {
    return String(value);
  }
  if (isLazy(Object(value) as object)) {
    throw new TypeError('The tool returned an iterator or a stream. Return an array of its items.');
  }
  return JSON.stringify(toPlain(value, maxResultChars)) ?? '';
}

/** JSON would be `{}`, and a generator's body would never run. */
const isLazy = (value: object) =>
  Symbol.asyncIterator in value || (Symbol.iterator in value && 'next' in value);
