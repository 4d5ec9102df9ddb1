import { wrongArgument } from '../runtime/messages';
import type { Pause } from './pause';
import type { ToolCall } from './tool-call';
import type { ContentPart } from './tool-content';

/** Why a call failed. */
export type ErrorCode =
  /** No visible tool has the name. */
  | 'unknown_tool'
  /** The arguments are not one JSON object, or the markup has two readings. */
  | 'malformed_call'
  /** The arguments stop early, or the reply was cut off. */
  | 'truncated_call'
  /** The message lists up to 20 problems, each with its path. */
  | 'invalid_arguments'
  /** The call or its batch is beyond a limit. */
  | 'limit_exceeded'
  /** `authorize` or an approver refused the call, or nobody could approve it. */
  | 'denied'
  /** The tool threw a `ToolError`, or returned an `Error`. */
  | 'tool_error'
  /** Any other exception, which goes to `onError`. The tool may have run. */
  | 'internal_error'
  /** The call took too long. `ran` says whether it had started. */
  | 'timeout'
  /** The call was stopped or never started. `ran` says which. */
  | 'aborted';

/** The one answer to a call. */
export type ToolResult = {
  /** The call's id or, if it had none, one made from its position. */
  id: string;
  name: string;
  /** What the model reads. */
  text: string;
  /** The call's `caller`, if it had one. */
  caller?: ToolCall['caller'];
  /**
   * Whether the tool ran. The dispatcher sets it on every result that it gives. `false` holds for
   * good, unless the result is pending or `retryable`.
   */
  ran?: Outcome['ran'];
  /** Names the call's record, if it has one, for `dispatcher.calls` and `resume`. */
  ref?: string;
  /** Only this attempt failed. The call is still open, and a repeat under its key may run it. */
  retryable?: true;
} & (
  | {
      status: 'ok';
      /**
       * What the tool returned. From a journal or a worker it is the JSON form or, for a huge one,
       * `text`. A journal keeps 1,000,000 characters of it, and ten times that for a script's call.
       */
      value: unknown;
      /** The parts of a returned `ToolContent`. `text` then names each part that is not text. */
      content?: readonly ContentPart[];
    }
  | { status: 'error'; error: { code: ErrorCode; message: string } }
  | (Pause & {
      /** The call waits for a decision or, if it has no part of a `Pause`, behind another call. */
      status: 'pending';
      /** Why the decision just given was not taken. For the person who sent it, not the model. */
      problems?: string;
    })
);

/** A result once the dispatcher has said whether its tool ran. */
export type CallResult = ToolResult & Pick<Outcome, 'ran'>;

/** A call's result, and whether its tool ran. */
export interface Outcome {
  result: ToolResult;
  /**
   * `true`: the tool was entered and has ended, well or not. `false`: it had no effect.
   * `'unknown'`: it was given up on or lost while it ran, or another attempt may have entered it.
   */
  ran: boolean | 'unknown';
}

/** What the model is told of a write whose `ran` is `'unknown'`. */
export const UNKNOWN_OUTCOME =
  'Its outcome is unknown: it may or may not have taken effect. Check before you repeat it.';

/** Starts the line that goes before the text of a call whose arguments were edited. */
export const EDIT_NOTE = 'The user changed the arguments. The call ran with';

/** The result of a call that failed. */
export function failure(id: string, name: string, code: ErrorCode, message: string): ToolResult {
  const text = message.toWellFormed();
  return { id, name, text, status: 'error', error: { code, message: text } };
}

/** Throws if a result is pending, since no reply can be written without its answer. */
export function assertAnswered(results: readonly ToolResult[]): void {
  if (!results?.find) throw wrongArgument('reply() needs the results of dispatch()', results);
  const pending = results.find((result) => result.status === 'pending');
  if (!pending) return;
  const awaited = pending.question ? 'an answer' : pending.external ? 'the client' : 'approval';
  throw new Error(
    `The call to ${pending.name} is waiting for ${awaited}, so there is no reply yet. ` +
      'Use dispatch() to see pending results, then dispatch the same calls with { decisions }.',
  );
}
