import { types } from 'node:util';
import { type Handover, isRecord } from '../../extend';
import { ExecutionMode, type ToolCall, type ToolContext, type ValidatedCall } from '../../index';

/**
 * The versions of a job and its ticket. Every later release must still read them all.
 *
 * Version 2 adds the handover's `details` and moves the ticket under the queue's prefix. A worker
 * that knows only version 1 would ignore the former and miss the latter, so it has to refuse.
 * A ticket of version 1 lies outside an ACL of `~<prefix>:*`.
 * Version 3 adds the principal, a receipt and salted digests to `details`.
 */
const VERSIONS = [1, 2, 3];
export const VERSION = 3;

/** The data of a job. */
export interface ToolJob extends Omit<Handover, 'via'> {
  version: number;
  /** As the model sent it, or an approver edited it, so that the worker validates it afresh. */
  call: ToolCall;
  /** The caller lets nothing run beside the call, and it must never run twice. */
  sequential: boolean;
  conversationId?: string;
  state?: unknown;
}

/** A job's data before the dispatcher has added its handover. */
export type JobDraft = Omit<ToolJob, keyof Handover>;

export function encodeJob(call: ValidatedCall, context: ToolContext, state: unknown): JobDraft {
  return {
    version: VERSION,
    call: { id: context.callId, name: call.name, arguments: tagged(call.rawArguments) },
    sequential: context.tool.executionMode !== ExecutionMode.Parallel,
    conversationId: context.conversationId,
    state: tagged(state),
  };
}

export function decodeJob(data: unknown): ToolJob {
  const job = data as ToolJob | undefined;
  if (!job || !VERSIONS.includes(job.version)) {
    throw new Error(
      `The job is not a toolbind call of version ${VERSIONS.join(', ')}. ` +
        'Upgrade workers before callers, and give toolbind a queue of its own.',
    );
  }
  const call = { ...job.call, arguments: untagged(job.call.arguments) };
  return { ...job, call, state: untagged(job.state) };
}

/** What JSON would lose is written as `{ $tag: text }`. A key that starts with `$` gets another. */
const TAGS: Record<string, (text: string) => unknown> = {
  $bigint: BigInt,
  $number: Number,
  $date: (text) => new Date(Number(text)),
};

function tagged(value: unknown): unknown {
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $number: String(value) };
  if (types.isDate(value)) return { $date: String(value.getTime()) };
  if (Array.isArray(value)) return value.map(tagged);
  if (typeof value !== 'object' || value === null) return value;
  if (
    Object.prototype.toString.call(value) !== '[object Object]' ||
    ('toJSON' in value && typeof value.toJSON === 'function')
  ) {
    throw new TypeError(`A ${value.constructor.name} cannot be sent to a worker. Use plain data.`);
  }
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, item]) => [key.replace(/^\$/, '$$$$'), tagged(item)]),
  );
}

function untagged(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(untagged);
  if (!isRecord(value)) return value;
  const tag = Object.keys(TAGS).find((key) => key in value);
  if (tag) return TAGS[tag]!(value[tag] as string);
  const entries = Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key.replace(/^\$/, ''), untagged(item)]));
}
