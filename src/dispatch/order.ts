import { Refusal, ToolDefinitionError } from '../core/errors';
import type { CallResult } from '../core/tool-result';
import type { Batch } from './batch';
import type { Call } from './call';
import { keepsItsName } from './journal/names';
import {
  ABORTED,
  BEHIND_EXPIRED,
  BEHIND_FAILURE,
  BEHIND_RETRYABLE,
  BEHIND_UNKNOWN,
  CONVERSATION_BLOCKED,
  SETTLED,
} from './refusals';
import { isPaused } from './status';

/** How many conversations `leftRetryable` holds. In older ones, only a write with a key overtakes. */
const MOST_LEFT_RETRYABLE = 10_000;

/** What a batch's earlier calls, and its conversation, mean for the calls still to come. */
export class Order {
  /** A call is paused, so all after it wait too. */
  isPaused = false;
  /** An earlier attempt may have run any of the writes, and this one has no records to tell it. */
  isInDoubt = false;
  #stopsAll: Refusal | undefined;
  #stopsWrites: Refusal | undefined;

  constructor(private readonly batch: Batch) {}

  /** No further call will start. */
  get isStopped(): boolean {
    return this.#stopsAll !== undefined || this.batch.interrupter.aborted;
  }

  /** Refuses all further calls. */
  stop(refusal: Refusal, { isInDoubt = false } = {}): void {
    if (isInDoubt) [this.#stopsAll, this.isInDoubt] = [refusal, true];
    else this.#stopsAll ??= refusal;
  }

  /** Why this call may not start, if there is a reason. */
  before(call: Call): Refusal | undefined {
    const { interrupter, parent } = this.batch;
    if (this.#stopsAll) return this.#stopsAll;
    if (interrupter.aborted) return ABORTED;
    if (call.isStep && call.name === parent!.name) {
      return new Refusal('denied', 'The call did not run: a tool cannot call itself.');
    }
    if (!call.tool || !call.isWrite || this.isPaused) return undefined;
    if (parent && !parent.isWrite) return writeInsideRead(parent);
    const outer = call.records && transactionAround(call);
    if (outer) return recordInsideTransaction(call, outer);
    if (call.place.batch.queue.isBlocked) this.#stopsWrites ??= CONVERSATION_BLOCKED;
    return this.#stopsWrites;
  }

  /** Takes note of a call's result, before any later write starts. */
  answered(call: Call, given: CallResult): void {
    const { record, isWrite } = call;
    // Go by the recorded result, even if this repeat is not allowed to read it.
    const result = call.isReplayed && !given.retryable ? (record?.result ?? given) : given;
    this.#noteInTurn(call, result);

    if (result.status === 'pending') this.isPaused = true;
    else if (result.retryable && this.batch.idempotencyKey !== undefined) this.#holdBack(call);
    else if (isWrite && (result.ran === 'unknown' || call.place.hasAbandonedWrite)) {
      if (!this.batch.interrupter.aborted) this.#stopsAll ??= BEHIND_UNKNOWN;
    } else if (record?.closedBy === 'expiry') this.#stopsWrites ??= BEHIND_EXPIRED;
    else if (record?.closedBy === 'settle') this.#stopsWrites ??= SETTLED;
    else if (isWrite && result.status === 'error' && this.#stopsOnError) {
      this.#stopsWrites ??= BEHIND_FAILURE;
    }
  }

  get #stopsOnError(): boolean {
    const { options, records } = this.batch;
    return Boolean(options.stopOnError ?? records?.first?.batch!.stopOnError);
  }

  /** Holds back the calls after a retryable one, so that a repeat can run them in their order. */
  #holdBack(call: Call): void {
    const { options, settings } = this.batch;
    if (call.isStep || (call.record && isPaused(call.record.status)))
      this.#stopsAll ??= BEHIND_RETRYABLE;
    else if (call.isRecorded || (call.isWrite && !call.records))
      this.#stopsWrites ??= BEHIND_RETRYABLE;

    if (options.conversationId === undefined || !call.record) return;
    const { leftRetryable } = settings;
    leftRetryable.add(options.conversationId);
    if (leftRetryable.size > MOST_LEFT_RETRYABLE)
      leftRetryable.delete(leftRetryable.values().next().value!);
  }

  /** Notes a write in its turn, unless the model may send it again: that must not be a second write. */
  #noteInTurn({ alias, record, records, isReplayed }: Call, result: CallResult): void {
    const { turn, isInspecting, mode, settings } = this.batch;
    // The request that has closed a write, or learns of its expiry, is the one to send it again.
    const hasSettled = mode === 'settle' && record?.closedBy === 'settle' && !isReplayed;
    if (hasSettled || record?.closedBy === 'expiry') {
      // `settle` has only a copy of the turn.
      return void (mode === 'settle' ? settings.turn : turn)?.seen.add(record.ref!);
    }
    if (mode === 'settle' && record?.status === 'done' && settings.turn) {
      const { id, seen, doubtful, settledWith } = settings.turn;
      // Only in its own turn can an equal call be either a repeat or a further write.
      (turn?.id === id ? doubtful : seen).add(record.ref!);
      if (!settledWith.has(record.ref!)) settledWith.set(record.ref!, (alias ?? record).ref!);
    }
    if (!turn || !record || !(alias ?? record).inTurn) return;
    const isFinal = record.status === 'not_run' && keepsItsName(record);
    const isRefused = result.status === 'error' && result.ran === false && !isFinal;
    // What an inspection finds is not what the model will be told.
    if ((isRefused || result.retryable) && !isInspecting) return void turn.seen.delete(record.ref!);
    turn.seen.add(record.ref!);
    // A script that is not run again stands for its steps.
    for (const step of isReplayed ? records!.within(record) : []) {
      if (step.inTurn) turn.seen.add(step.sameAs ?? step.ref!);
    }
  }
}

/** A Parallel tool may not dispatch writes: they would overlap, and run again on a retry. */
function writeInsideRead({ name }: Call): Refusal {
  const cause = new ToolDefinitionError(
    `"${name}" is Parallel, and so read-only, but dispatches a write. Make it Sequential.`,
  );
  return new Refusal('internal_error', 'The call did not run: a read cannot make a write.', {
    cause,
  });
}

function transactionAround({ batch: { parent } }: Call): Call | undefined {
  return parent && (parent.isTransactional ? parent : transactionAround(parent));
}

/** Refuses a recorded call inside a transactional one: its record would outlast a rollback. */
function recordInsideTransaction(inner: Call, outer: Call): Refusal {
  const cause = new ToolDefinitionError(
    `"${outer.name}" is transactional, and dispatches "${inner.name}", which has transactional, ` +
      'once or reconcile. Call its method directly.',
  );
  const message = "The call did not run: it cannot be part of another call's transaction.";
  return new Refusal('internal_error', message, { cause });
}
