// `settle` must not invite the model to repeat a write that its turn has made or will make. Nor may it
// answer a call with a write that the history has already.
import type { Call } from './call';
import { closeName, lookUpName, turnName } from './journal/names';
import type { CallRecord } from './journal/record';
import type { SettleOptions } from './options';
import { noteUnknownTurn } from './other-turns';
import { SETTLED_AFTER_EQUAL, SETTLED_BESIDE_EQUAL } from './refusals';
import { hasStarted, isOpen } from './status';
import { continueAs, hasSeen, isOwnAndOpen, nameFor, takeTurnName } from './turn';

/** As `joinTurn`, for a call that is being settled. */
export async function settleInTurn(call: Call): Promise<boolean> {
  if (call.record?.isWrite) await settleName(call, call.record);
  if (!(await continueAs(call, call.record?.sameAs))) return false;
  if (call.record?.isWrite) await settleBeyondName(call, call.record);
  return true;
}

/** Leads an open call to the write that has its name, or else takes the name for it to be closed with. */
async function settleName(call: Call, own: CallRecord): Promise<void> {
  // A view that lacks the tool cannot work a name out, but can use one that is recorded.
  const isUnnamed = !own.inTurn && call.tool && isOwnAndOpen(own);
  // This name is not stored: it may be a guess, and the reply's own request may yet take the call up.
  const chosen = isUnnamed && turnOfReply(call) ? await nameOfUnnamed(call, own) : undefined;
  const inTurn = own.inTurn ?? chosen?.name;
  if (inTurn && hasMovedOn(call)) await closeName(turnName(inTurn), call.records!.store);
  if (inTurn && isOwnAndOpen(own)) await takeTurnName(call, inTurn);
  if (!isUnnamed || call.record!.sameAs || own.shown) return;

  const isTurnKnown = (call.batch.options as SettleOptions).turn ?? turnOfReply(call)?.seen;
  const mayHaveEqual = !isTurnKnown && (await noteUnknownTurn(call, inTurn));
  if (chosen?.followsWrite && knowsHistory(call)) throw SETTLED_AFTER_EQUAL;
  if (chosen?.followsWrite || mayHaveEqual) throw SETTLED_BESIDE_EQUAL;
}

/** Closes the names of a call's steps, and finds what its turn did in place of a closed call. */
async function settleBeyondName(call: Call, record: CallRecord): Promise<void> {
  const records = call.records!;
  for (const { inTurn, status } of hasMovedOn(call) ? records.within(record) : []) {
    if (inTurn && status !== 'done') await closeName(turnName(inTurn), records.store);
  }

  const mayBeReplaced = ['settle', 'expiry', 'overtaking'].includes(record.closedBy!);
  if (record.status !== 'not_run' || !mayBeReplaced || !call.tool || !turnOfReply(call)) return;
  const named = (call.alias ?? record).inTurn;
  const name = turnName(named ?? (await nameOfUnnamed(call, record)).name);
  if (!named && hasMovedOn(call)) await closeName(name, records.store);
  const other = (await lookUpName(name, records.store, record.ref)).holder?.[1];
  // One that is still open is left to its request, unless the user has moved on from that too.
  if (!other || (isOpen(other.status) && !hasMovedOn(call))) return;
  if (!(await hasSeen(call.batch, other))) await continueAs(call, other.ref);
}

/** The name of a call that no request has named. Any write stored before it may be its own request's. */
function nameOfUnnamed(call: Call, own: CallRecord) {
  const mayHaveSeen = ({ status, sequence }: CallRecord) =>
    hasStarted(status) && sequence! < own.sequence!;
  return nameFor(call, knowsHistory(call) ? undefined : mayHaveSeen);
}

const turnOfReply = ({ batch }: Call) => batch.records?.first?.batch!.turn;

/** Whether it is known which writes of its turn the reply came after. */
const knowsHistory = (call: Call) =>
  (turnOfReply(call)?.seen ?? call.batch.options.turnKeys) !== undefined;

/** The user has sent a later message, so a late retry of the reply's turn must not make its writes. */
function hasMovedOn(call: Call): boolean {
  const current = call.settings.turn;
  return current !== undefined && current.id !== turnOfReply(call)?.id;
}
