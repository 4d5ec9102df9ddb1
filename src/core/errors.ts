import { brand } from '../runtime/classes';
import type { ErrorCode } from './tool-result';

/** A failure that the model should read. Any other exception from a tool is masked. */
export class ToolError extends Error {
  override name = 'ToolError';

  static {
    brand(this, 'ToolError');
  }
}

/**
 * Throw it from a tool that cannot tell whether its work took effect, as when a connection is lost
 * after a request has gone out. The model reads the message and, for a write, that the outcome is
 * unknown. The rest of the batch then does not start. A `cause` goes to `onError`.
 */
export class UnknownOutcomeError extends Error {
  override name = 'UnknownOutcomeError';

  static {
    brand(this, 'UnknownOutcomeError');
  }
}

/** A programmer's mistake in declaring a tool. The message names the place and the fix. */
export class ToolDefinitionError extends Error {
  override name = 'ToolDefinitionError';

  static {
    brand(this, 'ToolDefinitionError');
  }
}

/**
 * Ends a stream of calls whose reply was cut off or refused after its last complete call.
 * `dispatch` catches it and answers `truncated_call` for every call that has not started.
 */
export class TruncatedReplyError extends Error {
  override name = 'TruncatedReplyError';

  static {
    brand(this, 'TruncatedReplyError');
  }
}

/**
 * Answers a call with an error of this code, in words for the model. Throw it from a hook or from
 * middleware. A `cause` goes to `onError`, and never to the model.
 *
 * @example throw new Refusal('limit_exceeded', 'Too many calls. Wait a minute.', { retryable: true })
 */
export class Refusal extends Error {
  override name = 'Refusal';
  /**
   * The refusal is not recorded under an `idempotencyKey`, so a repeat tries the call again. It has
   * no effect once the tool has been entered.
   */
  readonly retryable: boolean;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options: { retryable?: boolean; cause?: unknown } = {},
  ) {
    super(message, options);
    this.retryable = options.retryable === true;
  }

  static {
    brand(this, 'Refusal');
  }
}
