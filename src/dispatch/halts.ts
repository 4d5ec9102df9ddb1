import { Refusal } from '../core/errors';
import type { ErrorCode } from '../core/tool-result';

/** A refusal that also stops every later call of its batch. It is never recorded. */
export class Halt extends Refusal {
  constructor(code: ErrorCode, message: string) {
    super(code, message, { retryable: true });
  }
}

export const ABORTED = new Halt('aborted', 'The call was cancelled before it started.');

/** With an idempotency key another attempt may be running these calls, so this says less. */
export const ATTEMPT_ABORTED = new Halt(
  'aborted',
  'This attempt was cancelled before it started the call. Another attempt may have run it.',
);

export const BEHIND_UNKNOWN = new Halt(
  'aborted',
  'The call was not started, because an earlier call may still be running.',
);

export const JOURNAL_UNREACHABLE = new Halt(
  'internal_error',
  'This attempt did not start the call, because the record of earlier attempts cannot be reached.',
);

export const cutOff = (
  message = 'The reply was cut off, so this call was not run. Send it again.',
) => new Halt('truncated_call', message);

export const tooManyCalls = (maxCalls: number) =>
  new Halt('limit_exceeded', `Not run: a reply may have at most ${maxCalls} calls.`);

/** In place of `halt`, whose message would invite a second run, when the key is not new. */
export const unusableRepeat = ({ code }: Halt) =>
  new Halt(
    code,
    'This copy of the reply is incomplete or too long, but an earlier attempt has taken up its ' +
      'calls. This call may have run there. Check before you repeat it.',
  );
