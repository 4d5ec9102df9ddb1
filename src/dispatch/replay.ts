import { Refusal } from '../core/errors';
import { decodeArguments } from '../json/arguments';
import { type Answer, notingEarlierStart, refuse } from './answer';
import { authorize } from './authorize';
import type { CallContext } from './call-context';
import { Halt } from './halts';
import type { FoundCall, LookedUpCall } from './look-up';
import { prepare, type PreparedCall } from './prepare';
import type { Scope } from './scope';

/** An earlier attempt's answer, unless this view hides the tool or `authorize` refuses the call. */
export async function replay(
  earlier: Answer,
  call: LookedUpCall,
  context: CallContext | undefined,
  scope: Scope,
): Promise<Answer> {
  // What this attempt has found out for itself needs no second look.
  if (!earlier.replayed) return earlier;
  try {
    if (!call.tool) throw call.problem;
    // Middleware can give a result without running the tool, as from a cache.
    const wasRefused = earlier.ran === false && earlier.result.status === 'error';
    if (!wasRefused && scope.settings.authorize.length > 0) {
      await authorize(await prepareAgain(call, context!, scope), scope);
    }
    return earlier;
  } catch (error) {
    const { result, refusal } = refuse(call, error, context, scope);
    const told = earlier.ran === false ? result : notingEarlierStart(result);
    return { ...earlier, result: told, refusal: refusal instanceof Halt ? refusal : undefined };
  }
}

/**
 * A write can make its own arguments invalid, such as by taking a name that must be unique. They
 * were valid when it ran, so `authorize` then sees them as they were sent.
 */
async function prepareAgain(
  call: FoundCall,
  context: CallContext,
  scope: Scope,
): Promise<PreparedCall> {
  try {
    return await prepare(call, call.sent.arguments, context, scope);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === 'invalid_arguments')) throw error;
    const rawArguments = call.sent.arguments;
    const args = decodeArguments(rawArguments, scope.settings.limits);
    return { ...call, context, args, rawArguments, settled: undefined };
  }
}
