import { admit } from './admit';
import { type Answer, refuse } from './answer';
import { Execution } from './execution';
import { Halt } from './halts';
import { detailsOf } from './handover';
import type { FoundCall, LookedUpCall } from './look-up';
import { prepare } from './prepare';
import { replay } from './replay';
import { needsGuarding, runGuarded } from './run';
import type { Scope } from './scope';
import { mayPause, recordFor, type Terms } from './terms';

/**
 * The stages of one call: prepare, admit, run. Under an `idempotencyKey` the journal stands around
 * them, so that one attempt goes through them and all others get its answer. Never rejects.
 *
 * A stage is awaited only if it has something to wait for. So a plain call's tool is entered before
 * `dispatch` returns, which programs can see.
 */
export async function answerCall(
  call: LookedUpCall,
  terms: Terms,
  scope: Scope,
  onAdmitted?: () => void,
): Promise<Answer> {
  const { context, slot, events } = terms;
  try {
    const earlier = terms.record?.isClaimed && (await terms.record.follow());
    if (earlier) return await replay(earlier, call, context, scope);
    if (terms.barrier) throw terms.barrier;
    if (!call.tool) throw call.problem;
    if (terms.onlyShow && (terms.isStep || !mayPause(call, terms))) return waitingBehind(call);

    const preparing = prepare(call, argumentsOf(call, scope), context!, scope);
    const prepared = preparing instanceof Promise ? await preparing : preparing;

    const needsAdmission = scope.settings.authorize.length > 0 || mayPause(call, terms);
    const admitted = needsAdmission ? await admit(prepared, terms, scope) : prepared;
    if ('result' in admitted) return admitted;
    if (terms.onlyShow) return waitingBehind(call);
    onAdmitted?.();

    const record = recordFor(call, terms);
    if (record) return await record.once(() => runGuarded(admitted, slot, scope, events));
    if (needsGuarding(admitted, slot, scope))
      return await runGuarded(admitted, slot, scope, events);
    const answer = await new Execution(admitted, slot, scope, events).run();
    const { steps } = admitted.context;
    return steps ? await steps.conclude(answer) : answer;
  } catch (error) {
    return answerRefused(error, call, terms, scope);
  }
}

/** After an edit a handed-over call has the new arguments, but its pauses began with the model's. */
function argumentsOf({ sent }: FoundCall, { options }: Scope): unknown {
  return (options.handover && detailsOf(options.handover).modelArguments) ?? sent.arguments;
}

/** The answer to a call that a stage has refused by throwing `error`. */
async function answerRefused(
  error: unknown,
  call: LookedUpCall,
  terms: Terms,
  scope: Scope,
): Promise<Answer> {
  const { context } = terms;
  // A hook that is still at work may be listening to the signal.
  if (scope.interrupter.aborted) context?.abort(scope.interrupter.reason);
  // The calls before it may yet make it valid, so it is judged when they have run.
  if (terms.onlyShow && !(error instanceof Halt)) return waitingBehind(call);

  const refused = refuse(call, error, context, scope);
  const record = recordFor(call, terms);
  if (!record) return refused;
  try {
    const agreed = await record.refuse(refused);
    return await replay(agreed, call, context, scope);
  } catch (halt) {
    return record.withHistory(refuse(call, halt, context, scope));
  }
}

/** The answer to a call that only waits for an earlier one. */
function waitingBehind({ id, name }: LookedUpCall): Answer {
  const text = 'Waiting for an earlier call to be approved.';
  return { result: { id, name, text, status: 'pending' }, ran: false };
}
