import type { ErrorCode } from './tool-result';

/** Why a call is answered without running, in words for the model. */
export class Refusal extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}
