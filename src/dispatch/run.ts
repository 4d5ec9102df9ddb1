import { JournalError, Refusal } from '../core/errors';
import type { CallResult } from '../core/tool-result';
import type { Call, Prepared } from './call';
import { recover, yieldTo } from './earlier';
import { Execution } from './execution';
import { detailsOf } from './handover';
import { RecordChanged, untilUnchanged } from './journal/batch-records';
import { KeyedBatch } from './journal/keyed-batch';
import { type Holder, onceName, takeName } from './journal/names';
import { overtake } from './journal/overtake';
import type { RecordBody } from './journal/record';
import { checkOtherTurns } from './other-turns';
import { confirmApproval, withEditNote } from './pauses/approval';
import { ABORTED, DRAINING, refused, TOOL_HAS_ENDED, Trouble } from './refusals';
import type { HeldLocks } from './schedule/held-locks';
import { atMost } from './schedule/interrupter';

/** The answer does not wait longer for a store that is slow to free a lock. */
const RELEASE_WAIT_MS = 1_000;
/** A lock that is not granted within this is probably held. */
const PATIENCE_MS = 200;

const NOT_STARTED = { status: 'waiting', isRetryable: true } as const;

/**
 * Takes an admitted call's locks, checks that it is still what was approved, makes its record
 * `running`, executes it and records its result. Throws only before the execution.
 */
export async function run(prepared: Prepared): Promise<CallResult> {
  const { call, tool, settled } = prepared;
  const { place, batch } = call;
  const hasLocks =
    tool.lock ?? batch.options.handover ?? (call.isWrite && place.batch.conversationKey);
  const locks = hasLocks ? place.openLocks((error) => call.report(error)) : undefined;
  let uncount: (() => void) | undefined;
  try {
    // A client has run its call already, so there is nothing left to guard.
    if (!settled?.external) {
      if (locks) await takeLocks(prepared, locks);
      if (settled) await confirmApproval(prepared);
    }
    if (call.isWrite) uncount = countWrite(call);
    const needsJournal = call.isRecorded || call.settings.leftRetryable.size > 0;
    const instead = needsJournal && (await start(prepared));
    return instead || (await execute(prepared));
  } finally {
    // `drain` must also wait until it is stored whether the answer was delivered.
    if (uncount && batch.options.redelivery) call.uncount = call.settings.running.count();
    // A write counts until its locks are free, so that a store may be closed after `drain`.
    if (call.ended) void call.ended.then(() => locks?.release()).then(uncount);
    else if (!locks?.keys.length) uncount?.();
    else await atMost(RELEASE_WAIT_MS, locks.release().then(uncount), () => {});
  }
}

/** Counts a write for `drain`, or refuses it. A running write's own calls go on, or it would be half made. */
function countWrite({ settings: { running }, batch }: Call): () => void {
  if (running.isDraining && !batch.parent && batch.mode === 'run') throw DRAINING;
  return running.count();
}

async function takeLocks({ call, tool, args }: Prepared, locks: HeldLocks): Promise<void> {
  const { batch, context } = call;
  const { handover } = batch.options;
  if (handover) {
    locks.assume(detailsOf(handover).locks ?? []);
    // Take the tool's keys here only if the sender holds none: its declaration may be older.
    if (locks.keys.some((key) => key.startsWith('tool:'))) return;
  }

  const named = tool.lock ? await call.check('Naming the locks', tool.lock(args, context)) : [];
  const conversation = call.isWrite && !handover && call.place.batch.conversationKey;
  const keys = named.map((key) => `tool:${key}`).concat(conversation || []);

  const message = 'Another call is still at work on the same thing. This call did not run.';
  const busy = () => new Refusal('timeout', message, { retryable: true });
  const wait = async <T>(granted: Promise<T>, ms: number): Promise<T> => {
    const waiting = batch.interrupter.waitAtMost(granted, ms, busy);
    await storeIfKeptWaiting(call, waiting);
    return waiting;
  };
  const onLost = () => {
    const lost = 'A lock of the call was lost, so another call may overlap it.';
    call.report(new Error(lost));
    context.abort(new DOMException(lost, 'AbortError'));
  };
  try {
    await locks.take(keys, call.timeoutMs, wait, onLost);
  } catch (cause) {
    if (cause instanceof Refusal || cause instanceof RecordChanged || cause instanceof JournalError)
      throw cause;
    throw new Trouble(
      'internal_error',
      'The call did not run, because its locks cannot be reached.',
      { cause },
    );
  }
}

/**
 * Stores the batch if its first write has to wait for a lock. The holder may be an earlier attempt at
 * the same batch, which only the journal can tell.
 */
async function storeIfKeptWaiting({ records }: Call, waiting: Promise<unknown>): Promise<void> {
  if (!(records instanceof KeyedBatch) || records.isKnown) return;
  const isOver = waiting.then(
    () => true,
    () => true,
  );
  if (await atMost(PATIENCE_MS, isOver, () => false)) return;
  await records.start();
  if (!records.isNew) throw new RecordChanged();
}

/** Makes the call's record `running`. Gives a result if another call has its `once` key. */
async function start({ call, tool, args }: Prepared): Promise<CallResult | undefined> {
  const { records, batch } = call;
  if (batch.interrupter.aborted) throw ABORTED;
  if (!records || !call.isRecorded) return void (await overtakeEarlier(call));

  const once = tool.once && (await call.check('Naming the call', tool.once(args, call.context)));
  let record = call.recordOrDraft();
  // A tool that is `pending` at a step goes through `decided`, since that step is about to be decided.
  if (record.status === 'pending' && records.hasSteps(record)) {
    record = await records.change(record, { status: 'decided' });
  }
  const run = await call.settings.running.start(records, record, {
    transactional: tool.transactional || undefined,
    isOnce: once ? true : undefined,
    startedBy: call.alias?.ref,
  });
  let holder;
  try {
    holder = once ? await takeOnce(call, once) : undefined;
    // A client has run its call already, so it is too late to refuse that.
    if (record.inTurn && !record.shown?.external)
      holder ??= await checkOtherTurns(call, { isStarting: true });
    if (!holder) await overtakeEarlier(call);
  } catch (error) {
    await run.end(NOT_STARTED);
    throw error;
  }
  if (!holder) return void (call.run = run);
  if (!(await run.end({ status: 'waiting' }))) throw new RecordChanged();
  return yieldTo(call, holder);
}

/** Takes a `once` key for a running call, or gives the call that has it. */
async function takeOnce(call: Call, once: string): Promise<Holder | undefined> {
  const [records, record] = [call.records!, call.record!];
  const { holder, key } = await takeName(onceName(once), record.ref!, records.store, {
    key: record.key,
  });
  if (key !== undefined && key !== record.key) await records.change(record, { key });
  return holder;
}

async function overtakeEarlier({ batch, isWrite, record, alias, settings }: Call): Promise<void> {
  const { records, parent, options } = batch;
  const { conversationId } = options;
  if (!isWrite || parent || options.handover || conversationId === undefined) return;
  if (records ? !records.othersWait : !settings.leftRetryable.has(conversationId)) return;
  await overtake(conversationId, batch.store, records?.first, record?.ref);
  // A call that continues an earlier one has spared the calls behind that, which still wait.
  if (records) records.othersWait = alias !== undefined;
  else settings.leftRetryable.delete(conversationId);
}

/** Enters the tool and records the outcome, now or, if the write is given up on, when it ends. */
async function execute(prepared: Prepared): Promise<CallResult> {
  const { call } = prepared;
  const { place, run } = call;
  const execution = new Execution(prepared);
  const answered = await execution.run();
  const isPlain = !run && !call.steps && !prepared.settled;
  const result = isPlain ? answered : await conclude(prepared, answered);

  if (execution.ended || place.hasAbandonedWrite) {
    const mayBeRunning = call.isWrite && (answered.ran === 'unknown' || place.hasAbandonedWrite);
    const ended = place.whollyEnded(execution.ended).then(() => execution.ended ?? answered);
    if (mayBeRunning) return abandon(prepared, execution, result, ended);
    // Only middleware, or a read, is still at work. The locks wait for that, and the record does not.
    call.ended = ended.then(() => result);
  }
  if (!run) return result;

  const changes = changesFor(call, result, execution);
  const isRecorded = await run.end(changes);
  if (changes.status === 'unknown' && (isRecorded || call.isTransactional))
    return afterUnknown(call, result);
  // This attempt was rolled back, because another has voided its receipt and run the call.
  if (call.isTransactional && result.ran === false && call.record?.status === 'done')
    return afterUnknown(call, result);
  // "It did not run" is final only once it is recorded.
  return isRecorded || result.ran !== false || result.status !== 'error'
    ? result
    : { ...result, retryable: true };
}

/** What the model must know beside a result: an edit, a step that paused, or the writes of steps. */
async function conclude(prepared: Prepared, answered: CallResult): Promise<CallResult> {
  const { call } = prepared;
  const { records, record } = call;
  if (answered.ran === false) {
    await closeStepsIfOver(call, answered);
    const known = record
      ? await records!.inTheLightOf(record, answered).catch(() => answered)
      : answered;
    // A client's call has run, whatever middleware makes of its result.
    return prepared.settled?.external && !known.retryable ? { ...known, ran: true } : known;
  }
  const steps = record && records!.hasSteps(record) ? call.batch.stepsOf(call) : call.steps;
  const result = steps ? await steps.conclude(answered) : answered;
  await closeStepsIfOver(call, result);
  // After a handover, the dispatcher that took the edit tells the model of it.
  return call.batch.options.handover ? result : withEditNote(result, prepared);
}

/** A tool that has ended leaves no step waiting. If the journal fails here, such a step expires. */
async function closeStepsIfOver(
  { records, record, place }: Call,
  result: CallResult,
): Promise<void> {
  const mayGoOn = result.status === 'pending' || result.retryable || place.isOver;
  if (!record || mayGoOn) return;
  await untilUnchanged(() => records!.closeStepsOf(record, TOOL_HAS_ENDED)).catch(() => {});
}

/**
 * JavaScript cannot stop a running function. So a write that is given up on keeps its locks and its
 * heartbeat, and its true result is recorded when it ends.
 */
async function abandon(
  prepared: Prepared,
  execution: Execution,
  result: CallResult,
  ended: Promise<CallResult>,
): Promise<CallResult> {
  const { call } = prepared;
  const { run } = call;
  const unknown = () =>
    run?.note({ status: 'unknown', result: call.storable({ ...result, ran: 'unknown' }) });
  // After an abort the write has the rest of its time, in which a repeat waits for it.
  const { msLeft } = execution;
  const isInTime = call.batch.interrupter.aborted && msLeft > 0;
  const timer =
    isInTime && run && msLeft < Infinity
      ? setTimeout(() => void unknown(), msLeft).unref()
      : undefined;
  const noted = isInTime ? undefined : unknown();

  call.ended = ended.then(async (answered) => {
    clearTimeout(timer);
    await noted;
    const late = await conclude(prepared, answered);
    await run?.end(changesFor(call, late, execution));
    return late;
  });
  await noted;
  return !isInTime && call.record?.transactional ? afterUnknown(call, result) : result;
}

/** How a call's record changes when the call ends with this result. */
function changesFor(
  call: Call,
  result: CallResult,
  { hasSucceeded, hasLeftTransaction }: Execution,
): Partial<RecordBody> {
  const isAtStep = call.steps?.hasPausedStep;
  if (result.status === 'pending' || (result.retryable && isAtStep)) return { status: 'pending' };
  if (result.retryable) return NOT_STARTED;
  // A tool with steps is never `unknown`: their records say what it has done.
  const isLost = result.ran === 'unknown' && call.isWrite && !call.steps;
  return {
    status: isLost ? 'unknown' : result.ran === false ? 'not_run' : 'done',
    result: call.storable(result),
    hasSucceeded: (hasSucceeded && !isLost) || undefined,
    ...(hasLeftTransaction && { transactional: undefined }),
  };
}

/** Asks the receipt, or `reconcile`, about a write that this attempt has just lost. */
async function afterUnknown(call: Call, lost: CallResult): Promise<CallResult> {
  try {
    await call.records!.catchUp();
    await untilUnchanged(async () => {
      if (call.record?.status === 'unknown' && !call.ended) await recover(call, call.record);
    });
  } catch (error) {
    if (!(error instanceof Trouble)) call.report(error);
  }
  const { status, result } = call.record ?? {};
  // Another attempt may have voided the receipt first, and then closed the call or started it anew.
  const isTakenOver = call.isTransactional && call.record?.run !== call.run?.id;
  if (status === 'done' || (status === 'not_run' && call.isTransactional))
    return { ...result!, id: call.id, name: call.name };
  const hadNoEffect = status === 'waiting' || (status === 'running' && isTakenOver);
  if (!hadNoEffect || lost.status !== 'error') return lost;
  const message = 'The call was interrupted, and has had no effect. It did not run.';
  return { ...refused(call, { code: lost.error.code, message }), retryable: true };
}
