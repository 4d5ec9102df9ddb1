import { brand } from './brand';
import type { ErrorCode } from './tool-result';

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
