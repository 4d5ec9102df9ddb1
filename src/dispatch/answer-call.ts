import { Refusal } from '../core/refusal';
import { admit, mayPause, type PauseTerms, waitingBehind } from './admit';
import { type Answer, notingEarlierStart, refuse } from './answer';
import { authorize } from './authorize';
import type { CallContext } from './call-context';
import type { Events } from './events';
import { Execution } from './execution';
import { Halt } from './halts';
import { detailsOf } from './handover';
import type { FoundCall, LookedUpCall } from './look-up';
import { prepare, type PreparedCall } from './prepare';
import { needsGuarding, runGuarded } from './run';
import type { Slot } from './schedule/schedule';
import type { Scope } from './scope';

/** What a batch hands one of its calls, when it is that call's turn. */
export interface Terms extends PauseTerms {
  readonly slot: Slot;
  /** Undefined if the call names no tool. */
  readonly context: CallContext | undefined;
  readonly events: Events | undefined;
  /** The call is a step of another, which may be run again and must then get the same answers. */
  readonly isStep: boolean;
  /** The call may not start, because of what came before it. */
  readonly barrier: Refusal | undefined;
  /** For a read that may need a decision: lets the next call follow once this one is admitted. */
  readonly admission: { pass: () => void; passed: Promise<void> } | undefined;
}

/**
 * The steps of one call: prepare, admit, run. Under an `idempotencyKey` the journal stands around
 * them, so that one attempt takes the steps and all others get its answer. Never rejects.
 *
 * A step is awaited only if it has something to wait for. So a plain call's tool is entered before
 * `dispatch` returns, which programs can see.
 */
export async function answerCall(call: LookedUpCall, terms: Terms, scope: Scope): Promise<Answer> {
  const { record, slot, events } = terms;
  try {
    const earlier = record?.isClaimed && (await record.follow());
    if (earlier) return await forThisCaller(earlier, call, terms, scope);
    if (terms.barrier) throw terms.barrier;
    if (!call.tool) throw call.problem;
    if (terms.onlyShow && (terms.isStep || !mayPause(call, terms))) return waitingBehind(call);

    const preparing = prepare(call, argumentsOf(call, scope), terms.context!, scope);
    const prepared = preparing instanceof Promise ? await preparing : preparing;

    const needsAdmission = scope.settings.authorize.length > 0 || mayPause(call, terms);
    const admitted = needsAdmission ? await admit(prepared, terms, scope) : prepared;
    if ('result' in admitted) return admitted;
    if (terms.onlyShow) return waitingBehind(call);
    terms.admission?.pass();

    if (record && isRecorded(call, terms))
      return await record.once(() => runGuarded(admitted, slot, scope, events));
    if (needsGuarding(admitted, slot, scope))
      return await runGuarded(admitted, slot, scope, events);
    return await new Execution(admitted, slot, scope, events).run();
  } catch (error) {
    return answerRefused(error, call, terms, scope);
  }
}

/** A read that cannot pause is simply run again by every attempt, unless it is a step. */
function isRecorded(call: LookedUpCall, terms: Terms): boolean {
  return terms.isStep || holdsUpBatch(call, terms);
}

/** Under a key: whether the next call must wait for this one's answer. */
export function holdsUpBatch(call: LookedUpCall, terms: PauseTerms): boolean {
  return !call.tool || call.isWrite || mayPause(call, terms) || terms.record?.isClaimed === true;
}

function argumentsOf({ sent }: FoundCall, { options }: Scope): unknown {
  return (options.handover && detailsOf(options.handover).modelArguments) ?? sent.arguments;
}

async function answerRefused(
  error: unknown,
  call: LookedUpCall,
  terms: Terms,
  scope: Scope,
): Promise<Answer> {
  const { record, context } = terms;
  // A hook that is still at work may be listening to the signal.
  if (scope.interrupter.aborted) context?.abort(scope.interrupter.reason);
  // The calls before it may yet make it valid, so it is judged when they have run.
  if (terms.onlyShow && !(error instanceof Halt)) return waitingBehind(call);

  const answer = refuse(call, error, context, scope);
  if (!record || !isRecorded(call, terms)) return answer;
  if (answer.refusal?.retryable) return record.withHistory(answer);
  try {
    // Recorded like a run, or a repeat could run the call after those that followed it.
    const agreed = await record.once(() => answer);
    return agreed.replayed ? await forThisCaller(agreed, call, terms, scope) : agreed;
  } catch (halt) {
    return record.withHistory(refuse(call, halt, context, scope));
  }
}

/** An earlier attempt's answer, unless this view hides the tool or `authorize` refuses the call. */
async function forThisCaller(
  earlier: Answer,
  call: LookedUpCall,
  { context }: Terms,
  scope: Scope,
): Promise<Answer> {
  if (earlier.refusal) return earlier;
  try {
    if (!call.tool) throw call.problem;
    // Middleware can give a result without running the tool, as from a cache.
    const isRefusal = earlier.ran === false && earlier.result.status === 'error';
    if (!isRefusal && scope.settings.authorize.length > 0) {
      const prepared = await readAgain(call, context!, scope);
      if (prepared) await authorize(prepared, scope);
    }
    return earlier;
  } catch (error) {
    const { result, refusal } = refuse(call, error, context, scope);
    const told = earlier.ran === false ? result : notingEarlierStart(result);
    return { ...earlier, result: told, refusal: refusal instanceof Halt ? refusal : undefined };
  }
}

/** A write can make its own arguments invalid, such as by taking a name that must be unique. */
async function readAgain(
  call: FoundCall,
  context: CallContext,
  scope: Scope,
): Promise<PreparedCall | undefined> {
  try {
    return await prepare(call, call.sent.arguments, context, scope);
  } catch (error) {
    if (error instanceof Refusal && error.code === 'invalid_arguments') return undefined;
    throw error;
  }
}
