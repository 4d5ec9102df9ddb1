import { AsyncLocalStorage } from 'node:async_hooks';
import { HeldLocks } from './held-locks';
import { Queue } from './queue';
import { type Locks, MemoryLocks } from './locks';

/** The call that the running code is part of, so that what it dispatches need not wait for it. */
const currentCall = new AsyncLocalStorage<CallPlace | undefined>();

/** Order and locks, for a dispatcher and its views. */
export class Schedule {
  /** The queue of each conversation that has something in progress. */
  readonly #queues = new Map<string, Queue>();
  readonly locks: Locks;
  /** With shared locks, each write locks its conversation: a queue keeps order only in one process. */
  readonly locksConversations: boolean;

  constructor(
    readonly maxConcurrency: number,
    sharedLocks: Locks | undefined,
  ) {
    this.locks = sharedLocks ?? new MemoryLocks();
    this.locksConversations = sharedLocks !== undefined;
  }

  /** Queues a batch: inside the call that dispatched it, or else in its conversation. */
  join(conversationId: string | undefined, parent?: CallPlace): BatchPlace {
    const outer = liveCall(parent ?? currentCall.getStore());
    const queue = this.#queueFor(conversationId, outer, parent);
    return new BatchPlace(this, queue, conversationId, outer, parent ? parent.batch.caller : outer);
  }

  /** A place that waits for nobody, for a call that another dispatcher has put in order. */
  apart(conversationId: string | undefined): BatchPlace {
    return new BatchPlace(this, new Queue(), conversationId, undefined, undefined);
  }

  release(conversationId: string): boolean {
    return this.#queues.get(conversationId)?.release() ?? false;
  }

  #queueFor(
    conversationId: string | undefined,
    outer: CallPlace | undefined,
    parent?: CallPlace,
  ): Queue {
    for (let call = outer; call; call = call.batch.outer) {
      const { batch } = call;
      const isSameConversation =
        conversationId !== undefined && batch.conversationId === conversationId;
      const isInside = call === parent || (batch.schedule === this && isSameConversation);
      if (isInside && !call.isOver) return batch.queue.inner();
    }
    if (conversationId === undefined) return new Queue();
    let queue = this.#queues.get(conversationId);
    if (!queue) {
      queue = new Queue(undefined, () => this.#queues.delete(conversationId));
      this.#queues.set(conversationId, queue);
    }
    return queue;
  }
}

/** Skips finished ancestors, so that a recurring timer that dispatches does not leak them. */
function liveCall(call: CallPlace | undefined): CallPlace | undefined {
  while (call?.isOver && !call.locks?.keys.length) call = call.batch.outer;
  return call;
}

/** One batch's place in a queue. */
export class BatchPlace {
  /** Resolves when earlier batches have started all their calls. Undefined if there are none. */
  readonly arrival: Promise<void> | undefined;

  constructor(
    readonly schedule: Schedule,
    readonly queue: Queue,
    readonly conversationId: string | undefined,
    /** The call that dispatched this batch. */
    readonly outer: CallPlace | undefined,
    /** The call whose code gave this batch its listeners. Usually there is none. */
    readonly caller: CallPlace | undefined,
  ) {
    this.arrival = queue.enter();
  }

  /** Runs a listener as no part of the call that set it off, so that what it dispatches queues. */
  outside<T>(run: () => T): T {
    return currentCall.getStore() === this.caller ? run() : currentCall.run(this.caller, run);
  }

  /** The key that each write must lock, if any. It sorts before the `tool:` keys of `lock`. */
  get conversationKey(): string | undefined {
    const { schedule, conversationId } = this;
    if (!schedule.locksConversations || conversationId === undefined) return undefined;
    return `conversation:${conversationId}`;
  }

  /** Whether a call has to wait for `queue.change()`. A write runs alone, or is refused. */
  mustWait(isWrite: boolean): boolean {
    const { queue, schedule } = this;
    return isWrite ? queue.isFull(1) && !queue.isBlocked : queue.isFull(schedule.maxConcurrency);
  }

  /** A batch that gave up waiting still makes way once it is at the front. */
  leave(): void {
    if (this.arrival) void this.arrival.then(() => this.queue.leave());
    else this.queue.leave();
  }
}

/** One call's place in its queue, with the locks that it holds. */
export class CallPlace {
  /** The call has its result. What its code dispatches from now on queues like anyone else. */
  isOver = false;
  locks: HeldLocks | undefined;
  /** The end of each write that this call dispatched, and that was given up on while it ran. */
  #nestedWrites: Set<Promise<unknown>> | undefined;

  constructor(
    readonly batch: BatchPlace,
    /** Whether to run the call `within` this place. That slows every promise, so only some calls do. */
    readonly isTracked = false,
  ) {}

  /** Runs the call, so that what it dispatches is known to come from inside it. */
  within<T>(run: () => T): T {
    return currentCall.run(this, run);
  }

  /** Starts the set of locks that this call holds. Failures to free one go to `onError`. */
  openLocks(onError: (error: unknown) => void): HeldLocks {
    return (this.locks = new HeldLocks(this.batch.schedule.locks, this.#outerLocks, onError));
  }

  /** The keys that this call holds, and those of the calls around it. */
  get heldKeys(): string[] | undefined {
    return (this.locks ?? this.#outerLocks)?.keys;
  }

  get #outerLocks(): HeldLocks | undefined {
    const { locks } = this.batch.schedule;
    let outer = this.batch.outer;
    while (outer && !(outer.locks && outer.batch.schedule.locks === locks))
      outer = outer.batch.outer;
    return outer?.locks;
  }

  /** Keeps the conversation's later writes from starting until this abandoned one has `ended`. */
  block(ended: Promise<unknown>): void {
    const { queue, outer } = this.batch;
    queue.block(ended, () => this.#unlockConversation());
    for (let call = outer; call && queue.isInside(call.batch.queue); call = call.batch.outer) {
      const writes = (call.#nestedWrites ??= new Set()).add(ended);
      void ended.then(() => writes.delete(ended));
    }
  }

  /** A write that this call dispatched was given up on, and may still be running. */
  get hasAbandonedWrite(): boolean {
    return (this.#nestedWrites?.size ?? 0) > 0;
  }

  /** As the call's own `ended`, but it also waits for the abandoned writes inside the call. */
  async whollyEnded(ended: Promise<unknown> | undefined): Promise<unknown> {
    const end = await ended;
    // Give up the conversation's key now. Nested writes that borrowed it keep it until they end.
    this.#unlockConversation();
    for (const write of this.#nestedWrites ?? []) await write;
    return end;
  }

  #unlockConversation(): void {
    const key = this.batch.conversationKey;
    if (key) void this.locks?.release([key]);
  }
}
