import type { Handover } from '../core/handover';
import type { Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { Decision, PausedCall } from '../core/pause';
import type { ToolCall, ValidatedCall } from '../core/tool-call';
import type { Progress, ToolContext } from '../core/tool-context';
import type { ToolEvent } from '../core/tool-event';
import type { ToolRegistry } from '../registry/tool-registry';
import type { Journal } from './journal/journal';
import type { Locks } from './schedule/locks';

// Hooks that take a context are declared as methods. That makes a `Dispatcher<User>` assignable
// to a plain `Dispatcher`, which is what code that passes `state` through asks for.

/** What a dispatcher takes, and what a view from `with` adds to it. */
export interface Hooks<State = unknown> {
  /**
   * Your container's look-up: gives the instance of a service class, or a promise of it. Asked once
   * per class per batch. Default: `new type()`, once.
   */
  resolve?(
    this: void,
    type: new (...args: unknown[]) => object,
    context: ToolContext<State>,
  ): unknown;
  /**
   * Says whether the caller may make a call, before anyone is asked to approve it. Only `true` lets
   * it go on. A string is the reason that the model reads.
   */
  authorize?(
    this: void,
    call: ValidatedCall,
    context: ToolContext<State>,
  ): boolean | string | Promise<boolean | string>;
  /** Decides a call that would otherwise pause. `undefined` leaves it undecided. */
  approve?(
    this: void,
    call: PausedCall,
    context: ToolContext<State>,
  ): Decision | undefined | Promise<Decision | undefined>;
  /** The first is the outermost. */
  middleware?: Middleware<State> | readonly Middleware<State>[];
  /** Gives what the model may read of a service's own exception. `undefined` leaves it masked. */
  mapError?(this: void, error: unknown, context: ToolContext<State>): string | undefined;
  /** Gets the real exception behind an `internal_error`. Default: writes it to stderr. */
  onError?: (error: unknown, call: ToolCall) => unknown;
  /** Told what happens to each call. If it throws, `onError` hears of it and the batch goes on. */
  onEvent?: (event: ToolEvent) => unknown;
  /** For an integration: what its hooks and tools find as `context.host`, such as the request. */
  host?: unknown;
}

export interface DispatcherOptions<State = unknown> extends Hooks<State> {
  /** Default: the global registry. */
  registry?: ToolRegistry;
  /** How many Parallel calls of one batch or conversation run at once. Default: 8. */
  maxConcurrency?: number;
  /** How long a call may run, unless its tool says otherwise. Default: 60,000. */
  timeoutMs?: number;
  limits?: Partial<Limits>;
  /** Remembers the batches that have an `idempotencyKey`. Default: a `MemoryJournal`. */
  journal?: Journal;
  /** Keeps locks, and each conversation's writes, apart among all dispatchers that share it. */
  locks?: Locks;
}

export interface DispatchOptions<State = unknown> extends Pick<
  Hooks<State>,
  'resolve' | 'onEvent'
> {
  /** Reaches tools as `context.state`. It is never stored or shown to the model. */
  state?: State;
  /** Finished calls keep their results, running ones get their signal, and none starts. */
  signal?: AbortSignal;
  /** Gets what tools report through `context.progress`. */
  onProgress?: (update: Progress & { callId: string; name: string }) => unknown;
  /** Batches with the same id keep one order, by arrival. */
  conversationId?: string;
  /** Names this batch, so that it can pause and its writes run at most once. */
  idempotencyKey?: string;
  /** Ends the pauses of a paused batch, by the ids of their results. */
  decisions?: Readonly<Record<string, Decision>>;
  /** Once a write has failed or been denied, the batch's later writes are `aborted`. */
  stopOnError?: boolean;
  /**
   * Runs the one call that another dispatcher has handed over, and which that one has ordered and
   * locked. For a write, `dispatch` then resolves only when the call has really ended.
   */
  handover?: Handover;
}
