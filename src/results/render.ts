// The text and the parts that the model reads of a result, within their limit.
import type { Limits } from '../core/limits';
import { type ContentPart, partsAsText, ToolContent } from '../core/tool-content';
import { EDIT_NOTE, type ToolResult } from '../core/tool-result';
import { cut } from '../runtime/messages';
import { onFirstCall } from '../runtime/on-first-call';
import { cutJson } from './cut';
import { isError, isJsonOfBuffer } from './kinds';

const textOfObject = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).textOfObject,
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
      return value === null ? 'null' : textOfObject(value, limits.maxResultChars);
    default:
      throw new TypeError(`The tool returned a ${typeof value}. Return data or text.`);
  }
}

const NULL_NOTE = 'Null was read as "left out", and cleared nothing:';

/** Tells the model that these arguments did not reach the tool as null. */
export const nullNote = (paths: readonly string[]) => `${NULL_NOTE} ${paths.join(', ')}.`;

/** Parts a text into the notes on the call's arguments, which are only for the model, and the rest. */
export function splitNotes(text: string): { notes: string[]; rest: string } {
  const notes: string[] = [];
  let rest = text;
  for (const start of [EDIT_NOTE, NULL_NOTE]) {
    const end = rest.startsWith(start) ? rest.indexOf('\n') : -1;
    if (end >= 0) notes.push(rest.slice(0, end));
    rest = rest.slice(end + 1);
  }
  return { notes, rest };
}

/**
 * Well-formed text within the limit. A JSON list or object stays JSON, with notes inside on what
 * is missing. Any other text is cut at the limit, and followed by a notice.
 */
export function limitText(text: string, limits: Limits, room = limits.maxResultChars): string {
  if (text.length <= room) return text.toWellFormed();
  const notice = noticeOf(limits.maxResultChars);
  const { rest } = splitNotes(text);
  const notes = text.slice(0, text.length - rest.length);
  const advice = `${notice} For the rest, ask for less at a time.`;
  const json = notes.length < room ? cutJson(rest, room - notes.length, advice) : undefined;
  return (json === undefined ? `${cut(text, room)}\n[${notice}]` : notes + json).toWellFormed();
}

const noticeOf = (limit: number) => `The result was cut: it is longer than ${limit} characters.`;

const ANY_NOTICE = /The result was cut: it is longer than \d+ characters\./;

/**
 * Whether a text says that it was cut, at `limit` if that is given. JSON has room to say so only
 * under a limit of about 1,000 or more.
 */
export const wasCut = (text: string, limit?: number) =>
  limit === undefined ? ANY_NOTICE.test(text) : text.includes(noticeOf(limit));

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

/** A result whose text, parts and error message are within the limit. */
export function limitResult<Result extends ToolResult>(result: Result, limits: Limits): Result {
  const text = limitText(result.text, limits);
  if (result.status === 'error')
    return { ...result, text, error: { ...result.error, message: text } };
  if (result.status !== 'ok' || !result.content) return { ...result, text };
  return { ...result, text, content: pairWithText(limitParts(result.content, limits), text) };
}

/** A text may exceed the limit by this much, which is the notice of an earlier cut. */
const NOTICE_LENGTH = 100;

type Content = readonly ContentPart[];

/** The text that a list of parts went out with. Middleware may change a result in place. */
const textBeside = new WeakMap<Content, string>();

function pairWithText(content: Content, text: string): Content {
  textBeside.set(content, text);
  return content;
}

/**
 * The result that a middleware returned (`outer`), given what its `next()` gave (`inner`), within
 * the limit. `text` and `content` say the same in two ways, and a format sends either. So where
 * middleware has replaced only one of them, the other must not go out with what was there before.
 */
export function afterMiddleware(
  inner: ToolResult | undefined,
  outer: ToolResult,
  limits: Limits,
): ToolResult {
  const fits = outer.text.length <= limits.maxResultChars + NOTICE_LENGTH;
  const text = fits ? outer.text.toWellFormed() : limitText(outer.text, limits);
  if (outer.status !== 'ok' || !outer.content) return { ...outer, text };

  const { content, ...rest } = outer;
  const before = inner?.status === 'ok' && inner.content ? inner : undefined;
  const isCopy = () =>
    before !== outer && JSON.stringify(content) === JSON.stringify(before?.content);
  const textBefore = textBeside.get(content) ?? (isCopy() ? before?.text : undefined);
  if (textBefore !== undefined) {
    return textBefore === outer.text ? { ...outer, text } : { ...rest, text };
  }

  // The parts are the middleware's own. After a change in place, the text counts as stale too.
  const isTextStale = before?.text === outer.text;
  const ownText = isTextStale ? limitText(partsAsText(content), limits) : text;
  return { ...rest, text: ownText, content: pairWithText(limitParts(content, limits), ownText) };
}

/** A cycle soon reaches this depth, and is then left to `toPlain`. */
const DEEPEST_QUICK_LOOK = 16;

/**
 * Whether `JSON.stringify` alone writes `value` rightly, and in a time that `room` bounds. This
 * says no as soon as the text is sure to be longer than `room` characters.
 */
function isPlainData(value: unknown, room: number): boolean {
  return look(value, room, 0) >= 0;
}

/** How many characters are left after `value` at most. Negative if none are, or if it is not plain. */
function look(value: unknown, left: number, depth: number): number {
  if (typeof value === 'string') return left - value.length - 1;
  if (typeof value !== 'object' || value === null) {
    // A function may be the `then`, `next` or `subscribe` of a lazy value.
    return typeof value === 'bigint' || typeof value === 'function' ? -1 : left - 1;
  }
  if (depth > DEEPEST_QUICK_LOOK) return -1;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    for (const item of value as unknown[]) if ((left = look(item, left, depth + 1)) < 0) return -1;
  } else if (prototype === Object.prototype) {
    if ('toJSON' in value || Symbol.asyncIterator in value) return -1;
    for (const key in value) {
      if (key === 'data' && isJsonOfBuffer(value)) return -1;
      // A rejection from `allSettled` and a tool's result have parts that are not for the model.
      if (key === 'ran' || (key === 'reason' && 'status' in value)) return -1;
      left = look((value as Record<string, unknown>)[key], left - key.length, depth + 1);
      if (left < 0) return -1;
    }
  } else if (prototype !== Date.prototype) return -1;
  return left - 1;
}
