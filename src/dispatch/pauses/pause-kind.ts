import { Refusal } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { Decision, Pause } from '../../core/pause';
import { measure } from '../../json/arguments';
import { refuse } from '../answer';
import { Halt } from '../halts';
import type { PauseName, Settled, Shown } from '../journal/records';
import type { PreparedCall } from '../prepare';
import type { Scope } from '../scope';
import { InvalidDecision } from './decision';
import { asJson } from './shown-arguments';

/** One reason for a call to wait. `passPause` takes every kind through these three methods. */
export interface PauseKind {
  readonly name: PauseName;
  /**
   * What to show, or nothing if the call has no such pause. `held` is what was shown before, if
   * anything was. Throws a `Refusal` if the call would now show something else.
   */
  show(
    call: PreparedCall,
    held: Shown | undefined,
    scope: Scope,
  ): Promise<PauseRequest | undefined>;
  /** What to record for a decision other than a denial. Throws an `InvalidDecision`. */
  accept(decision: Decision, shown: Shown, call: PreparedCall, scope: Scope): Promise<Settled>;
  /** The call as it goes on under the decision that stands, which may be another attempt's. */
  apply(settled: Settled, call: PreparedCall, scope: Scope): Promise<PreparedCall>;
}

/** What a pause asks of whoever is to decide it. */
export interface PauseRequest {
  pause: Pause;
  shown: Shown;
  /** The `text` of the pending result. */
  waiting: string;
  /** What the model is told where the batch cannot pause. */
  unanswerable: string;
}

/** The refusal of a call that is no longer what a person was shown. */
export function changed(what: string): Refusal {
  return new Refusal(
    'denied',
    `The call was denied and did not run, because ${what} changed after the user had seen it. ` +
      'If it is still wanted, send it again.',
  );
}

/**
 * Runs a check of what a person sent. Its failure becomes a message for that person, masked as it
 * would be for the model, so that one mistyped value does not end the call.
 */
export async function checkDecision<T>(
  call: PreparedCall,
  scope: Scope,
  check: () => Promise<T>,
): Promise<T> {
  try {
    return await check();
  } catch (error) {
    if (error instanceof Halt || error instanceof InvalidDecision) throw error;
    throw new InvalidDecision(refuse(call, error, call.context, scope).result.text);
  }
}

/** A copy of what a person sent, as every later attempt will read it from the journal. */
export function storable(value: unknown, limits: Limits): unknown {
  measure(value, limits);
  return asJson(value);
}
