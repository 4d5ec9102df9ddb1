import { Refusal } from '../core/refusal';

export const ABORTED = new Refusal('aborted', 'The call was cancelled before it started.');

export const ATTEMPT_ABORTED = new Refusal(
  'aborted',
  'This attempt was cancelled before it started the call. Another attempt may have run it.',
);

export const BEHIND_UNKNOWN = new Refusal(
  'aborted',
  'The call was not started, because an earlier call may still be running.',
);

export const UNKNOWN_OUTCOME =
  'Its outcome is unknown: it may or may not have taken effect. Check before you repeat it.';

/** Thrown by middleware that has lost track of a write, so that nothing in its batch follows it. */
export class LostWrite extends Refusal {
  constructor(cause: string) {
    super('internal_error', `${cause} ${UNKNOWN_OUTCOME}`);
  }
}
