// A retried request has new call ids and a new key. So under `forTurn` a write is also known by its
// name in its turn: its user, conversation, tool and arguments, and its number among equal writes.
import { Refusal } from '../core/errors';
import { argumentsText, decodeArguments } from '../json/arguments';
import { plainestForm } from '../schema/read/convert-by-schema';
import type { Batch } from './batch';
import type { Call } from './call';
import { BatchRecords } from './journal/batch-records';
import { batchUnder } from './journal/keyed-batch';
import { keepsItsName, lookUpName, takeName, type Turn, turnName } from './journal/names';
import { type CallRecord, digestOf } from './journal/record';
import { BEHIND_TURN_END, TURN_IS_OVER } from './refusals';
import { hasStarted, isOpen } from './status';

type InTurn = NonNullable<CallRecord['inTurn']>;

/** Longer arguments are compared as they were sent: a converted copy of them may not fit the heap. */
const LONGEST_CONVERTED = 100_000;

/**
 * Gives a write its name in its turn. If an earlier request's call has that name, this one continues
 * that record. False if that record has been dropped.
 */
export async function joinTurn(call: Call): Promise<boolean> {
  const { batch, tool, isWrite, record } = call;
  // A step behind a pause is not made yet, so there is nothing to name.
  const isMade = !call.departs && !(call.isStep && batch.order.isPaused);
  if (batch.turn && tool && isWrite && isMade && (!record || isOwnAndOpen(record))) {
    const inTurn = record?.inTurn ?? (await nameFor(call)).name;
    // The steps of a script that replaces another are in place of those that were never made.
    const replaces = call.isStep ? batch.parent!.record?.replaces : undefined;
    if (!record?.inTurn)
      await call.records!.change(call.recordOrDraft(), { inTurn, kind: kindOf(call), replaces });
    const { isClosed } = await takeTurnName(call, inTurn);
    if (isClosed) batch.turn.isOver = true;
    if (batch.turn.isOver && !call.record!.sameAs) throw isClosed ? TURN_IS_OVER : BEHIND_TURN_END;
  }
  return continueAs(call, call.record?.sameAs);
}

/** Takes a name for a call's record. If another call has it, the record leads to that one instead. */
export async function takeTurnName(call: Call, inTurn: InTurn): Promise<{ isClosed?: boolean }> {
  const records = call.records!;
  let own = call.record!;
  const beforeTakeOver = async ({ ref, closedBy, replaces, sequence }: CallRecord) => {
    const since = Math.min(replaces?.since ?? sequence!, own.replaces?.since ?? Infinity);
    const invitedRepeat = closedBy === 'settle' || closedBy === 'expiry';
    const wasUnheard = invitedRepeat ? !call.batch.turn?.seen.has(ref!) : replaces?.isUnheard;
    const isUnheard = own.replaces?.isUnheard ?? wasUnheard;
    own = await records.change(own, { replaces: { since, ...(isUnheard && { isUnheard }) } });
  };
  const name = turnName(inTurn);
  const { holder, isClosed } = await takeName(name, own.ref!, records.store, { beforeTakeOver });
  if (!holder) return { isClosed };
  const { ref: sameAs, status } = holder[1];
  const isDoubtful = status === 'done' && call.batch.turn?.doubtful.has(sameAs!);
  const mayBeFurther = (isDoubtful && !call.isStep) || undefined;
  await records.change(own, { inTurn, sameAs, mayBeFurther });
  return {};
}

/** Makes the record `ref` the call's, if there is such a `ref`. False if that has been dropped. */
export async function continueAs(call: Call, ref: string | undefined): Promise<boolean> {
  if (ref === undefined) return true;
  const alias = call.alias ?? call.record;
  const [records, earlier] = await BatchRecords.find(ref, call.records!.store);
  if (earlier) Object.assign(call, { alias, records, path: earlier.path });
  return earlier !== undefined;
}

export const isOwnAndOpen = ({ sameAs, status }: CallRecord) => !sameAs && isOpen(status);

/** Lets a batch's turn see the writes that its history holds. Each key is read once in a request. */
export async function recall({ turn, options, idempotencyKey: own, store }: Batch): Promise<void> {
  const { turnKeys = [], doubtfulKeys = [], conversationId } = options;
  turn?.keys.add(own!);
  for (const keys of turn ? [turnKeys, doubtfulKeys] : []) {
    for (const idempotencyKey of keys) {
      if (turn!.keys.has(idempotencyKey)) continue;
      const batch = new BatchRecords(batchUnder({ idempotencyKey, conversationId }), store);
      await recallBatch(batch, turn!, keys === doubtfulKeys);
      turn!.keys.add(idempotencyKey);
    }
  }
}

async function recallBatch(batch: BatchRecords, turn: Turn, isDoubtful: boolean): Promise<void> {
  await batch.load();
  const stored = batch.first?.batch!.turn;
  const isOfOtherTurn = stored !== undefined && stored.id !== turn.id;
  const known = isDoubtful && !isOfOtherTurn ? turn.doubtful : turn.seen;
  for (const ref of stored?.seen ?? []) known.add(ref);
  for (const own of batch.calls()) {
    const [records, call] = own.sameAs
      ? await BatchRecords.find(own.sameAs, batch.store)
      : [batch, own];
    // The history shows an error. If that was retryable, it lacks what a later attempt has done.
    const hasRunSince = call?.result?.status === 'ok' || (call?.startedBy ?? own.ref) !== own.ref;
    if (isDoubtful && isOfOtherTurn && hasRunSince) continue;
    for (const write of call ? [call, ...records.within(call)] : []) {
      // A call that has freed its name can only be sent again as a new one.
      if (write.isWrite) (keepsItsName(write) ? known : turn.seen).add(write.sameAs ?? write.ref!);
    }
  }
}

interface ChosenName {
  readonly name: InTurn;
  /** No call has it. */
  readonly isFree: boolean;
  /** An equal write before it in its request has started. */
  readonly followsWrite: boolean;
}

/** For each batch, the names that this attempt has chosen, by path. */
const chosenNames = new WeakMap<BatchRecords, Map<string, ChosenName>>();

/**
 * The name of the turn's first equal write that this request has not seen, so that the call continues
 * that. If there is none, the first free name. Equal calls of one batch are always different writes.
 */
export async function nameFor(
  call: Call,
  mayHaveSeen: (write: CallRecord) => boolean = () => false,
): Promise<ChosenName> {
  const { batch } = call;
  const [turn, records] = [batch.turn!, call.records!];
  const equals = kindOf(call, turn.id);
  if (!chosenNames.has(records)) chosenNames.set(records, new Map());
  const inBatch = chosenNames.get(records)!;
  inBatch.delete(call.path);
  const before = [...inBatch.values()].findLast(({ name }) => name[0] === equals);
  const finished = () => turn.finished.get(equals) ?? 0;

  let free: number | undefined;
  let number = Math.max(before?.name[1] ?? 0, finished());
  let followsWrite = finished() > 0 || before?.followsWrite === true;
  for (let isLast = false; !isLast;) {
    const name = turnName([equals, ++number]);
    const { revision, holder } = await lookUpName(name, records.store, undefined);
    const other = holder?.[1];
    if (!other) {
      free ??= number;
      // If the call before this one found nothing to continue, there is nothing further on.
      isLast = revision === 0 || before?.isFree === true;
    } else if (other.isRetryable || !((await hasSeen(batch, other)) || mayHaveSeen(other))) {
      free = undefined;
      isLast = true;
    } else {
      followsWrite ||= hasStarted(other.status);
      if (other.status === 'done' && number === finished() + 1) turn.finished.set(equals, number);
    }
  }
  const chosen: ChosenName = { name: [equals, free ?? number], isFree: !!free, followsWrite };
  inBatch.set(call.path, chosen);
  return chosen;
}

/** Whether the batch's request has had the result of a write. */
export async function hasSeen(batch: Batch, { ref }: CallRecord): Promise<boolean> {
  if (!batch.turn?.seen.has(ref!)) await recall(batch);
  return batch.turn?.seen.has(ref!) === true;
}

/** A digest of what equal writes have in common: in one turn, or in any. */
export function kindOf(call: Call, turnId?: string): string {
  const { principal, options } = call.batch;
  const parts = [turnId, principal, options.conversationId, call.name, comparable(call)];
  return digestOf(parts).slice(0, 32);
}

/** A call's arguments, in a form that is equal whenever they mean the same. */
export function comparable(call: Call): unknown {
  const raw = call.sent.arguments;
  const { limits } = call.settings;
  try {
    const decoded = decodeArguments(raw, limits);
    if (argumentsText(decoded).length > LONGEST_CONVERTED) return decoded;
    return plainestForm(decoded, call.tool!.info.parameters, limits);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return typeof raw === 'string' ? raw : null;
  }
}
