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
   * The call stays open, so that a repeat under its `idempotencyKey` tries it again. It has no effect
   * once the tool has been entered, unless `ran` is false.
   */
  readonly retryable: boolean;
  /** From inside a tool: the call has certainly had no effect, as when a server turned it away. */
  readonly ran: false | undefined;
  /**
   * It turns this caller away, not the call. That is final for a first attempt, but leaves the call
   * open if it is being repeated or resumed. Default: true for `denied` and `unknown_tool`.
   */
  readonly isOfCaller: boolean;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options: { retryable?: boolean; ran?: false; isOfCaller?: boolean; cause?: unknown } = {},
  ) {
    super(message, options);
    this.retryable = options.retryable === true;
    this.ran = options.ran;
    this.isOfCaller = options.isOfCaller ?? (code === 'denied' || code === 'unknown_tool');
  }

  static {
    brand(this, 'Refusal');
  }
}

/** Why the journal refused what the program asked of it. */
export type JournalErrorCode =
  /** There is no such call or paused batch, or its record is no longer kept. */
  | 'not_found'
  /** The batch belongs to another principal. */
  | 'not_owner'
  /** The `idempotencyKey` was used for other calls. */
  | 'key_reused'
  /** The call's status does not allow this, as when another decision was first. */
  | 'wrong_status'
  /** The decision is of the wrong kind, or does not pass the schema. */
  | 'invalid_decision'
  /** The record lacks arguments that are needed, since they are secret. */
  | 'secret_arguments'
  /** A later release wrote the record. */
  | 'unknown_version'
  /** The store could lose a record, so that a write would run twice. */
  | 'unsafe_store'
  /** A `MemoryJournal` has no room left. */
  | 'full';

/** The journal refused what the program asked of it. No write was run. */
export class JournalError extends Error {
  override name = 'JournalError';

  constructor(
    readonly code: JournalErrorCode,
    message: string,
  ) {
    super(message);
  }

  static {
    brand(this, 'JournalError');
  }
}
