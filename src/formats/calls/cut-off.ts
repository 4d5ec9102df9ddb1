import { quote } from '../../core/excerpt';
import type { ToolCall } from '../../core/tool-call';

/** How a reply ended: cleanly, or with the cause that makes its calls unusable. */
export type Ending = 'clean' | BadEnding;

export interface BadEnding {
  /** Why the calls did not run, in words for the model. */
  cause: string;
  /** The provider's stop reason. There is none if the reply broke off. */
  reason?: string;
  /** The reply is whole, and the provider rejected a call in it. */
  isRejection?: true;
}

export const UNFINISHED = { cause: 'it stopped before its end' };
export const FAILED = { cause: 'the provider reported an error', reason: 'error' };
export const REFUSED = { cause: 'the model refused', reason: 'refusal' };
/** Running the later calls without the earlier ones would run them out of order. */
export const START_MISSED = { cause: 'its start was missed' };
/** Arguments that match no call. They may be those of one that would otherwise run without them. */
export const STRAY_ARGUMENTS = { cause: 'arguments came without their call' };

/** Providers keep adding stop reasons, so only those known to be clean are trusted. */
export function endingOf(reason: string, clean: readonly string[]): Ending {
  if (clean.includes(reason.toLowerCase())) return 'clean';
  return { cause: `stop reason ${quote(reason)}`, reason };
}

/** A reply may say how it ended in several places. One bad word outweighs the rest. */
export function worstOf(endings: readonly Ending[]): Ending {
  return endings.find((ending) => ending !== 'clean') ?? 'clean';
}

/** What each call of such a reply is answered. */
export function errorOf({ cause, isRejection }: BadEnding): NonNullable<ToolCall['error']> {
  const [code, fate] = isRejection
    ? (['malformed_call', 'rejected'] as const)
    : (['truncated_call', 'cut off or refused'] as const);
  return { code, message: `The reply was ${fate} (${cause}), so this call did not run.` };
}

/** The calls as they are after a clean ending, and otherwise marked so that none of them runs. */
export function withEnding(calls: ToolCall[], ending: Ending): ToolCall[] {
  if (ending === 'clean') return calls;
  return calls.map((call) => ({ ...call, error: errorOf(ending) }));
}
