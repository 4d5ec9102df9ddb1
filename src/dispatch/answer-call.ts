// The one path of every call: from `dispatch`, `resume`, `inspect` and `settle`, a step, or a worker.
import { JournalError, Refusal } from '../core/errors';
import type { CallResult } from '../core/tool-result';
import { type Call, prepare } from './call';
import { earlierResult } from './earlier';
import { detailsOf } from './handover';
import { RecordChanged } from './journal/batch-records';
import { KeyedBatch } from './journal/keyed-batch';
import { admit, decidedNow, holdAsSent, mayPause } from './pauses/admit';
import { denialOf } from './pauses/decision';
import { joinUndelivered, noteDelivery } from './redelivery';
import {
  ABORTED,
  Closing,
  denied,
  JOURNAL_FULL,
  JOURNAL_UNREACHABLE,
  refused,
  SETTLED,
  SETTLED_PAUSE,
  Trouble,
} from './refusals';
import { resultOfRefusal } from './result-of';
import { run } from './run';
import { isOpen, isPaused } from './status';

const DEPARTED = new Refusal(
  'aborted',
  'The call was not started: this attempt has taken another course than the one that is recorded.',
);

/**
 * Gives a call's result. Wherever another attempt changes the call's record first, it starts over
 * from what the record then says. It rejects only with a `JournalError` that is the program's fault.
 */
export async function answerCall(call: Call, onAdmitted?: () => void): Promise<CallResult> {
  for (;;) {
    try {
      let result: CallResult;
      try {
        result = await advance(call, onAdmitted);
      } catch (error) {
        if (error instanceof RecordChanged || error instanceof JournalError) throw error;
        result = await refuse(call, error);
      }
      if (call.batch.options.redelivery) await noteDelivery(call, result);
      return result;
    } catch (error) {
      if (error instanceof RecordChanged) continue;
      if (error instanceof JournalError && error.code !== 'not_found') throw error;
      return unrecorded(call, error);
    } finally {
      call.uncount?.();
      call.uncount = undefined;
    }
  }
}

/** Takes a call from its record as far as it can go. Throws whatever keeps it from running. */
async function advance(call: Call, onAdmitted: (() => void) | undefined): Promise<CallResult> {
  const { batch, id, name } = call;
  if (batch.options.redelivery) await joinUndelivered(call);
  const earlier = call.records && (await earlierResult(call));
  if (call.departs) return refused(call, DEPARTED);
  if (earlier) return earlier;

  assertMayStart(call);
  if (batch.order.isPaused && (call.isStep || !mayPause(call))) return waitingBehind(call);

  // After an edit a handed-over call has the new arguments, but its pauses began with the model's.
  const { modelArguments = call.sent.arguments } = detailsOf(batch.options.handover);
  const admitted = await admit(await prepare(call, modelArguments));
  if ('status' in admitted) return admitted;
  if (batch.order.isPaused) return waitingBehind(call);
  if (batch.isInspecting) return { id, name, text: '', status: 'ok', value: undefined, ran: false };

  // Let the batch's next call start, unless this read has paused: then it holds that up as a write does.
  if (call.isStep || !call.record) onAdmitted?.();
  return await run(admitted);
}

/** Throws the reason why an open call may not go on, if there is one. */
function assertMayStart(call: Call): void {
  const { batch, record } = call;
  // A call that its format could not read keeps that reason, unless "not run" may be untrue.
  if (call.sent.error && !batch.order.isInDoubt) throw call.problem;
  if (record?.problem) throw new Closing(record.problem.code, record.problem.message);
  // `settle` does not close a call whose client has sent the result: giving that runs nothing.
  const hasClientsResult = record?.shown?.external && record.status !== 'pending';
  if (batch.mode === 'settle' && call.records && !hasClientsResult) {
    const denial = denialOf(call.decision);
    const isUndecided = record?.status !== 'decided' && !record?.shown?.external;
    if (denial !== undefined && isUndecided) throw denied(denial, decidedNow(batch.principal));
    throw record && isPaused(record.status) ? SETTLED_PAUSE : SETTLED;
  }
  const stop = batch.mode === 'settle' && hasClientsResult ? undefined : batch.order.before(call);
  if (stop) throw stop;
  if (!call.tool) throw call.problem;
}

/** The result of a call that `error` kept from running. Unless it is retryable, it is recorded first. */
async function refuse(call: Call, error: unknown): Promise<CallResult> {
  const { batch, records } = call;
  // Abort the call's signal too, since a hook that is still at work may be listening to it.
  if (batch.interrupter.aborted && call.tool) call.context.abort(batch.interrupter.reason);
  // Start over if the batch was read again meanwhile, and another attempt has taken the call.
  if (error instanceof Trouble && call.record && !isOpen(call.record.status))
    throw new RecordChanged();
  // Behind a pause nothing is refused for good: the calls before it may yet make it valid.
  if (batch.order.isPaused && !(error instanceof Trouble)) return waitingBehind(call);
  if (records instanceof KeyedBatch && !records.isKnown && call.isRecorded) {
    await records.load();
    if (call.record) throw new RecordChanged();
  }

  const result = resultOfRefusal(call, error);
  if (batch.isInspecting)
    return (await holdAsSent(call, result)) ?? (records ? { ...result, retryable: true } : result);
  const isInDoubt = batch.order.isInDoubt && call.isWrite;
  // A reply that is cut off or too long gets no record, and settling it again would change nothing.
  if (batch.mode === 'settle' && !records && isAboutReply(result)) {
    const { retryable: _retryable, ...final } = isInDoubt ? inDoubt(result) : result;
    return final;
  }
  if (isInDoubt) return inDoubt(result);
  if (!records) return batch.idempotencyKey === undefined ? result : { ...result, retryable: true };
  if (!call.isRecorded) return result;

  let record = call.recordOrDraft();
  if (!result.retryable) {
    const noted = error instanceof Closing ? error.noted : {};
    const { code, message } = (result as Extract<CallResult, { status: 'error' }>).error;
    record = await records.close(record, new Closing(code, message, noted));
    return addressedTo(call, record.result!);
  }
  if (record.status === 'waiting' && !record.isRetryable) {
    record = await records.change(record, { isRetryable: true });
  }
  return records.inTheLightOf(record, result);
}

const isAboutReply = (result: CallResult) =>
  result.status === 'error' && ['truncated_call', 'limit_exceeded'].includes(result.error.code);

/** The result of a call whose record cannot be reached. Another attempt may have run it. */
function unrecorded(call: Call, error: unknown): CallResult {
  if (!(error instanceof Trouble)) call.report(error);
  const refusal = error instanceof Trouble ? error : JOURNAL_UNREACHABLE;
  const result: CallResult = { ...refused(call, refusal), retryable: true };
  const { records } = call;
  const hasOnlyThisAttempt = call.batch.idempotencyKey === undefined;
  const isKnownOpen =
    records instanceof KeyedBatch && records.isKnown && records.isNew && !call.batch.turn;
  return refusal === JOURNAL_FULL || hasOnlyThisAttempt || isKnownOpen || !call.isWrite
    ? result
    : inDoubt(result);
}

/** A refusal that claims less, for a write that another attempt may have run. */
function inDoubt(result: CallResult): CallResult {
  const doubted = { ...result, ran: 'unknown', retryable: true } as const;
  if (result.status !== 'error' || result.error.code !== ABORTED.code) return doubted;
  const message =
    'This attempt was cancelled before it started the call. Another attempt may have run it.';
  return { ...doubted, ...refused(result, { code: 'aborted', message }), ran: 'unknown' };
}

/** A recorded result under this call's id, which is a new one if it continues an earlier request's. */
const addressedTo = ({ id, name }: Call, result: CallResult): CallResult => ({
  ...result,
  id,
  name,
});

/** The result of a call that only waits for an earlier one. */
function waitingBehind({ id, name }: Call): CallResult {
  const text = 'Waiting for an earlier call to be approved.';
  return { id, name, text, status: 'pending', ran: false };
}
