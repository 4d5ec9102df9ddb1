// A tool that fails between its steps has done part of its work. The model must learn which part,
// or it would do that again.
import type { Limits } from '../core/limits';
import { failure, type ToolResult } from '../core/tool-result';
import { limitText, toPlain } from '../results';
import { excerpt } from '../runtime/messages';
import type { RecordPlace } from './journal/batch-record';
import { decodeResult, decodeStep, FIELD } from './journal/records';

/** A step that is a write, and ran or may have. */
export interface StepWrite {
  tool: string;
  ran: true | 'unknown';
  hasFailed?: boolean;
  /** Known only if this attempt got as far, since `authorize` must see the call first. */
  seen?: { arguments: unknown; text: string };
}

const LONGEST_EXCERPT = 200;

/** The steps that any attempt at a call has made, by name. Only writes that started have a value. */
export function recordedSteps(record: RecordPlace | undefined): Map<string, StepWrite | undefined> {
  if (!record) return new Map();
  const { batch, place } = record;
  const names = batch
    .fieldsAfter(FIELD.step(`${place}.`))
    .filter((name) => !name.includes('.'))
    .sort(new Intl.Collator('en', { numeric: true }).compare);
  return new Map(names.map((name) => [name, recordedWrite({ batch, place: `${place}.${name}` })]));
}

function recordedWrite({ batch, place }: RecordPlace): StepWrite | undefined {
  const tool = decodeStep(batch.get(FIELD.step(place))!).write;
  let lastRound = -1;
  while (batch.get(FIELD.claim(place, lastRound + 1)) !== undefined) lastRound++;
  if (tool === undefined || lastRound < 0) return undefined;
  const recorded = batch.get(FIELD.result(place, lastRound));
  if (recorded === undefined) return { tool, ran: 'unknown' };
  const { result, ran } = decodeResult(recorded);
  return ran === false ? undefined : { tool, ran, hasFailed: result.status === 'error' };
}

/** A failure with the list of writes after it. The list gets its room first. */
export function withWrites(
  result: ToolResult,
  writes: readonly StepWrite[],
  limits: Limits,
): ToolResult {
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
  return failure(result.id, result.name, result.error.code, text);
}

function lineFor({ tool, ran, hasFailed, seen }: StepWrite, length: number): string {
  const short = (text: string) => excerpt(text, length).replace(/\s+/g, ' ');
  const call = seen ? `${tool}(${short(jsonOf(seen.arguments ?? {}))})` : tool;
  if (ran === 'unknown') return `- ${call} may or may not have taken effect`;
  return `- ${call} ${hasFailed ? 'ran and failed' : 'ran'}${seen?.text ? `: ${short(seen.text)}` : ''}`;
}

const jsonOf = (args: unknown) =>
  typeof args === 'string' ? args : JSON.stringify(toPlain(args, LONGEST_EXCERPT));
