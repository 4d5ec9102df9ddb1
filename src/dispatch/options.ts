import type { Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { ToolCall, ValidatedCall } from '../core/tool-call';
import type { Progress, ToolContext } from '../core/tool-context';
import type { ToolRegistry } from '../registry/tool-registry';
import type { Journal } from './journal/journal';

/** Gives the instance of a service class, or a promise of it. Asked once per class per batch. */
export type Resolve = (type: new (...args: unknown[]) => object, context: ToolContext) => unknown;

export interface DispatcherOptions {
  /** Default: the global registry. */
  registry?: ToolRegistry;
  /** Your container's look-up. Default: `new type()`, once. */
  resolve?: Resolve;
  /** How many Parallel calls of one batch or conversation run at once. Default: 8. */
  maxConcurrency?: number;
  /** How long a call may run, unless its tool says otherwise. Default: 60,000. */
  timeoutMs?: number;
  /** The first is the outermost. */
  middleware?: Middleware | readonly Middleware[];
  /** Gets the real exception behind an `internal_error`. Default: writes it to stderr. */
  onError?: (error: unknown, call: ToolCall) => unknown;
  limits?: Partial<Limits>;
  /** Decides a call that needs approval. `undefined` leaves it undecided. */
  approve?: (
    call: ValidatedCall,
    context: ToolContext,
  ) => boolean | undefined | Promise<boolean | undefined>;
  /** Remembers the batches that have an `idempotencyKey`. Default: a `MemoryJournal`. */
  journal?: Journal;
}

export interface DispatchOptions {
  /** Reaches tools as `context.state`. It is never stored or shown to the model. */
  state?: unknown;
  /** Finished calls keep their results, running ones get their signal, and none starts. */
  signal?: AbortSignal;
  /** Overrides the dispatcher's, for example with a request's scope. */
  resolve?: Resolve;
  /** Gets what tools report through `context.progress`. */
  onProgress?: (update: Progress & { callId: string; name: string }) => unknown;
  /** Batches with the same id keep one order, by arrival. */
  conversationId?: string;
  /** Names this batch, so that it can pause for approval and its writes run at most once. */
  idempotencyKey?: string;
  /** Approves or denies the pending calls of a paused batch, by the ids of their results. */
  decisions?: Readonly<Record<string, boolean>>;
}
