import type { Answer } from './answer';
import { authorize } from './authorize';
import { approval } from './pauses/approval';
import { denialOf, denied } from './pauses/decision';
import { external } from './pauses/external';
import { passPause } from './pauses/pass-pause';
import { question } from './pauses/question';
import type { PreparedCall } from './prepare';
import type { Scope } from './scope';
import { mayPause, type PauseTerms } from './terms';

/**
 * Takes a call past `authorize`, its question, its approval and the client, in that order. Gives
 * the call that may run, or a pending answer. Throws a `Refusal` for a call that may not.
 */
export async function admit(
  prepared: PreparedCall,
  terms: PauseTerms,
  scope: Scope,
): Promise<PreparedCall | Answer> {
  const pauses = mayPause(prepared, terms);
  const runsNext = !pauses && !terms.onlyShow && scope.settings.middleware.length === 0;
  await authorize(prepared, scope, runsNext);
  if (!pauses) return prepared;

  // A client that was handed a call would run it at once, ahead of the paused one.
  const kinds = terms.onlyShow === 'behind' ? [question, approval] : [question, approval, external];
  let call = prepared;
  for (const kind of kinds) {
    const passed = await passPause(kind, call, terms, scope);
    if ('result' in passed) return passed;
    call = passed;
  }
  // The caller can deny a call that has no pause, but cannot overturn one that is settled.
  const denial = call.settled ? undefined : denialOf(terms.decision);
  if (denial !== undefined) throw denied(denial);
  return call;
}
