import type { Delegate } from './handover';
import type { ToolCall } from './tool-call';
import type { ToolInfo } from './tool-info';
import type { ToolResult } from './tool-result';

/** How far a running call has come. */
export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** What a running tool knows about its call. Ask for it with `@Context()`. */
export abstract class ToolContext<State = unknown> {
  /** The caller's `state`, such as user and tenant. The model never sees it. */
  abstract readonly state: State;
  /** Aborts when the call times out, its batch is aborted, or a lock of it is lost. */
  abstract readonly signal: AbortSignal;
  /** The id that the call's result has. */
  abstract readonly callId: string;
  /** The caller's `conversationId`, if it gave one. */
  abstract readonly conversationId: string | undefined;
  /** On whose behalf the call is made: what the `principal` option gives. */
  abstract readonly principal: string | undefined;
  /** The tool being called. */
  abstract readonly tool: ToolInfo;
  /** Reports to the caller's `onProgress`. Ignored once the call has been answered. */
  abstract readonly progress: (update: Progress) => void;
  /** The validated answer to the tool's `ask`, if it had a question. */
  abstract readonly answer: unknown;
  /** What an integration attached to the dispatcher's view with its `host` option. */
  abstract readonly host: unknown;
  /** On a call that was handed over: what the sender's middleware gave in `onHandOver`. */
  abstract readonly carried: Readonly<Record<string, string>> | undefined;
  /** The same for every attempt at this call, and for no other call. Pass it to a payment API. */
  abstract readonly idempotencyKey: string;
  /**
   * Runs other tools from inside this one, with the same view, state and signal. They borrow this
   * call's locks, and wait only a second for a key that sorts before those, lest two calls deadlock.
   */
  abstract readonly dispatch: (calls: readonly ToolCall[]) => Promise<ToolResult[]>;
  /**
   * As `dispatch`, for a Sequential tool that does nothing but make calls, and so can be run again
   * from its start. Under an `idempotencyKey` the call is recorded by `name`, even if it is a read,
   * and it can pause. The tool's own result is then pending, whatever it returns, and a resume enters
   * the tool again and gives each earlier step its recorded result. So does a repeat after a crash.
   * Rejects once no further step can be made, as when the outcome of a write is unknown. If the tool
   * fails, the model is told which of its writes had run.
   */
  abstract readonly step: (name: string, call: Omit<ToolCall, 'id'>) => Promise<ToolResult>;
  /** For a tool that makes steps: the JSON `value` that the first attempt gave under this name. */
  abstract readonly remember: <Value>(name: string, value: Value) => Promise<Value>;
  /** Stores text with the journal for `forMs`, and gives a handle that nobody can guess. */
  abstract readonly keep: (text: string, options: { forMs: number }) => Promise<string>;
  /** The text behind a handle, if it was kept for this principal and conversation, and still is. */
  abstract readonly kept: (handle: string) => Promise<string | undefined>;
  /** For middleware, in place of `next()`: has `delegate` carry the call out somewhere else. */
  abstract readonly handOver: (delegate: Delegate) => Promise<ToolResult>;
}
