// Finds the records of a batch that has a key, and refuses an attempt that does not fit them.
import { JournalError, type Refusal } from '../core/errors';
import { quote } from '../runtime/messages';
import type { Batch } from './batch';
import type { Call } from './call';
import { KeyedBatch } from './journal/keyed-batch';
import { Turn } from './journal/names';
import type { CallRecord } from './journal/record';
import { mayPause } from './pauses/admit';
import { ABORTED, unknownOutcome, unusableRepeat } from './refusals';
import { recall } from './turn';

/**
 * The records under a batch's key, or nothing if it gets none. `problem` is why its reply cannot be
 * trusted, if there is a reason. Throws `Trouble` if this attempt cannot tell what another has run.
 */
export async function openRecords(
  batch: Batch,
  calls: readonly Call[],
  problem: Refusal | undefined,
): Promise<KeyedBatch | undefined> {
  const { resumed, mode, options } = batch;
  const { decisions } = options;
  const onlyReads = !calls.some(({ isWrite }) => isWrite);
  // First, since the batch's header holds what its request has seen. `settle` recalls only if it must.
  if (!onlyReads && mode !== 'settle') await recall(batch);
  const records = recordsUnder(batch.idempotencyKey!, batch, calls);
  if (problem) {
    if (await records.exists()) throw problem === ABORTED ? ABORTED : unusableRepeat(problem);
    // An incomplete reply gets no record, so that the whole one can follow under the same key.
    return undefined;
  }
  if (calls.length === 0 && Object.keys(decisions ?? {}).length === 0) return undefined;
  // Asked now, so that a program that names no principal fails before anything has run.
  if (calls.some((call) => call.isWrite || mayPause(call))) void batch.principal;

  // A resume never starts the records: had they been dropped, its writes would all look new.
  if (decisions || resumed || batch.isInspecting || onlyReads) await records.load();
  // A leading write that need not pause stores the batch as it starts, which saves a round trip.
  else if (mode === 'settle' || !startsAtOnce(calls[0]!)) await records.start();

  if (decisions) checkDecisions(batch, calls, records);
  if (resumed) checkResume(resumed, records);
  return records;
}

/** The way to the records of `calls` under a key. This neither reads nor stores anything yet. */
export function recordsUnder(
  idempotencyKey: string,
  batch: Batch,
  calls: readonly Call[],
): KeyedBatch {
  const { turn, options, mode } = batch;
  return new KeyedBatch(
    {
      idempotencyKey,
      conversationId: options.conversationId,
      stopOnError: options.stopOnError || undefined,
      turn: turn && { id: turn.id, seen: mode === 'settle' ? undefined : [...turn.seen] },
      unansweredTurns: options.unansweredTurns?.length ? options.unansweredTurns : undefined,
      principal: () => batch.principal,
      calls: () => (batch.resumed ? undefined : calls.map(({ sent }) => sent)),
      drafts: () => calls.map(draftOf),
    },
    batch.store,
  );
}

/** The turn in which a batch goes on. A repeat takes over the writes that the first request had seen. */
export function turnOf(records: KeyedBatch, batch: Batch): Turn | undefined {
  const { turn: given, mode, idempotencyKey } = batch;
  const stored = records.first?.batch!.turn;
  if (!stored || records.isNew) return given;
  // A `settle` that has stored the batch may only have guessed its turn.
  const knowsBetter = !stored.seen && mode !== 'settle';
  const turn = given && (given.id === stored.id || knowsBetter) ? given : new Turn(stored.id);
  // This batch's writes are noted in another turn, so the request's own must still read its key.
  if (turn !== given) given?.keys.delete(idempotencyKey!);
  for (const ref of stored.seen ?? []) turn.seen.add(ref);
  for (const { inTurn, sameAs, ref } of records.all()) if (inTurn) turn.seen.add(sameAs ?? ref!);
  return turn;
}

/** A call's first record. If the journal may have forgotten an earlier one, a write starts as `unknown`. */
function draftOf(call: Call): CallRecord {
  const draft = call.draft();
  if (!call.batch.mayBeForgotten || !call.isWrite || call.sent.error) return draft;
  const result = unknownOutcome(call, 'There is no record of this call.');
  return { ...draft, status: 'unknown', wasNotFound: true, problem: undefined, result };
}

const startsAtOnce = ({ tool, isWrite, batch }: Call) =>
  isWrite &&
  tool !== undefined &&
  tool.approval !== true &&
  !tool.ask &&
  !tool.external &&
  !batch.turn &&
  !batch.options.redelivery;

function checkDecisions(batch: Batch, calls: readonly Call[], records: KeyedBatch): void {
  const stored = records.all();
  const hasPaused = stored.some((record) => record.shown ?? record.sameAs ?? record.closedBy);
  // `inspect` and `settle` release nothing, so any record will do for them.
  if (batch.mode === 'run' ? !hasPaused : !records.first) {
    throw new JournalError(
      'not_found',
      `The journal has no paused batch under idempotencyKey ${quote(batch.idempotencyKey!, 100)}, so ` +
        'nothing was run. Its record is no longer kept, or it has another conversationId, or it was ' +
        'paused in a process with another journal. A first attempt takes no decisions. To answer ' +
        'calls that cannot be resumed, use settle().',
    );
  }
  const ids = new Set([...calls, ...stored].map(({ id }) => id));
  // The steps of a call that continues an earlier request's are recorded with that one.
  const isStepElsewhere = (id: string) =>
    stored.some((record) => record.sameAs && id.startsWith(`${record.id}/`));
  const decided = Object.keys(batch.options.decisions!);
  const stray = decided.find((id) => !ids.has(id) && !isStepElsewhere(id));
  if (stray === undefined) return;
  throw new JournalError('not_found', `decisions names ${quote(stray)}, which is no result's id.`);
}

function checkResume({ lacksArguments }: NonNullable<Batch['resumed']>, records: KeyedBatch): void {
  if (!records.first) throw new JournalError('not_found', 'The batch is no longer kept.');
  if (!lacksArguments) return;
  throw new JournalError(
    'secret_arguments',
    'A call of this batch is still open, and its arguments are secret or unreadable, so they are ' +
      'not stored. Use dispatch(), with the calls in hand.',
  );
}
