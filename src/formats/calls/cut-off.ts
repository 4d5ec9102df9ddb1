import { quote } from '../../core/excerpt';
import type { ToolCall } from '../../core/tool-call';

/** How a reply ended: cleanly, or with the cause that makes its calls unusable. */
export type Ending = 'clean' | { cause: string };

export const UNFINISHED = { cause: 'it stopped before its end' };
export const FAILED = { cause: 'the provider reported an error' };
/** They may belong to a call that would otherwise run without them. */
export const STRAY_ARGUMENTS = { cause: 'arguments came without their call' };

/** Providers keep adding stop reasons, so only those known to be clean are trusted. */
export function endingOf(reason: string, clean: readonly string[]): Ending {
  return clean.includes(reason.toLowerCase()) ? 'clean' : { cause: `stop reason ${quote(reason)}` };
}

export function cutOffMessage(cause: string): string {
  return `The reply was cut off or refused (${cause}), so this call did not run.`;
}

/** The calls as they are after a clean ending, and otherwise marked so that none of them runs. */
export function withEnding(calls: ToolCall[], ending: Ending): ToolCall[] {
  if (ending === 'clean') return calls;
  const message = cutOffMessage(ending.cause);
  return calls.map((call) => ({ ...call, error: { code: 'truncated_call', message } }));
}
