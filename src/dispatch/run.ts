import { Refusal } from '../core/errors';
import { EDIT_NOTE, type ToolResult } from '../core/tool-result';
import { toPlain } from '../results';
import { excerpt } from '../runtime/messages';
import { type Answer, refuse } from './answer';
import type { Events } from './events';
import { Execution } from './execution';
import { detailsOf } from './handover';
import { confirmApproval, wasEdited } from './pauses/approval';
import type { PreparedCall } from './prepare';
import type { BoundedWait, HeldLocks } from './schedule/held-locks';
import { atMost } from './schedule/interrupter';
import type { Slot } from './schedule/schedule';
import type { Scope } from './scope';

/** The answer does not wait longer for a store that is slow to free a lock. */
const RELEASE_WAIT_MS = 1_000;
const LONGEST_EDIT_NOTE = 10_000;

/** Whether `runGuarded` has anything to do for this call that a bare `Execution` does not. */
export function needsGuarding(
  { tool, isWrite, settled }: PreparedCall,
  slot: Slot,
  scope: Scope,
): boolean {
  const locksConversation = isWrite && slot.turn.conversationKey !== undefined;
  return locksConversation || Boolean(tool.lock ?? settled ?? scope.options.handover);
}

/** Takes an admitted call's locks, checks that it is still what was approved, and executes it. */
export async function runGuarded(
  call: PreparedCall,
  slot: Slot,
  scope: Scope,
  events: Events | undefined,
): Promise<Answer> {
  const locks = slot.openLocks((error) => scope.report(error, call.sent));
  let answer: Answer;
  try {
    // A client has run its call already, so there is nothing left to guard.
    if (!call.settled?.external) {
      await takeLocks(call, locks, slot, scope);
      await confirmApproval(call, scope);
    }
    answer = await new Execution(call, slot, scope, events).run();
    if (call.context.steps) answer = await call.context.steps.conclude(answer);
  } catch (error) {
    answer = refuse(call, error, call.context, scope);
  }

  if (answer.ended || slot.hasAbandonedWrite) {
    const ended = slot.whollyEnded(answer.ended);
    void ended.then(() => locks.release());
    const mayBeRunning = call.isWrite && (answer.mayBeRunning === true || slot.hasAbandonedWrite);
    answer = { ...answer, ended, mayBeRunning };
  } else if (locks.keys.length > 0) {
    await atMost(RELEASE_WAIT_MS, locks.release(), () => {});
  }

  // After a handover, the dispatcher that took the edit tells the model of it.
  const isNews = wasEdited(call) && !scope.options.handover;
  return isNews && answer.ran !== false && answer.result.status !== 'pending'
    ? { ...answer, result: withEditNote(answer.result, call) }
    : answer;
}

async function takeLocks(
  call: PreparedCall,
  locks: HeldLocks,
  slot: Slot,
  scope: Scope,
): Promise<void> {
  const { tool, args, context, isWrite } = call;
  const { handover } = scope.options;
  if (handover) {
    locks.assume(detailsOf(handover).locks ?? []);
    // A sender with an older declaration of the tool knows nothing of its `lock`.
    if (locks.keys.some((key) => key.startsWith('tool:'))) return;
  }

  const named = tool.lock
    ? await scope.waitForCheck(tool.lock(args, context), tool, 'Naming the locks')
    : [];
  const { conversationKey } = slot.turn;
  const keys = named
    .map((key) => `tool:${key}`)
    .concat((isWrite && !handover && conversationKey) || []);

  const busy = () =>
    new Refusal(
      'timeout',
      'Another call is still at work on the same thing. This call did not run.',
      {
        retryable: true,
      },
    );
  const wait: BoundedWait = (granted, ms) => scope.waitAtMost(granted, ms, busy);
  const onLost = () =>
    context.abort(new DOMException('A lock of the call was lost.', 'AbortError'));
  try {
    await locks.take(keys, scope.timeoutOf(tool), wait, onLost);
  } catch (cause) {
    if (cause instanceof Refusal) throw cause;
    const message = 'The call did not run, because its locks cannot be reached.';
    throw new Refusal('internal_error', message, { retryable: true, cause });
  }
}

/** The model must know what really ran, or it would report its own arguments to the user. */
function withEditNote(result: ToolResult, { rawArguments }: PreparedCall): ToolResult {
  const json =
    typeof rawArguments === 'string' ? rawArguments : JSON.stringify(toPlain(rawArguments));
  const note = `${EDIT_NOTE} ${excerpt(json, LONGEST_EDIT_NOTE).replaceAll('\n', ' ')}`;
  const text = `${note}\n${result.text}`;
  if (result.status === 'error')
    return { ...result, text, error: { ...result.error, message: text } };
  if (result.status !== 'ok' || !result.content) return { ...result, text };
  return { ...result, text, content: [{ type: 'text', text: note }, ...result.content] };
}
