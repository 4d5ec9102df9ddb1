// A write that was closed unstarted may be sent again by a late retry of its message, and also under
// the user's next message. Those are two turns, so no name ties the two together. Instead each looks
// for the other once it is `running`, so that at least one of them finds the other.
//
// Such a write is "unheard" if another request makes it than the one that was told to send it again.
// The history that lives on may then still say that it did not run. A write whose reply never reached
// the history is unheard too.
import type { Call } from './call';
import {
  BatchRecords,
  listAll,
  parentOf,
  RecordChanged,
  type Store,
} from './journal/batch-records';
import {
  closeName,
  type Holder,
  lookUpName,
  repeatName,
  takeName,
  turnName,
  unheardName,
} from './journal/names';
import { type CallRecord, labelOf } from './journal/record';
import { madeAfterAll, TURN_IS_OVER } from './refusals';
import { hasEnded, hasStarted, isOpen } from './status';
import { hasSeen, kindOf } from './turn';

/**
 * Refuses a write that another turn has made in its place. Gives one that is still at it, to wait for.
 * `isStarting` says that the call is past its pauses, and is recorded as running or as handed to the client.
 */
export async function checkOtherTurns(
  call: Call,
  { isStarting = false } = {},
): Promise<Holder | undefined> {
  const { record, batch } = call;
  if (!record?.inTurn || !record.kind) return undefined;
  if (batch.options.conversationId === undefined) return undefined;
  const { store } = call.records!;
  const { ref, inTurn, replaces } = record;
  const unheard = unheardName(record.kind);

  if (replaces?.isUnheard) await takeName(unheard, ref!, store);
  const later = replaces ? await equalsInOtherTurns(call, inTurn, replaces.since) : [];
  for (const write of later.filter(mayHaveEffect)) {
    const rival = await asItIsNow(write, store);
    if (rival[1].status === 'running') return rival;
    await closeName(turnName(inTurn), store);
    if (batch.turn) batch.turn.isOver = true;
    throw TURN_IS_OVER;
  }

  const mayHaveUnheard = (await lookUpName(unheard, store, ref)).revision > 0;
  const replacements = mayHaveUnheard ? unheardAmong(await equalsInOtherTurns(call, inTurn)) : [];
  for (const write of [...replacements, ...(await equalsInUnansweredTurns(call, isStarting))]) {
    if ((await hasSeen(batch, write)) || !(await isFirstToRepeat(call, write))) continue;
    const rival = await asItIsNow(write, store);
    if (rival[1].status === 'running') return rival;
    // A script stands for its steps.
    for (const step of rival[0].within(rival[1]))
      await takeName(repeatName(step.ref!), ref!, store);
    throw madeAfterAll(rival[1].hasSucceeded === true);
  }
  return undefined;
}

/**
 * Only one call is refused for each write, since the user may really want it a second time. But if
 * that refusal has not reached the model, the next call is refused in its place.
 */
async function isFirstToRepeat(call: Call, { ref }: CallRecord): Promise<boolean> {
  const { holder } = await takeName(repeatName(ref!), call.record!.ref!, call.records!.store);
  if (!holder) return true;
  return !(await hasReachedModel(call, holder)) && isFirstToRepeat(call, holder[1]);
}

/** A refusal is lost with its reply, or in a script that has not come to its own end. */
async function hasReachedModel({ batch }: Call, [records, refused]: Holder): Promise<boolean> {
  const script = records.at(parentOf(refused.path));
  if (script && (!hasEnded(script.status) || script.closedBy)) return false;
  const turn = records.first?.batch!.turn?.id;
  return !batch.options.unansweredTurns?.includes(turn!) || hasSeen(batch, refused);
}

/**
 * The equal writes that the `unansweredTurns` have made. Once this call starts in their place, they
 * make no further one: their next names are closed, and so are open calls that the history lacks.
 */
async function equalsInUnansweredTurns(call: Call, isStarting: boolean): Promise<CallRecord[]> {
  const { batch } = call;
  const { store } = call.records!;
  const writes = [];
  for (const turn of batch.options.unansweredTurns ?? []) {
    const equals = kindOf(call, turn);
    // A call that an operator has held may itself be of such a turn.
    if (equals === call.record!.inTurn![0]) continue;
    for (let number = 1; ; number++) {
      const name = turnName([equals, number]);
      if (isStarting && !(await closeName(name, store)).wasTaken) break;
      const { holder, entry } = await lookUpName(name, store, undefined);
      if (entry.of === undefined) break;
      if (!holder) continue;
      const [records, write] = holder;
      const mayStillRun = isStarting && isOpen(write.status) && !mayHaveEffect(write);
      const isLost = mayStillRun && !(await hasSeen(batch, write));
      // A script that is closed after a write ends as `done`.
      const ended = isLost ? await records.close(write, TURN_IS_OVER) : write;
      if (mayHaveEffect(ended)) writes.push(ended);
    }
  }
  return writes;
}

/** A listed write with its batch. Throws `RecordChanged` if it has had no effect after all. */
async function asItIsNow({ ref }: CallRecord, store: Store): Promise<Holder> {
  const [records, current] = await BatchRecords.find(ref!, store);
  if (!current || !mayHaveEffect(current)) throw new RecordChanged();
  return [records, current];
}

/**
 * Lets later writes find a call that `settle` is about to close without knowing its turn. Says
 * whether any turn but the one that it is `guessed` to be in has an equal write.
 */
export async function noteUnknownTurn(call: Call, guessed: CallRecord['inTurn']): Promise<boolean> {
  if (call.batch.options.conversationId === undefined) return false;
  const records = call.records!;
  const { ref, kind } = await records.change(call.record!, { kind: kindOf(call) });
  await takeName(unheardName(kind!), ref!, records.store);
  const others = await equalsInOtherTurns(call, guessed);
  return others.some(({ inTurn, status }) => inTurn && status !== 'not_run');
}

/** The writes of the conversation that equal a call, oldest first, apart from those in `inTurn`'s turn. */
async function equalsInOtherTurns(
  call: Call,
  inTurn: CallRecord['inTurn'],
  after?: number,
): Promise<CallRecord[]> {
  const { principal, options } = call.batch;
  const query = {
    conversationId: labelOf(options.conversationId),
    principal: labelOf(principal),
    tool: labelOf(call.name),
    after,
  };
  const equals = [];
  for await (const other of listAll(query, call.records!.store)) {
    const isOfSameTurn = inTurn !== undefined && other.inTurn?.[0] === inTurn[0];
    if (other.kind === call.record!.kind && !isOfSameTurn) equals.push(other);
  }
  return equals;
}

/**
 * The unheard writes that may have an effect, with any that their turns made after them. After a call
 * of an unknown turn, the next write of any turn may be the one in its place.
 */
function unheardAmong(equals: readonly CallRecord[]): CallRecord[] {
  const turns = new Set<string>();
  let followsUnknownTurn = false;
  return equals.filter((write) => {
    followsUnknownTurn ||= !write.inTurn;
    if (!write.inTurn || !mayHaveEffect(write)) return false;
    if (followsUnknownTurn || write.replaces?.isUnheard) turns.add(write.inTurn[0]);
    followsUnknownTurn = false;
    return turns.has(write.inTurn[0]);
  });
}

const mayHaveEffect = ({ status, shown }: CallRecord) => hasStarted(status) || !!shown?.external;
