import type { Class } from '../../../decorators/options';

/** What becomes of a DTO's properties that have no validator, and that nothing else declares. */
export interface UnvalidatedPolicy {
  /** Whether the model may set them. */
  readonly admits: boolean;
  /** Is told of those that the model may not set. */
  readonly onOmitted?: (dto: Class, keys: readonly string[]) => void;
}

export const OMIT_UNVALIDATED: UnvalidatedPolicy = { admits: false };
