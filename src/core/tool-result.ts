import type { ContentPart } from './tool-content';
import { wrongArgument } from './wrong-argument';

/** Why a call failed. */
export type ErrorCode =
  | 'unknown_tool'
  | 'malformed_call'
  | 'truncated_call'
  | 'invalid_arguments'
  | 'limit_exceeded'
  | 'denied'
  | 'tool_error'
  | 'internal_error'
  | 'timeout'
  | 'aborted';

/** The one answer to a call. */
export type ToolResult = {
  /** The call's id or, if it had none, one made from its position. */
  id: string;
  name: string;
  /** What the model reads. */
  text: string;
} & (
  | {
      status: 'ok';
      /** What the tool returned. From a journal or a worker: its JSON form or, if huge, `text`. */
      value: unknown;
      /** The parts of a returned `ToolContent`. `text` then names each part that is not text. */
      content?: readonly ContentPart[];
    }
  | { status: 'error'; error: { code: ErrorCode; message: string } }
  | {
      status: 'pending';
      /** Plain JSON for an approval screen. Absent on a call that only waits behind another. */
      approval?: { description: string; arguments: unknown };
    }
);

/** The result of a call that failed. */
export function failure(id: string, name: string, code: ErrorCode, message: string): ToolResult {
  const text = message.toWellFormed();
  return { id, name, text, status: 'error', error: { code, message: text } };
}

/** A pending call has no answer yet, so no reply can be written around it. */
export function assertAnswered(results: readonly ToolResult[]): void {
  if (!results?.find) throw wrongArgument('reply() needs the results of dispatch()', results);
  const pending = results.find((result) => result.status === 'pending');
  if (!pending) return;
  throw new Error(
    `The call to ${pending.name} is waiting for approval, so there is no reply yet. ` +
      'Use dispatch() to see pending results, then dispatch the same calls with { decisions }.',
  );
}
