import type { ToolInfo } from './tool-info';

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
  /** Aborts when the call times out or its batch is aborted. */
  abstract readonly signal: AbortSignal;
  /** The id that the call's result has. */
  abstract readonly callId: string;
  /** The caller's `conversationId`, if it gave one. */
  abstract readonly conversationId: string | undefined;
  /** The tool being called. */
  abstract readonly tool: ToolInfo;
  /** Reports to the caller's `onProgress`. Ignored once the call has been answered. */
  abstract readonly progress: (update: Progress) => void;
}
