import type { CallStream, ToolCall } from './tool-call';
import type { ToolInfo } from './tool-info';
import type { ToolResult } from './tool-result';
import { wrongArgument } from './wrong-argument';

/** How one provider writes tool definitions, calls and results. */
export interface Format<Definitions, Reply, Event, Messages, Options = never> {
  /** The definitions to send with a request. */
  describe(infos: readonly ToolInfo[], options?: Options): Definitions;
  /** The calls in a whole reply. Those of a reply that was cut off carry an `error`. */
  parse(reply: Reply, infos?: readonly ToolInfo[]): ToolCall[];
  /**
   * The calls in a streamed reply, each as soon as it is complete. If the reply was cut off, the
   * stream yields a call with a `truncated_call` error or throws a `TruncatedReplyError`.
   */
  stream(events: AsyncIterable<Event> | Iterable<Event>, infos?: readonly ToolInfo[]): CallStream;
  /** What to append to the conversation. Throws if a result is pending. */
  reply(results: readonly ToolResult[]): Messages;
}

/** Throws unless `format` has the method that the caller is about to use. */
export function assertFormat(format: object, method: 'describe' | 'parse'): void {
  if (method in Object(format)) return;
  throw wrongArgument('The first argument must be a format, such as formats.openaiChat', format);
}
