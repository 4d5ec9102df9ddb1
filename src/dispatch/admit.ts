import type { Decision } from '../core/pause';
import { Refusal } from '../core/refusal';
import type { Answer } from './answer';
import { authorize } from './authorize';
import { detailsOf } from './handover';
import type { CallRecord } from './journal/call-record';
import type { Settled, Shown } from './journal/records';
import type { FoundCall, ReceivedCall } from './look-up';
import { approval } from './pauses/approval';
import { denialOf, InvalidDecision, isDecision } from './pauses/decision';
import { external } from './pauses/external';
import type { PauseKind, Request } from './pauses/pause-kind';
import { question } from './pauses/question';
import { type PreparedCall, validated } from './prepare';
import type { Scope } from './scope';

/** What a batch knows about one of its calls that bears on pausing it. */
export interface PauseTerms {
  /** Undefined without an `idempotencyKey`, and then the call cannot pause. */
  readonly record: CallRecord | undefined;
  /** The caller's entry in `decisions`. */
  readonly decision?: Decision;
  /** The dispatcher that handed the call over has ended a pause of it, which must be applied. */
  readonly wasSettledElsewhere?: boolean;
  /** Another call of the batch has the same id, so no decision could tell the two apart. */
  readonly sharesId?: () => boolean;
  /**
   * `behind`: an earlier call is paused, so this one only shows what it will need.
   * `inspect`: the same, for a host that does the asking itself.
   */
  readonly onlyShow?: 'behind' | 'inspect';
}

/** Whether a call could pause or be denied by a decision. */
export function mayPause({ tool }: FoundCall, terms: PauseTerms): boolean {
  const { record, decision, wasSettledElsewhere } = terms;
  const declaresPause = tool.approval || tool.ask || tool.external;
  return (
    Boolean(declaresPause || wasSettledElsewhere) ||
    decision !== undefined ||
    record?.wasHeld === true
  );
}

/**
 * Takes a call past `authorize`, its question, its approval and the client, in that order. Gives
 * the call that may run, or a pending answer. Throws a `Refusal` for a call that may not.
 */
export async function admit(
  prepared: PreparedCall,
  terms: PauseTerms,
  scope: Scope,
): Promise<PreparedCall | Answer> {
  await authorize(prepared, scope);
  if (!mayPause(prepared, terms)) return prepared;

  // A client that was handed a call would run it at once, ahead of the paused one.
  const kinds = terms.onlyShow === 'behind' ? [question, approval] : [question, approval, external];
  let call = prepared;
  for (const kind of kinds) {
    const passed = await passPause(kind, call, terms, scope);
    if ('result' in passed) return passed;
    call = passed;
  }
  // A no needs no pause. After a pause has been settled, though, the first decision stands.
  const denial = call.settled ? undefined : denialOf(terms.decision);
  if (denial !== undefined) throw denied(denial);
  return call;
}

/** The answer to a call that only waits for an earlier one. */
export function waitingBehind({ id, name }: ReceivedCall): Answer {
  const text = 'Waiting for an earlier call to be approved.';
  return { result: { id, name, text, status: 'pending' }, ran: false };
}

async function passPause(
  kind: PauseKind,
  call: PreparedCall,
  terms: PauseTerms,
  scope: Scope,
): Promise<PreparedCall | Answer> {
  const { record } = terms;
  const earlier =
    record?.settled(kind.name) ?? detailsOf(scope.options.handover).settled?.[kind.name];
  const ending = earlier ? { settled: earlier } : await settle(kind, call, terms, scope);
  if (!ending) return call;
  if ('result' in ending) return ending;

  const { settled } = ending;
  if (settled.deny !== undefined) throw denied(settled.deny);
  const decided = { ...call, settled: { ...call.settled, [kind.name]: settled } };
  // Once the client has the call, what it did there may be the very reason that `ask` has changed.
  if (kind === question && record?.held('external')) return decided;
  return kind.apply(settled, decided, scope);
}

/** Gets a decision from the caller or from `approve`, or else pauses. Nothing: no such pause. */
async function settle(
  kind: PauseKind,
  call: PreparedCall,
  terms: PauseTerms,
  scope: Scope,
): Promise<{ settled: Settled } | Answer | undefined> {
  const { record, decision, onlyShow } = terms;
  let problems: string | undefined;
  const take = async (given: Decision | undefined, shown: Shown) => {
    if (given === undefined || onlyShow) return undefined;
    try {
      const settled = await accept(kind, given, shown, call, scope);
      return { settled: record ? await record.settle(kind.name, settled) : settled };
    } catch (error) {
      if (!(error instanceof InvalidDecision)) throw error;
      problems = error.message;
      return undefined;
    }
  };

  // A decision releases one call, and only one that has been shown.
  const held = record?.held(kind.name);
  const byCaller = held && !terms.sharesId?.() ? await take(decision, held) : undefined;
  if (byCaller) return byCaller;

  const request = await kind.show(call, held, scope);
  if (!request) return undefined;
  // A no holds for a call that was never shown, too. Otherwise the hooks are asked.
  const isDenied = denialOf(decision) !== undefined && !call.settled;
  const next = isDenied
    ? decision
    : problems || onlyShow
      ? undefined
      : await askHooks(call, request, scope);
  const byHook = await take(next, request.shown);
  if (byHook) return byHook;

  assertCanPause(request, problems, terms);
  const isFirstToShow =
    held !== undefined || !record || (await record.hold(kind.name, request.shown));
  // Another attempt has just paused here too, and a yes will cover what that one showed.
  const { pause, waiting } = isFirstToShow
    ? request
    : (await kind.show(call, record.held(kind.name), scope))!;
  const { id, name } = call;
  return {
    result: { id, name, text: waiting, status: 'pending', ...pause, ...(problems && { problems }) },
    ran: false,
  };
}

function accept(
  kind: PauseKind,
  decision: Decision,
  shown: Shown,
  call: PreparedCall,
  scope: Scope,
): Promise<Settled> | Settled {
  const deny = denialOf(decision);
  // The client may be running an approved call already, so a late no to that approval is void.
  const isLate = kind === external && call.settled !== undefined;
  return deny === undefined || isLate ? kind.accept(decision, shown, call, scope) : { deny };
}

/** A person may take any time to answer, so only an abort ends the wait. */
async function askHooks(
  call: PreparedCall,
  { pause }: Request,
  scope: Scope,
): Promise<Decision | undefined> {
  for (const approve of scope.settings.approve) {
    const decision: unknown = await scope.wait(
      approve({ ...validated(call, scope), ...pause }, call.context),
    );
    if (decision !== undefined) return isDecision(decision) && decision;
  }
  return undefined;
}

function assertCanPause(request: Request, problems: string | undefined, terms: PauseTerms): void {
  if (!terms.record && terms.onlyShow !== 'inspect') {
    const invalid =
      problems && `The call did not run, because the decision on it was not valid. ${problems}`;
    throw new Refusal('denied', invalid ?? request.unanswerable);
  }
  if (terms.sharesId?.()) {
    throw new Refusal(
      'malformed_call',
      'The call needs a decision, but another has the same id. Send it on its own.',
    );
  }
}

function denied(reason: string): Refusal {
  const why = reason.trim() && ` The reason given: ${reason.trim()}`;
  return new Refusal('denied', `The call was denied and did not run.${why}`);
}
