// A retried request has new call ids and a new key. So under `forTurn` a write is also known by its
// name in its turn: its user, conversation, tool and arguments, and its number among equal writes.
import { Refusal } from '../core/errors';
import { argumentsText, canonicalJson, decodeArguments } from '../json/arguments';
import { plainestForm } from '../schema/read/convert-by-schema';
import type { Call } from './call';
import { BatchRecords, listAll } from './journal/batch-records';
import { closeName, lookUpName, takeName, turnName } from './journal/names';
import { type CallRecord, digestOf, labelOf } from './journal/record';
import { SETTLED_BESIDE_EQUAL, TURN_IS_OVER } from './refusals';
import { isOpen } from './status';

type InTurn = NonNullable<CallRecord['inTurn']>;

/** Longer arguments are compared as they were sent: a converted copy of them may not fit the heap. */
const LONGEST_CONVERTED = 100_000;

/**
 * Gives a write its name in its turn. If an earlier request's call has that name, this one continues
 * that record. False if that record has been dropped.
 */
export async function joinTurn(call: Call): Promise<boolean> {
  const { batch, tool, isWrite } = call;
  if (batch.mode === 'settle') await settleName(call);
  else if (batch.turn && tool && isWrite && !call.departs) await takeTurnName(call);
  const sameAs = call.record?.sameAs;
  if (sameAs && !(await continueAs(call, sameAs))) return false;
  if (batch.mode === 'settle' && call.record?.isWrite) await settleBeyondName(call);
  return true;
}

/** Makes the record `ref` the call's. False if that has been dropped. */
async function continueAs(call: Call, ref: string): Promise<boolean> {
  const alias = call.alias ?? call.record;
  const [records, earlier] = await BatchRecords.find(ref, call.records!.store);
  if (earlier) Object.assign(call, { alias, records, path: earlier.path });
  return earlier !== undefined;
}

async function takeTurnName(call: Call): Promise<void> {
  const records = call.records!;
  let own = call.record;
  // A step behind a pause is not made yet, so there is nothing to name.
  if ((own && !isOwnAndOpen(own)) || (call.isStep && call.batch.order.isPaused)) return;
  const inTurn = own?.inTurn ?? (await nameFor(call));
  if (!own?.inTurn) own = await records.change(call.recordOrDraft(), { inTurn });
  const { holder, isClosed } = await takeName(turnName(inTurn), own.ref!, records.store);
  if (holder) await records.change(own, { sameAs: holder[1].ref });
  else if (isClosed) throw TURN_IS_OVER;
}

/** `settle` must not invite the model to repeat a write that its turn has made, or will make. */
async function settleName(call: Call): Promise<void> {
  const { batch, record: own } = call;
  const records = call.records!;
  // A view that lacks the tool cannot work a name out, but can use one that is recorded.
  if (!own?.isWrite || !(call.tool ?? own.inTurn)) return;
  const needsName = turnOfReply(call) !== undefined && isOwnAndOpen(own);
  const inTurn = own.inTurn ?? (needsName ? await nameFor(call) : undefined);
  if (inTurn && hasMovedOn(call)) await closeName(turnName(inTurn), records.store);
  if (!isOwnAndOpen(own)) return;

  const holder = inTurn && (await takeName(turnName(inTurn), own.ref!, records.store)).holder;
  if (holder) return void (await records.change(own, { inTurn, sameAs: holder[1].ref }));
  const isTurnKnown = own.inTurn !== undefined || batch.isTurnStated;
  if (!isTurnKnown && !own.shown && (await hasEqualInOtherTurn(call, inTurn?.[0])))
    throw SETTLED_BESIDE_EQUAL;
}

/** For `settle`: closes the names of a call's steps, and finds what its turn did in place of a closed call. */
async function settleBeyondName(call: Call): Promise<void> {
  const [records, record] = [call.records!, call.record!];
  for (const { inTurn, status } of hasMovedOn(call) ? records.within(record) : []) {
    if (inTurn && status !== 'done') await closeName(turnName(inTurn), records.store);
  }

  const wasLeftOpen = record.status === 'not_run' && record.closedBy && record.closedBy !== 'no';
  if (!wasLeftOpen || !call.tool || turnOfReply(call) === undefined) return;
  const inTurn = (call.alias ?? record).inTurn ?? (await nameFor(call));
  const other = (await lookUpName(turnName(inTurn), records.store, record.ref)).holder?.[1];
  if (other && hasStarted(other)) await continueAs(call, other.ref!);
}

const turnOfReply = ({ batch }: Call) => batch.records?.first?.batch!.turn?.id;

/** The user has sent a later message, so a late retry of the reply's turn must not make its writes. */
function hasMovedOn(call: Call): boolean {
  const current = call.settings.turn;
  return current !== undefined && current.id !== turnOfReply(call);
}

/** Whether another turn of the conversation has started an equal write, after the record `since`. */
async function hasEqualInOtherTurn(
  call: Call,
  equals?: string,
  since?: CallRecord,
): Promise<boolean> {
  const { principal, options } = call.batch;
  if (options.conversationId === undefined) return false;
  const query = {
    conversationId: labelOf(options.conversationId),
    principal: labelOf(principal),
    tool: labelOf(call.name),
    after: since?.sequence,
  };
  const sent = canonicalJson(comparable(call));
  for await (const other of listAll(query, call.records!.store)) {
    if (!hasStarted(other) || !other.inTurn || other.inTurn[0] === equals) continue;
    // Secrets are not stored, so a call with one may be equal.
    if (other.isMasked || canonicalJson(comparable(call, other.arguments)) === sent) return true;
  }
  return false;
}

const hasStarted = ({ status }: CallRecord) => !isOpen(status) && status !== 'not_run';

const isOwnAndOpen = ({ sameAs, status }: CallRecord) => !sameAs && isOpen(status);

/** For each batch, the names that this attempt has chosen, by path. */
const chosenNames = new WeakMap<BatchRecords, Map<string, { name: InTurn; isNew: boolean }>>();

/**
 * The name of the turn's first equal write that this request has not seen, so that the call continues
 * that. If there is none, the first free name. Equal calls of one batch are always different writes.
 */
async function nameFor(call: Call): Promise<InTurn> {
  const { turn, principal, options } = call.batch;
  const records = call.records!;
  const kind = [turn!.id, principal, options.conversationId, call.name, comparable(call)];
  const equals = digestOf(kind).slice(0, 32);
  if (!chosenNames.has(records)) chosenNames.set(records, new Map());
  const inBatch = chosenNames.get(records)!;
  inBatch.delete(call.path);
  const before = [...inBatch.values()].findLast(({ name }) => name[0] === equals);
  const finished = () => turn!.finished.get(equals) ?? 0;

  let free: number | undefined;
  let number = Math.max(before?.name[1] ?? 0, finished());
  for (let isLast = false; !isLast;) {
    const name = turnName([equals, ++number]);
    const { revision, holder, former } = await lookUpName(name, records.store, undefined);
    const other = holder?.[1];
    if (other && (!turn!.seen.has(other.ref!) || other.isRetryable)) {
      free = undefined;
      break;
    }
    if (other?.status === 'done' && number === finished() + 1) turn!.finished.set(equals, number);
    if (other) continue;
    free ??= number;
    // This turn's write was closed, and another turn has made it in its place.
    if (former && free === number && (await hasEqualInOtherTurn(call, equals, former)))
      await closeName(name, records.store);
    // If the call before this one found nothing to continue, there is nothing further on.
    isLast = revision === 0 || before?.isNew === true;
  }
  const name: InTurn = [equals, free ?? number];
  inBatch.set(call.path, { name, isNew: free !== undefined });
  return name;
}

/** Arguments for a call's tool, in a form that is equal whenever they mean the same. */
export function comparable(call: Call, raw = call.sent.arguments): unknown {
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
