import { EDIT_NOTE } from '../../core/tool-result';
import type { Limits, ToolResult } from '../../index';
import { toPlain } from '../../results';
import { tryParseJson } from '../try-parse-json';
import type { Reply } from './guest';

/**
 * What a script gets for a result, and any note that is for the model. It is made from the text,
 * which is what the model would read: `value` may hold what middleware or `toModel` keeps back.
 */
export function replyTo(
  result: ToolResult,
  givesText: boolean,
  { maxResultChars }: Limits,
): { reply: Reply; note?: string } {
  if (result.status === 'pending') return { reply: { stop: true } };
  const { text, note } = splitEditNote(result);
  if (result.status === 'error')
    return { note, reply: { error: { code: result.error.code, message: text } } };
  if (text.length > maxResultChars) {
    const message = `The call ran, but its result is longer than ${maxResultChars} characters. Ask for less.`;
    return { note, reply: { error: { code: 'limit_exceeded', message } } };
  }
  return { note, reply: givesText || result.content ? { text } : dataOf(text, result.value) };
}

function splitEditNote(result: ToolResult): { text: string; note?: string } {
  const { text } = result;
  const end = text.indexOf('\n');
  const isToolsOwn = result.status === 'ok' && result.value === text;
  if (!text.startsWith(EDIT_NOTE) || end < 0 || isToolsOwn) return { text };
  return { note: text.slice(0, end), text: text.slice(end + 1) };
}

/**
 * The text `42` may stand for a string or a number. The value's JSON form decides, and not the value
 * itself, because a replay from the journal has only that form and must decide the same.
 */
function dataOf(text: string, value: unknown): Reply {
  const isStructure = typeof value === 'object' && /^[[{]/.test(text);
  const plain = isStructure ? undefined : plainOf(value);
  if (typeof plain === 'string' && text !== JSON.stringify(plain)) return { text };
  if (text === '') return { text: undefined };
  return tryParseJson(text) === undefined ? { text } : { json: text };
}

/** A class that is written by its `toString` may have no JSON form. A journal then keeps its text. */
function plainOf(value: unknown): unknown {
  try {
    return toPlain(value, 1_000);
  } catch {
    return '';
  }
}
