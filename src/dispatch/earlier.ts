// What other attempts have done about a call: under its key, in its turn, or under its `once` key.
import { Refusal } from '../core/errors';
import type { CallResult } from '../core/tool-result';
import { Call, prepareAgain, type Prepared } from './call';
import { withdraw } from './handover';
import { type BatchRecords, isAtWork, RecordChanged } from './journal/batch-records';
import type { Holder } from './journal/names';
import type { CallRecord } from './journal/record';
import { editedArguments, withEditNote } from './pauses/approval';
import { authorize } from './pauses/authorize';
import {
  BEHIND_RETRYABLE,
  Closing,
  NO_REPORT,
  notingEarlierStart,
  refused,
  Trouble,
  unknownOutcome,
  withNote,
} from './refusals';
import { reconciled, resultOfRefusal, resultOfValue } from './result-of';
import { settleInTurn } from './settle-in-turn';
import { hasEnded, isOpen } from './status';
import { joinTurn } from './turn';

const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 200;

const EARLIER_NOTE =
  '[This call did not run again. An equal call was made earlier, and this is its result.]';

/**
 * A second success would let the model count one write twice. The frameworks' adapters look for
 * "Repeat it only if" in stored histories, so those words must stay.
 */
const MAY_BE_FURTHER =
  'This call did not run, because an equal one has run for the same message. Repeat it only if one ' +
  'more is wanted. The result of that one, which you may have had already, was:';

const ONCE_NOTE =
  '[This call did not run, because this is done only once. A call for it was made earlier, perhaps ' +
  'with other arguments, and this is its result.]';

/** The result that the journal has for a call, waiting for it if need be. Nothing if it is open. */
export async function earlierResult(call: Call): Promise<CallResult | undefined> {
  try {
    const join = call.batch.mode === 'settle' ? settleInTurn : joinTurn;
    if (!call.alias && !(await join(call)))
      return unknownOutcome(call, 'Its record is no longer kept.');
    if (call.departs) return undefined;
    for (;;) {
      const { record, records } = call;
      if (!record || isOpen(record.status)) return void assertInOrder(call);
      if (record.status === 'running') await follow(call, records!, record);
      else if (hasEnded(record.status) || !(await recover(call, record)))
        return await replay(call, record);
    }
  } catch (error) {
    if (!(error instanceof Trouble) || isOpen(call.record?.status ?? 'waiting')) throw error;
    // This attempt must stop, but another has taken the call, which must not be said not to have run.
    call.isReplayed = true;
    return { ...unknownOutcome(call, NO_REPORT, error.code), retryable: true };
  }
}

/** A call that is continued from another request must still wait for those before it there. */
function assertInOrder({ alias, records, path, batch }: Call): void {
  if (!alias || batch.order.isPaused || batch.mode === 'settle') return;
  const before = records!.calls().filter((call) => Number(call.path) < Number.parseInt(path));
  if (before.some(({ status, sameAs }) => !sameAs && status !== 'waiting' && !hasEnded(status))) {
    throw BEHIND_RETRYABLE;
  }
}

/** Waits until a `running` record has changed, or its process has gone silent. */
async function follow({ batch }: Call, records: BatchRecords, record: CallRecord): Promise<void> {
  for (let ms = FIRST_POLL_MS; ; ms = Math.min(2 * ms, LONGEST_POLL_MS)) {
    let timer: NodeJS.Timeout | undefined;
    const elapsed = new Promise((resolve) => (timer = setTimeout(resolve, ms)));
    await batch.interrupter.wait(elapsed).finally(() => clearTimeout(timer));
    const entry = await records.store.ask((journal) => journal.get(record.ref!));
    if (entry?.revision !== record.revision || entry.isDue) return records.load();
  }
}

/** Tries to learn what became of an `unknown` call. Says whether its record has changed. */
export async function recover(call: Call, record: CallRecord): Promise<boolean> {
  const { tool, batch } = call;
  const records = call.records!;
  let hasStopped = !isAtWork(record);
  // A read, or a tool with steps, can simply be entered again: it has no effect of its own.
  if (!record.shown?.external && hasStopped && (!record.isWrite || records.hasSteps(record))) {
    await records.change(record, { status: 'waiting' });
    return true;
  }

  let prepared: Prepared, found;
  try {
    // Before `reconcile` is asked, or a worker could act between its answer and this one.
    hasStopped &&= await call.check('Withdrawing the call', withdraw(record, call.settings));
    if (!tool?.reconcile) return false;
    const { settled } = record;
    call.context.answer ??= settled?.question?.answer;
    prepared = { ...(await prepareAgain(call, editedArguments(call, settled?.approval))), settled };
    const asking = async () =>
      tool.reconcile!(await batch.serviceOf(call), prepared.args, call.context);
    found = await call.check('Asking what became of the call', asking());
  } catch (error) {
    if (!batch.interrupter.aborted) call.report(error);
    return false;
  }
  if (found === 'unknown' || (found === 'not_run' && !hasStopped)) return false;
  if (found === 'not_run') {
    await records.change(record, { status: 'waiting', isRetryable: true });
  } else {
    const result = reconciled(call, await resultOfValue(call, found.result));
    const hasSucceeded = !(found.result instanceof Error) || undefined;
    await records.change(record, {
      status: 'done',
      result: call.storable(withEditNote(result, prepared)),
      hasSucceeded,
    });
  }
  return true;
}

/** A recorded result, unless this view hides the tool or `authorize` refuses the call. */
async function replay(call: Call, record: CallRecord): Promise<CallResult> {
  const { id, name, tool, settings } = call;
  const result = { ...record.result!, id, name };
  call.isReplayed = true;
  // A refusal needs no permission to read. Any other result does, even one from middleware's cache.
  if (result.ran === false && result.status === 'error') return result;
  try {
    if (!tool) throw call.problem;
    if (tool.authorize || settings.authorize.length > 0) {
      await authorize(await prepareAgain(call, call.sent.arguments));
    }
  } catch (error) {
    const { retryable: _retryable, ...refusal } = resultOfRefusal(call, error);
    const withheld = result.ran === false ? refusal : notingEarlierStart(refusal, result.ran);
    // A withheld step stops its tool, which must not go on from another result than it first got.
    return call.isStep ? { ...withheld, retryable: true } : withheld;
  }
  const isOtherRequests = call.alias && !call.isStep && record.status === 'done';
  if (!isOtherRequests) return result;
  // A history may have several open calls that lead to one write.
  const first = call.batch.mode === 'settle' && settings.turn?.settledWith.get(record.ref!);
  const wasGiven = first && first !== call.ref;
  if (!call.alias!.mayBeFurther && !wasGiven) return withNote(result, EARLIER_NOTE);
  return refused(call, { code: 'denied', message: `${MAY_BE_FURTHER}\n${result.text}` });
}

/** Answers a call that another has come before, as with its `once` key. Throws `RecordChanged` to start over. */
export async function yieldTo(call: Call, [theirs, holder]: Holder): Promise<CallResult> {
  if (holder.status === 'running') {
    if (call.batch.isInside(holder.ref!)) {
      throw new Refusal('denied', 'The call did not run: the call that makes it has the same key.');
    }
    await follow(call, theirs, holder);
    throw new RecordChanged();
  }
  const isOwn = holder.principal === call.batch.principal && holder.name === call.name;
  if (holder.status === 'unknown') {
    if (isOwn && (await reconcileFor(call, [theirs, holder]))) throw new RecordChanged();
    throw new Closing(
      'denied',
      'The call did not run, because the same thing was started earlier, and may or may not have ' +
        'taken effect. It cannot be done again until that is known.',
    );
  }
  if (!isOwn)
    throw new Closing('denied', 'The call did not run, because this has been done already.');

  const { id, name } = call;
  const earlier = { ...holder.result!, id, name, ran: false };
  const result = call.isStep ? earlier : withNote(earlier, ONCE_NOTE);
  await call.records!.change(call.recordOrDraft(), {
    status: 'not_run',
    result,
    offered: undefined,
  });
  call.isReplayed = true;
  return result;
}

/**
 * Asks `reconcile` about the unknown call that holds this one's `once` key. Otherwise only a repeat
 * of its own batch would ask, and after a crash none may come. Says whether its record has changed.
 */
async function reconcileFor(call: Call, [records, record]: Holder): Promise<boolean> {
  if (!call.tool!.reconcile || record.isMasked || records.hasSteps(record)) return false;
  const { id, name, path } = record;
  const sent = { id, name, arguments: record.arguments };
  const batch = call.batch.inConversation(record.conversationId);
  const earlier = new Call({ sent, position: call.position, id, name }, batch, path);
  return recover(Object.assign(earlier, { records, place: call.place }), record);
}
