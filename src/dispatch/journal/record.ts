// The format of a call's record. Every later release must still read what this file writes.
// Versions 1 and 2 were sets of fields, which older-records.ts reads.
import { createHash } from 'node:crypto';
import { JournalError } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { Decision, Pause } from '../../core/pause';
import type { ToolCall } from '../../core/tool-call';
import { type CallResult, type ErrorCode, failure, type ToolResult } from '../../core/tool-result';
import { canonicalJson, decodeArguments } from '../../json/arguments';
import { parseJson, parseLiteral } from '../../json/parse';
import { toPlain } from '../../results';
import { excerpt, messageOf } from '../../runtime/messages';
import type { CallStatus } from '../status';
import type { JournalEntry, StoredEntry } from './journal';

export const VERSION = 3;

export const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

/** After this long, five missed heartbeats, a running call's process counts as silent. */
export const SILENCE_MS = 5_000;

export type PauseName = keyof Pause;

/** A call as it was sent, as far as it may be stored. */
export interface StoredCall {
  /** Its position in its batch. For a step, its parent's path, a dot and the step's name. */
  path: string;
  id: string;
  name: string;
  standIn?: string;
  caller?: ToolCall['caller'];
  /** JSON text, with secrets masked. */
  arguments?: string;
  /** `arguments` lacks something, so the call can run only from the caller's own copy. */
  isMasked?: true;
  /** Why the first attempt could find no tool for it. */
  problem?: { code: ErrorCode; message: string };
}

/** What is stored once for a batch, in the record that was added first. */
export interface BatchHeader extends Fingerprint {
  idempotencyKey: string;
  stopOnError?: true;
  /**
   * The turn, with the `ref` of each write that its request had seen before this batch. `settle` does
   * not know those of a batch that was never dispatched.
   */
  turn?: { id: string; seen?: string[] };
  /** The option of `dispatch`. `resume` needs it for the writes behind a pause. */
  unansweredTurns?: readonly string[];
  /** The calls that need no record, so that `resume` can make them again. */
  reads: StoredCall[];
}

/** Tells whether calls are the same as before, without holding their secrets. */
export interface Fingerprint {
  digest: string;
  salt?: string;
}

/** What all attempts agree on about one call. */
export interface RecordBody extends StoredCall {
  status: CallStatus;
  principal?: string;
  conversationId?: string;
  isWrite: boolean;
  /** `context.idempotencyKey`. A call that takes over a `once` key may take this over with it. */
  key: string;
  batch?: BatchHeader;
  /** Of a step, since its batch's header does not cover it. */
  fingerprint?: Fingerprint;

  /** The last pause, as it was shown. */
  pause?: Pause;
  /** For each pause so far, what a decision on it covers. */
  shown?: Partial<Record<PauseName, Shown>>;
  /** For each pause that has ended, its decision. This has nothing to do with `dispatcher.settle`. */
  settled?: Settlements;
  /** From `calls.decide`. The attempt that resumes the call checks it, and settles the pause. */
  offered?: Decision;
  /** Why that decision was not taken. */
  problems?: string;
  /** Who made the last decision, and when. A no has its reason, which may be empty. */
  decision?: { by?: string; at: string; deny?: string };

  /** Names the last run, and its receipt. */
  run?: string;
  transactional?: true;
  /** The tool has a `once` key, so a success is kept for good. */
  isOnce?: true;
  /** The `ref` of the call that continued this one and started it, if its own batch did not. */
  startedBy?: string;
  /** The method returned, even if its value could not be shown. */
  hasSucceeded?: true;
  /** `settle` found no record, and made this `unknown` one. It is not kept for good, as others are. */
  wasNotFound?: true;
  /** The model was told that the call did not start, so a later batch's write overtakes it. */
  isRetryable?: true;
  closedBy?: 'no' | 'expiry' | 'settle' | 'overtaking' | 'repeat';
  result?: CallResult;

  /** Its name in its turn: what it has in common with equal writes, and its number among them. */
  inTurn?: [equals: string, count: number];
  /** The same for equal writes of any turn. Without `inTurn`, `settle` has closed it in an unknown turn. */
  kind?: string;
  /** Set if it took its name over from a call that was closed. */
  replaces?: {
    /** The `sequence` of the first call that had the name. */
    since: number;
    /** The one who was told that the write did not run may not hear of this call. */
    isUnheard?: true;
  };
  /** The `ref` of the call that had its name first. This record then only leads there. */
  sameAs?: string;
  /** Its model may have had that call's result, and so may mean a further write. */
  mayBeFurther?: true;
}

/** A record as it was last seen. Until it is first stored, its `revision` is 0. */
export interface CallRecord extends RecordBody, Partial<Omit<StoredEntry, 'body'>> {
  readonly revision: number;
}

/** What a pause showed, as digests. A missing one is not compared. */
export interface Shown {
  salt?: string;
  arguments?: string;
  preview?: string;
  description?: string;
  /** The tool's `revision`. */
  definition?: string;
  question?: string;
  /** The pause named a reason from `authorize`, so its yes lifts that hold. */
  hasReason?: true;
  /** Defaults that differ each time they are read, by path, with the values that were shown. */
  pinned?: [path: string[], value: string | number][];
}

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

/** The JSON of any entry. */
export const encodeBody = (body: object) => JSON.stringify({ version: VERSION, ...body });

export function decodeBody<Body>(entry: Pick<StoredEntry, 'body'>): Body {
  const { version, ...body } = JSON.parse(entry.body) as { version: unknown };
  if (version !== VERSION) throw unknownVersion(version);
  return body as Body;
}

export const unknownVersion = (version: unknown) =>
  new JournalError(
    'unknown_version',
    `The journal holds a record of version ${String(version)} that this toolbind cannot read. ` +
      'If a later toolbind wrote it, upgrade.',
  );

export function decodeRecord({ body, ...entry }: StoredEntry): CallRecord {
  return { ...decodeBody<RecordBody>({ body }), ...entry };
}

/** A record's entry. `dueInMs` defaults to what its status calls for. */
export function encodeRecord(record: CallRecord, dueInMs = dueOf(record)): JournalEntry {
  const { ref, revision, sequence, createdAt, updatedAt, dueAt, isDue, ...body } = record;
  const { status, sameAs, isOnce, hasSucceeded } = body;
  const isKeptForGood =
    status === 'running' || (status === 'unknown' && !body.wasNotFound) || (isOnce && hasSucceeded);
  return {
    ref: ref!,
    revision,
    body: encodeBody(body),
    status: sameAs ? undefined : status,
    tool: labelOf(body.name),
    principal: labelOf(body.principal),
    conversationId: labelOf(body.conversationId),
    dueInMs,
    keep: isKeptForGood ? 'always' : 'retention',
  };
}

/** When a record falls due. An open call that nobody takes up does after a week, so that it can be dropped. */
function dueOf({ status, sameAs }: CallRecord): number | undefined {
  if (status === 'running') return SILENCE_MS;
  return !sameAs && ['waiting', 'pending', 'decided'].includes(status) ? WEEK_MS : undefined;
}

/** Text that any store can index: itself or, if it is long or odd, a digest of it. */
export function labelOf(text: string | undefined): string | undefined {
  const isPlain = text === undefined || (text.length <= 200 && !/[\p{Cc}\p{Cs}]/u.test(text));
  return isPlain ? text : `#${digestOf(text)}`;
}

/** Equal for equal JSON values, whatever the order of their keys. */
export const digestOf = (json: unknown, salt = '') =>
  createHash('sha256')
    .update(salt + canonicalJson(json ?? null))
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
export function digestOfCalls(
  calls: readonly ToolCall[],
  limits: Limits,
  { salt = '', version = VERSION } = {},
): string {
  // To version 1, a Python literal or JSON with a trailing comma is unreadable text.
  const parse = version === 1 ? parseJson : parseLiteral;
  const hash = createHash('sha256').update(salt);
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

/** The longest `value` that a record keeps. Entities that refer to each other can be endless as JSON. */
const LONGEST_VALUE = 1_000_000;

/** The members of a result that are JSON already. Not so its `value`, or what middleware added. */
const PLAIN_MEMBERS = new Set([
  ...['id', 'name', 'text', 'status', 'content', 'error', 'ran', 'ref', 'retryable'],
  ...['approval', 'question', 'external', 'problems'],
]);

/** A result as JSON can hold it. Its text stands in for a value that is longer than `longest`. */
export function plainResult<Result extends ToolResult>(
  result: Result,
  longest = LONGEST_VALUE,
): Result {
  const plain: Record<string, unknown> = { ...result };
  for (const [key, member] of Object.entries(plain)) {
    if (PLAIN_MEMBERS.has(key)) continue;
    plain[key] = plainOr(member, key === 'value' ? result.text : undefined, longest);
  }
  return plain as Result;
}

function plainOr(value: unknown, standIn: unknown, longest: number): unknown {
  try {
    const plain = toPlain(value, longest);
    if ((JSON.stringify(plain) ?? '').length <= longest) return plain;
  } catch {
    // A class that is written by its `toString` may have no JSON form.
  }
  return standIn;
}

const KEPT_CHARS = 200;

/** The body of a call that has ended, with only the start of its result, and no arguments. */
export function shrunk(body: string): string {
  const record = decodeBody<RecordBody>({ body });
  const { result } = record;
  if (!result) return body;
  const { id, name, ran } = result;
  const isShort = JSON.stringify(result).length <= 4 * KEPT_CHARS;
  const upshot = ran === 'unknown' ? 'may have run' : ran ? 'ran' : 'did not run';
  const text = `${excerpt(result.text, KEPT_CHARS)}\n[This call ${upshot}. Its full result is no longer kept.]`;
  const short: ToolResult =
    result.status === 'error'
      ? failure(id, name, result.error.code, text)
      : { id, name, status: 'ok', text, value: text };
  return encodeBody({
    ...record,
    ...((record.arguments ?? '').length > KEPT_CHARS && { arguments: undefined, isMasked: true }),
    ...{ pause: undefined, settled: undefined },
    result: isShort ? result : { ...short, ran },
  } satisfies RecordBody);
}
