import type { Limits } from '../../core/limits';
import type { Decision, Pause } from '../../core/pause';
import { measure } from '../../json/arguments';
import type { Call, Prepared } from '../call';
import type { PauseName, Settled, Shown } from '../journal/record';
import { Trouble } from '../refusals';
import { resultOfError } from '../result-of';
import { asJson } from '../secrets';

/** One reason for a call to wait. `admit` takes a call through each kind in the same way. */
export interface PauseKind {
  readonly name: PauseName;
  /** The `text` of the pending result. */
  readonly waiting: string;
  /** What the model is told where the batch cannot pause. */
  unanswerable(pause: Pause): string;
  /**
   * What to show, or nothing if the call has no such pause. `before` is what was shown before, if
   * anything was. Throws a `Refusal` if the call would now show something else.
   */
  show(
    prepared: Prepared,
    before: Shown | undefined,
  ): Promise<{ pause: Pause; shown: Shown } | undefined>;
  /** What to record for a decision of the right form. Throws an `InvalidDecision`. */
  accept(decision: Decision, shown: Shown, prepared: Prepared): Promise<Settled>;
  /** The call as it goes on under the decision that stands, which may be another attempt's. */
  apply(settled: Settled, prepared: Prepared): Promise<Prepared>;
}

/** The reason of a denial, which may be empty. Nothing for any other decision. */
export function denialOf(decision: Decision | undefined): string | undefined {
  if (decision === false) return '';
  return typeof decision === 'object' && 'deny' in decision ? decision.deny : undefined;
}

/** For each kind of pause: the decisions, other than a no, that end it, and what to say of others. */
const KINDS: Record<keyof Pause, [forms: string[], problem: string]> = {
  question: [['answer'], 'The call waits for an answer. Send { answer }.'],
  approval: [
    ['true', 'arguments'],
    'The call waits for approval. Send true, false, { deny } or { arguments }.',
  ],
  external: [['result', 'error'], 'The call waits for the client. Send { result } or { error }.'],
};

/** Throws an `InvalidDecision` unless `decision` can end this kind of pause. */
export function assertFits(decision: Decision, pause: keyof Pause): void {
  const [forms, problem] = KINDS[pause];
  const [form = ''] = typeof decision === 'object' ? Object.keys(decision) : [String(decision)];
  if (!forms.includes(form)) throw new InvalidDecision(problem);
  // Read as "no arguments", an edit that a form failed to fill in would run on the defaults.
  if (form === 'arguments' && contentOf(decision) == null) {
    throw new InvalidDecision('{ arguments } needs all of the new arguments.');
  }
}

/** What a decision carries: the new arguments, the answer, the result or the error. */
export const contentOf = (decision: Decision): unknown => Object.values(decision)[0];

/** A decision that cannot be taken. Its message is for the person who sent it. */
export class InvalidDecision extends Error {}

/**
 * Runs a check of what a person sent. Its failure becomes a message for that person, masked as it
 * would be for the model, so that one mistyped value does not end the call.
 */
export async function checkDecision<T>(call: Call, check: () => Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    if (error instanceof Trouble || error instanceof InvalidDecision) throw error;
    throw new InvalidDecision(resultOfError(call, error).result.text);
  }
}

/** A copy of what a person sent, as every later attempt will read it from the journal. */
export function storable(value: unknown, limits: Limits): unknown {
  measure(value, limits);
  return asJson(value);
}
