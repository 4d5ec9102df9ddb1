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
  const { batch, records, tool, isWrite } = call;
  if (batch.mode === 'settle') await settleName(call);
  else if (batch.turn && tool && isWrite && !call.departs) await takeTurnName(call);
  const own = call.record;
  const ref = own?.sameAs ?? (batch.mode === 'settle' && (await madeInItsPlace(call)));
  if (!ref) return true;
  const [theirs, earlier] = await BatchRecords.find(ref, records!.store);
  if (earlier) Object.assign(call, { alias: own, records: theirs, path: earlier.path });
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
  const turn = records.first?.batch!.turn;
  const inTurn = own.inTurn ?? (turn && isOwnAndOpen(own) ? await nameFor(call) : undefined);
  // The user has sent a later message, so a late retry of this one must not make the write.
  const current = call.settings.turn;
  if (inTurn && current && current.id !== turn?.id)
    await closeName(turnName(inTurn), records.store);
  if (!isOwnAndOpen(own)) return;

  const holder = inTurn && (await takeName(turnName(inTurn), own.ref!, records.store)).holder;
  if (holder) return void (await records.change(own, { inTurn, sameAs: holder[1].ref }));
  const isTurnKnown = own.inTurn !== undefined || batch.isTurnStated;
  if (!isTurnKnown && !own.shown && (await hasEqualInOtherTurn(call, inTurn?.[0])))
    throw SETTLED_BESIDE_EQUAL;
}

/** For a call that was closed while nobody waited for it: the `ref` of its turn's write, if that started. */
async function madeInItsPlace(call: Call): Promise<string | undefined> {
  const { record: own, records, tool } = call;
  const wasClosedUnseen = own?.closedBy === 'overtaking' || own?.closedBy === 'expiry';
  if (!wasClosedUnseen || own.status !== 'not_run' || !tool || !records!.first!.batch!.turn) return;
  const name = turnName(own.inTurn ?? (await nameFor(call)));
  const other = (await lookUpName(name, records!.store, own.ref)).holder?.[1];
  return other && hasStarted(other) ? other.ref : undefined;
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
const chosenNames = new WeakMap<BatchRecords, Map<string, InTurn>>();

/**
 * The name of the turn's first equal write that this request has not seen, so that the call continues
 * that. If there is none, the first free name. Equal calls of one batch are always different writes.
 */
async function nameFor(call: Call): Promise<InTurn> {
  const { turn, principal, options } = call.batch;
  const records = call.records!;
  const kind = [turn!.id, principal, options.conversationId, call.name, comparable(call)];
  const equals = digestOf(kind).slice(0, 32);
  const inBatch = chosenNames.get(records) ?? new Map<string, InTurn>();
  chosenNames.set(records, inBatch);
  let first = 1;
  for (const [path, name] of inBatch) {
    if (path !== call.path && name[0] === equals) first = Math.max(first, name[1] + 1);
  }

  let chosen: number | undefined;
  for (let number = first; ; number++) {
    const name = turnName([equals, number]);
    const { revision, holder, former } = await lookUpName(name, records.store, undefined);
    const other = holder?.[1];
    const isUnseen = other && (!turn!.seen.has(other.ref!) || other.isRetryable);
    // This turn's write was closed, and a later turn has made it in its place.
    if (former && !other && (await hasEqualInOtherTurn(call, equals, former)))
      await closeName(name, records.store);
    if (isUnseen) chosen = number;
    else if (!other) chosen ??= number;
    if (isUnseen || revision === 0) break;
  }
  inBatch.set(call.path, [equals, chosen!]);
  return [equals, chosen!];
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
