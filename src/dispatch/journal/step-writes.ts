// A tool that fails between its steps has done part of its work. The model must learn which part,
// or it would do that again.
import type { Limits } from '../../core/limits';
import { type CallResult, failure } from '../../core/tool-result';
import { limitText } from '../../results';
import { excerpt } from '../../runtime/messages';
import type { CallRecord } from './record';

/** A step that is a write, and ran or may have. */
export interface StepWrite {
  tool: string;
  ran: true | 'unknown';
  hasFailed?: boolean;
  /** Known only if this attempt got as far, since `authorize` must see the call first. */
  seen?: { arguments: string; text: string };
}

const LONGEST_EXCERPT = 200;

/** The write that a step's record shows, if it is one and has started. */
export function writeOf({ name, isWrite, status, result }: CallRecord): StepWrite | undefined {
  if (!isWrite) return undefined;
  if (status === 'running' || status === 'unknown') return { tool: name, ran: 'unknown' };
  if (status !== 'done' || result!.ran === false) return undefined;
  return { tool: name, ran: result!.ran, hasFailed: result!.status === 'error' };
}

/** A failure with the list of writes after it. The list gets its room first. */
export function withWrites(
  result: CallResult,
  writes: readonly StepWrite[],
  limits: Limits,
): CallResult {
  if (result.status !== 'error') return result;
  const { maxResultChars } = limits;
  const length = Math.min(LONGEST_EXCERPT, Math.floor(maxResultChars / 4 / writes.length));
  const list =
    writes.length === 0
      ? 'No write had run.'
      : ['These writes had been made, and are not undone:']
          .concat(writes.map((write) => lineFor(write, length)))
          .join('\n');
  const room = Math.max(maxResultChars - list.length - 3, maxResultChars / 8);
  const text = limitText(`${excerpt(result.text, Math.floor(room))}\n\n${list}`, limits);
  const isUnknown = writes.some(({ ran }) => ran === 'unknown');
  const ran = isUnknown ? 'unknown' : result.ran || writes.length > 0;
  return { ...result, ...failure(result.id, result.name, result.error.code, text), ran };
}

function lineFor({ tool, ran, hasFailed, seen }: StepWrite, length: number): string {
  const short = (text: string) => excerpt(text, length).replace(/\s+/g, ' ');
  const call = seen ? `${tool}(${short(seen.arguments)})` : tool;
  if (ran === 'unknown') return `- ${call} may or may not have taken effect`;
  return `- ${call} ${hasFailed ? 'ran and failed' : 'ran'}${seen?.text ? `: ${short(seen.text)}` : ''}`;
}
