import type { ErrorCode } from './tool-result';

/** Why a call is answered without running, in words for the model. */
export class Refusal extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    /** A `cause` is an exception from the application's code, for `onError` and not the model. */
    options?: { cause: unknown },
  ) {
    super(message, options);
  }
}
