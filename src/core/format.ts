import { wrongArgument } from '../runtime/messages';
import type { CallStream, ToolCall } from './tool-call';
import type { ToolInfo } from './tool-info';
import type { ToolResult } from './tool-result';

/** The tools of a reply, for a format that needs their types to read it: a registry, or a list. */
export type ToolLookup = { get(name: string): ToolInfo | undefined } | readonly ToolInfo[];

export function findInfo(tools: ToolLookup, name: string): ToolInfo | undefined {
  return 'get' in tools ? tools.get(name) : tools.find((info) => info.name === name);
}

/** How one provider writes tool definitions, calls and results. */
export interface Format<Definitions, Reply, Event, Messages, Options = never> {
  /** The definitions to send with a request. */
  describe(infos: readonly ToolInfo[], options?: Options): Definitions;
  /** The calls in a whole reply. Those of a reply that was cut off carry an `error`. */
  parse(reply: Reply, tools?: ToolLookup): ToolCall[];
  /**
   * The calls in a streamed reply, each as soon as it is complete. If the reply was cut off, the
   * stream yields a call with a `truncated_call` error or throws a `TruncatedReplyError`.
   */
  stream(events: AsyncIterable<Event> | Iterable<Event>, tools?: ToolLookup): CallStream;
  /** What to append to the conversation. Throws if a result is pending. */
  reply(results: readonly ToolResult[]): Messages;
}

/** How a reply ended, and so what a loop does next. */
export interface ReplyEnding {
  /**
   * - `calls`: the model waits for the answers to its calls.
   * - `done`: the model has finished. No other kind means that.
   * - `paused`: the provider has more to do, and goes on when it is asked again.
   * - `cut_off`: the reply reached a limit, or stopped before its end.
   * - `failed`: the provider reported an error, a refusal or a reason that toolbind does not know.
   * - `unread_call`: the text holds a call that the server did not read as one.
   */
  kind: 'calls' | 'done' | 'paused' | 'cut_off' | 'failed' | 'unread_call';
  /** The provider's own word, such as `max_tokens`. For `unread_call`, the name of the dialect. */
  reason: string;
}

/** The format of an API whose replies say why they ended. */
export interface ProviderFormat<
  Definitions,
  Reply,
  Event,
  Messages,
  Options = never,
> extends Format<Definitions, Reply, Event, Messages, Options> {
  /** How a reply ended. Pass the whole reply, or all the events of a streamed one. */
  ending(reply: Reply | readonly Event[]): ReplyEnding;
}

/** Throws unless `format` has the method that the caller is about to use. */
export function assertFormat(format: object, method: 'describe' | 'parse'): void {
  if (method in Object(format)) return;
  throw wrongArgument('The first argument must be a format, such as formats.openaiChat', format);
}
