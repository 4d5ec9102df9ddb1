import { createHash } from 'node:crypto';
import type { Limits } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import { type ErrorCode, failure, type Outcome, type ToolResult } from '../../core/tool-result';
import { canonicalJson, decodeArguments } from '../../json/arguments';
import { parseJson, parseLiteral } from '../../json/parse';
import { toPlain } from '../../results';
import { excerpt, messageOf } from '../../runtime/messages';

// The format of a batch in a journal. Every later release must still read what this file writes.
//
// Version 1 has the header, `held:N` with the value "1", `claim:N` and `result:N`.
// Version 2 adds what each pause showed, how it was settled, `ran`, further rounds, and steps.

export const VERSION = 2;

export type PauseName = 'question' | 'approval' | 'external';

/** A batch's fields. Those of a call carry its place: its position, or for a step `position.name`. */
export const FIELD = {
  header: 'batch',
  /** The call has paused. The value is a `Shown`. */
  held: (place: string, pause: PauseName) =>
    pause === 'approval' ? `held:${place}` : `held:${place}:${pause}`,
  /** The first valid decision. The value is a `Settled`. */
  settled: (place: string, pause: PauseName) => `settled:${place}:${pause}`,
  /** Who runs the call. The value changes every second while it runs. */
  claim: (place: string, round: number) => `claim:${place}${suffixOf(round)}`,
  /** The value is a `Recorded`. */
  result: (place: string, round: number) => `result:${place}${suffixOf(round)}`,
  /** The call has made steps, so part of it has run. */
  hasSteps: (place: string) => `steps:${place}`,
  /** The call that a step made. The value is a `Step`. */
  step: (place: string) => `step:${place}`,
  /** The digest of the result that a step gave its tool. */
  seen: (place: string) => `seen:${place}`,
  /** A step has paused, so `decisions` may name its id. */
  heldStep: (id: string) => `held:step:${id}`,
  remembered: (place: string, name: string) => `remembered:${place}:${name}`,
};

/** A claim cannot be taken back, so after a retryable refusal the call is claimed in a new round. */
const suffixOf = (round: number) => (round === 0 ? '' : `:${round}`);

export const isHeldField = (field: string) => field.startsWith('held:');

export const isResultField = (field: string) => field.startsWith('result:');

/** Whether forgetting this field could let a call run again, or lose a pause. */
export const guardsCall = (field: string) => isHeldField(field) || field.startsWith('claim:');

export const journalKey = (conversationId: string | undefined, idempotencyKey: string) =>
  JSON.stringify([conversationId ?? null, idempotencyKey]);

/** Equal for equal JSON values, whatever the order of their keys. */
export const digestOf = (json: unknown) =>
  createHash('sha256')
    .update(canonicalJson(json ?? null))
    .digest('hex');

/** `context.idempotencyKey`. Payment APIs differ in the length they take, and all take a UUID's. */
export function callKey(
  conversationId: string | undefined,
  idempotencyKey: string,
  { position, id, name }: { position: number; id: string; name: string },
): string {
  const hex = digestOf([conversationId ?? null, idempotencyKey, position, id, name]);
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

/** Equal for the same calls, whether their arguments are text or objects, in any key order. */
export function fingerprintOf(
  calls: readonly ToolCall[],
  limits: Limits,
  version = VERSION,
): string {
  // To version 1, a Python literal or JSON with a trailing comma is unreadable text.
  const parse = version === 1 ? parseJson : parseLiteral;
  const hash = createHash('sha256');
  for (const call of calls) {
    let args: unknown;
    try {
      args = decodeArguments(call.arguments, limits, parse);
    } catch (error) {
      // Such a call never runs, so it is enough that it stays unreadable.
      args = typeof call.arguments === 'string' ? call.arguments : messageOf(error);
    }
    hash.update(canonicalJson([call.id || null, call.name, args, call.error?.code]));
  }
  return hash.digest('hex');
}

export interface Header {
  version: number;
  fingerprint: string;
}

export const encodeHeader = (fingerprint: string) =>
  JSON.stringify({ version: VERSION, fingerprint } satisfies Header);

export function decodeHeader(text: string): Header {
  const header = JSON.parse(text) as Header;
  const isKnown = [1, VERSION].includes(header.version) && typeof header.fingerprint === 'string';
  if (isKnown) return header;
  throw new Error(
    `The journal holds a batch of version ${header.version} that this toolbind cannot read. ` +
      'If a later toolbind wrote it, upgrade.',
  );
}

export interface Step {
  fingerprint: string;
  /** The name of the tool, if it is a write. */
  write?: string;
}

export const encodeStep = ({ fingerprint, write }: Step) => JSON.stringify({ fingerprint, write });

export const decodeStep = (text: string) => JSON.parse(text) as Step;

/** What a pause showed, as digests, so that no arguments are stored. A missing one is not compared. */
export interface Shown {
  arguments?: string;
  preview?: string;
  /** Of an imported tool. */
  definition?: string;
  question?: string;
  /** Defaults that differ each time they are read, by path, with the values that were shown. */
  pinned?: [path: string[], value: string | number][];
}

export const decodeShown = (text: string): Shown =>
  text === '1' ? {} : (JSON.parse(text) as Shown);

/** How a pause ended: what was decided, if more than a yes, and what that decision covers. */
export interface Settled {
  /** The reason for a denial. It is empty if none was given. */
  deny?: string;
  arguments?: unknown;
  answer?: unknown;
  result?: unknown;
  error?: string;
  covers?: Shown;
}

export type Settlements = Readonly<Partial<Record<PauseName, Settled>>>;

export interface Recorded extends Outcome {
  /** The call was given up on and may still be running, so that none may follow it. */
  unfinished: boolean;
  /** The call was refused for now or can be entered again, and is claimed anew in the next round. */
  retry?: true;
}

/** The codes that a call can have after its tool was entered. */
const LATE_CODES: ErrorCode[] = ['tool_error', 'internal_error', 'timeout', 'aborted'];

export function decodeResult(text: string): Recorded {
  const recorded = JSON.parse(text) as Omit<Recorded, 'ran'> & Partial<Outcome>;
  const { result } = recorded;
  // Version 1 did not record whether the tool ran.
  const ran = result.status !== 'error' || (LATE_CODES.includes(result.error.code) && 'unknown');
  return { ran, ...recorded };
}

export function encodeResult({ result, ran, unfinished, retry }: Recorded): string {
  return JSON.stringify({ result: plainResult(result), ran, unfinished, retry });
}

const BULKY_CHARS = 2_000;
const KEPT_CHARS = 200;

export const isBulkyResult = (field: string, value: string) =>
  value.length > BULKY_CHARS && isResultField(field);

/** A recorded result with only the start of its text. It still says how the call ended. */
export function shrinkResult(encoded: string): string {
  let recorded: Recorded;
  try {
    recorded = decodeResult(encoded);
  } catch {
    // A journal takes any text. What is no result stays as it is.
    return encoded;
  }
  const { result, ran } = recorded;
  const { id, name } = result;
  const start = excerpt(result.text, KEPT_CHARS);
  const upshot = ran === 'unknown' ? 'may have run' : ran ? 'ran' : 'did not run';
  const text = `${start}\n[This call ${upshot}. Its full result is no longer kept.]`;
  return encodeResult({
    ...recorded,
    result:
      result.status === 'error'
        ? failure(id, name, result.error.code, text)
        : { id, name, status: 'ok', text, value: text },
  });
}

/** Entities that refer to each other have a JSON form without practical end. */
const LONGEST_VALUE = 1_000_000;

/** The members of a result that are JSON already. Not so its `value`, or what middleware added. */
const PLAIN_MEMBERS = new Set([
  ...['id', 'name', 'text', 'status', 'content', 'error'],
  ...['approval', 'question', 'external', 'problems'],
]);

/** A result as JSON can hold it. Its text stands in for a value that is too long for that. */
export function plainResult(result: ToolResult): ToolResult {
  const plain: Record<string, unknown> = { ...result };
  for (const [key, member] of Object.entries(plain)) {
    if (PLAIN_MEMBERS.has(key)) continue;
    plain[key] = plainOr(member, key === 'value' ? result.text : undefined);
  }
  return plain as unknown as ToolResult;
}

function plainOr(value: unknown, standIn: unknown): unknown {
  try {
    const plain = toPlain(value, LONGEST_VALUE);
    if ((JSON.stringify(plain) ?? '').length <= LONGEST_VALUE) return plain;
  } catch {
    // A class that is written by its `toString` may have no JSON form.
  }
  return standIn;
}
