import { types } from 'node:util';
import { cut } from '../../core/excerpt';
import type { Limits } from '../../core/limits';
import { type ContentPart, partAsText, ToolContent } from '../../core/tool-content';
import type { ToolResult } from '../../core/tool-result';
import type { Step } from '../step';
import { hasOwnToString, isPlainData, toPlain } from './to-plain';

/** The result for what a tool returned. Never throws. */
export function renderResult(step: Step, value: unknown): ToolResult {
  const { id, name } = step;
  const { limits, report } = step.batch.settings;
  try {
    if (typeof value === 'object' && isPlainData(value, limits.maxResultChars)) {
      // `JSON.stringify` escapes half characters, so its text is well-formed already.
      const json = JSON.stringify(value);
      const text = json.length > limits.maxResultChars ? limitText(json, limits) : json;
      return { id, name, text, status: 'ok', value };
    }
    if (value instanceof Error || types.isNativeError(value)) {
      return step.failure('tool_error', limitText(value.message, limits));
    }
    if (!(value instanceof ToolContent)) {
      return { id, name, text: limitText(textOf(value, limits), limits), status: 'ok', value };
    }
    const text = limitText(value.parts.map(partAsText).join('\n'), limits);
    return { id, name, text, status: 'ok', value, content: limitParts(value.parts, limits) };
  } catch (error) {
    report(error, step.call);
    return step.failure(
      'internal_error',
      'The tool ran, but its result could not be written down.',
    );
  }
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

/** Well-formed text within the limit, with a notice if that meant cutting it. */
export function limitText(text: string, limits: Limits, room = limits.maxResultChars): string {
  if (text.length <= room) return text.toWellFormed();
  const notice = `[The result was cut: it is longer than ${limits.maxResultChars} characters.]`;
  return `${cut(text, room).toWellFormed()}\n${notice}`;
}

function limitParts(parts: readonly ContentPart[], limits: Limits): ContentPart[] {
  let room = limits.maxResultChars;
  const fit = (text: string) => {
    const fitted = limitText(text, limits, room);
    room -= text.length;
    return fitted;
  };
  return parts.flatMap((part): ContentPart[] => {
    if (part.type === 'text') return room < 0 ? [] : [{ ...part, text: fit(part.text) }];
    if (part.type !== 'resource' || !('text' in part.resource)) return [part];
    return room < 0
      ? []
      : [{ ...part, resource: { ...part.resource, text: fit(part.resource.text) } }];
  });
}
