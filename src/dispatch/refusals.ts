// What the model reads when the dispatcher itself, and not a tool or a hook, stops a call.
import { Refusal } from '../core/errors';
import {
  type CallResult,
  type ErrorCode,
  failure,
  type ToolResult,
  UNKNOWN_OUTCOME,
} from '../core/tool-result';
import type { RecordBody } from './journal/record';

/** A refusal that closes its call for good, even a paused one. */
export class Closing extends Refusal {
  constructor(
    code: ErrorCode,
    message: string,
    /** What the record says of it. */
    readonly noted: Pick<RecordBody, 'closedBy' | 'decision'> = {},
  ) {
    super(code, message);
  }
}

/** A refusal that is about one attempt, and leaves its call open. A tool with steps cannot catch it and go on. */
export class Trouble extends Refusal {
  constructor(code: ErrorCode, message: string, options: { cause?: unknown } = {}) {
    super(code, message, { ...options, retryable: true });
  }
}

export const ABORTED = new Trouble('aborted', 'The call was cancelled before it started.');

export const DRAINING = new Trouble(
  'aborted',
  'The call was not started, because the server is shutting down.',
);

export const JOURNAL_UNREACHABLE = new Trouble(
  'internal_error',
  'This attempt did not start the call, because the record of earlier attempts cannot be reached.',
);

export const JOURNAL_FULL = new Trouble(
  'internal_error',
  'The call was not started, because there is no room to record it.',
);

export const BEHIND_RETRYABLE = new Trouble(
  'aborted',
  'This attempt did not start the call, because an earlier call has to be tried again first.',
);

const MAY_BE_RUNNING = 'The call was not started, because an earlier call may still be running.';

/** Behind a write of the same batch. */
export const BEHIND_UNKNOWN = new Closing('aborted', MAY_BE_RUNNING);

/** Behind a write of another batch. */
export const CONVERSATION_BLOCKED = new Refusal('aborted', MAY_BE_RUNNING, { retryable: true });

export const BEHIND_FAILURE = new Closing(
  'aborted',
  'The call was not started, because an earlier write failed.',
);

export const TOOL_HAS_ENDED = new Closing(
  'aborted',
  'The call was not started, because the call that made it has ended.',
);

export const EXPIRED = new Closing(
  'denied',
  'The call did not run, because it waited for too long and has expired. If it is still wanted, ' +
    'send it again.',
  { closedBy: 'expiry' },
);

export const BEHIND_EXPIRED = new Closing(
  'aborted',
  'The call was not started, because an earlier call has expired.',
  { closedBy: 'expiry' },
);

export const OVERTAKEN = new Closing(
  'aborted',
  'The call did not run, and no longer can, because later calls have run in the meantime.',
  { closedBy: 'overtaking' },
);

export const SETTLED = new Closing(
  'aborted',
  'The call did not run: the conversation moved on before it started. If it is still wanted, ' +
    'send it again.',
  { closedBy: 'settle' },
);

/** For a call that paused, so that a late yes reads as a denial. */
export const SETTLED_PAUSE = new Closing('denied', SETTLED.message, SETTLED.noted);

/** For a call that its request meant as one more of the same. */
export const SETTLED_AFTER_EQUAL = new Closing(
  'aborted',
  'The call did not run: the conversation moved on before it started. An equal one before it was ' +
    'started. If it is still wanted once more, send it again.',
  SETTLED.noted,
);

/** For a call that may be one more of the same, or a retried request's repeat. */
export const SETTLED_BESIDE_EQUAL = new Closing(
  'aborted',
  'This call did not run, but an equal one was made earlier, perhaps for the same message. Check ' +
    'before you repeat it.',
  SETTLED.noted,
);

/**
 * For a write that another message has made, perhaps without the history showing it. The frameworks'
 * adapters look for "Repeat it only if" in stored histories, so those words must stay.
 */
export const madeAfterAll = (hasSucceeded: boolean) =>
  new Closing(
    'denied',
    `This call did not run, because an equal one ${hasSucceeded ? 'has succeeded' : 'was started'} for ` +
      'another message, although your history may not show it. Repeat it only if the user ' +
      'wants it a second time.',
    { closedBy: 'repeat' },
  );

/** For a late retry of a message, after a later message has settled or made this write. */
export const TURN_IS_OVER = new Closing(
  'aborted',
  'The call did not run, because it has been dealt with under another message of the user. Do ' +
    'not repeat it, unless the user asks in a new message.',
  SETTLED.noted,
);

/** For the further writes of that late retry. */
export const BEHIND_TURN_END = new Closing(
  'aborted',
  'The call did not run, because the user has sent another message since. Do not repeat it, unless ' +
    'the user asks in a new message.',
  SETTLED.noted,
);

export const cutOff = (
  message = 'The reply was cut off, so this call was not run. Send it again.',
) => new Trouble('truncated_call', message);

export const tooManyCalls = (maxCalls: number) =>
  new Trouble('limit_exceeded', `Not run: a reply may have at most ${maxCalls} calls.`);

/** In place of `cutOff` or `tooManyCalls`, which would invite a second run, when the key is not new. */
export const unusableRepeat = ({ code }: Refusal) =>
  new Trouble(
    code,
    'This copy of the reply is incomplete or too long, but an earlier attempt has taken up its ' +
      'calls. This call may have run there. Check before you repeat it.',
  );

export function denied(reason: string, who: RecordBody['decision']): Closing {
  const why = reason.trim() && ` The reason given: ${reason.trim()}`;
  const message = `The call was denied and did not run.${why}`;
  const decision = who && { ...who, deny: reason.trim() };
  return new Closing('denied', message, { closedBy: 'no', decision });
}

/** The refusal of a call that is no longer what a person was shown. */
export const changed = (what: string) =>
  new Closing(
    'denied',
    `The call was denied and did not run, because ${what} changed after the user had seen it. ` +
      'If it is still wanted, send it again.',
  );

type Named = Pick<ToolResult, 'id' | 'name'>;

/** The result of a call that `refusal` kept from running. */
export function refused(
  { id, name }: Named,
  { code, message }: Pick<Refusal, 'code' | 'message'>,
): CallResult {
  return { ...failure(id, name, code, message), ran: false };
}

/** The result of a call of which nobody can say whether it took effect. */
export function unknownOutcome(
  { id, name }: Named,
  why: string,
  code: ErrorCode = 'internal_error',
): CallResult {
  return { ...failure(id, name, code, `${why} ${UNKNOWN_OUTCOME}`.trim()), ran: 'unknown' };
}

export const NO_REPORT = 'An earlier attempt started this call and has not reported back.';

/** A result whose text starts with a line that is for the model. */
export function withNote<Result extends ToolResult>(result: Result, note: string): Result {
  const text = `${note}\n${result.text}`;
  if (result.status === 'error')
    return { ...result, text, error: { ...result.error, message: text } };
  if (result.status !== 'ok' || !result.content) return { ...result, text };
  return { ...result, text, content: [{ type: 'text', text: note }, ...result.content] };
}

/** Adds to a refusal that an earlier attempt started the call, or the model would think that none had. */
export function notingEarlierStart(result: CallResult, ran: CallResult['ran']): CallResult {
  if (result.status !== 'error') return result;
  const refusal = /[.!?]$/.test(result.text) ? result.text : `${result.text}.`;
  const text = `${refusal} However, an earlier attempt started this call, so it may have taken effect.`;
  return { ...result, ...failure(result.id, result.name, result.error.code, text), ran };
}

/** Adds to a refusal that it is only about the steps that are left, after some have made writes. */
export function notingProgress(result: CallResult): CallResult {
  const note =
    'An earlier attempt got part of the way. What follows is about the rest of the call. If you ' +
    'send that again, leave out the writes that were made.';
  return { ...withNote(result, note), ran: true };
}
