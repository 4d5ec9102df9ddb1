import { DEFAULT_LIMITS } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import { wrongArgument } from '../../core/wrong-argument';
import { BraceDepth } from './brace-depth';

/** A field that a server may leave out or set to null. */
export type Maybe<T> = T | null | undefined;

/** A call with its arguments as they came. An empty id is no id. */
export function readCall(id: Maybe<string>, name: Maybe<string>, args: unknown): ToolCall {
  return { ...(id ? { id } : {}), name: name ?? '', arguments: args ?? undefined };
}

/** Whether arguments hold an object to its closing brace, so that nothing more can belong to them. */
export function isWhole(args: unknown): boolean {
  if (typeof args !== 'string') return args != null;
  if (!args.trimEnd().endsWith('}')) return false;
  // Parsing takes up to twenty times the text's size, so that waits until a limit has allowed it.
  if (args.length > DEFAULT_LIMITS.maxArgumentBytes) {
    const braces = new BraceDepth();
    braces.read(args);
    return braces.closed;
  }
  try {
    JSON.parse(args);
    return true;
  } catch {
    return false;
  }
}

/** Some servers open every call with `{}`, and send its real arguments afterwards. */
export const isPlaceholder = (args: unknown) => args === '{}';

/** A reply of another shape would otherwise read as one without calls, and end the user's loop. */
export function wrongReply(format: string, expected: string, given: unknown): TypeError {
  return wrongArgument(`formats.${format}.parse needs ${expected}`, given);
}
