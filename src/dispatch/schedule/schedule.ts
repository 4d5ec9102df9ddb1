import { AsyncLocalStorage } from 'node:async_hooks';
import { HeldLocks } from './held-locks';
import { Lane } from './lane';
import type { Locks } from './locks';
import { MemoryLocks } from './memory-locks';

/** The call that the running code is part of, so that what it dispatches need not wait for it. */
const currentSlot = new AsyncLocalStorage<Slot | undefined>();

/** Order and locks, for a dispatcher and its views. */
export class Schedule {
  /** The lane of each conversation that has something in progress. */
  readonly #lanes = new Map<string, Lane>();
  readonly locks: Locks;
  /** Within one process a lane keeps a conversation's writes apart. Beyond it, a lock must. */
  readonly locksConversations: boolean;

  constructor(
    readonly maxConcurrency: number,
    sharedLocks: Locks | undefined,
  ) {
    this.locks = sharedLocks ?? new MemoryLocks();
    this.locksConversations = sharedLocks !== undefined;
  }

  /** Queues a batch: inside the call that dispatched it, or else in its conversation. */
  join(conversationId: string | undefined, parent?: Slot): Turn {
    const outer = liveSlot(parent ?? currentSlot.getStore());
    const lane = this.#laneFor(conversationId, outer, parent);
    return new Turn(this, lane, conversationId, outer, parent ? parent.turn.caller : outer);
  }

  /** A turn that waits for nobody, for a call that another dispatcher has put in order. */
  apart(conversationId: string | undefined): Turn {
    return new Turn(this, new Lane(), conversationId, undefined, undefined);
  }

  release(conversationId: string): boolean {
    return this.#lanes.get(conversationId)?.release() ?? false;
  }

  #laneFor(conversationId: string | undefined, outer: Slot | undefined, parent?: Slot): Lane {
    for (let slot = outer; slot; slot = slot.turn.outer) {
      const { turn } = slot;
      const isSameConversation =
        conversationId !== undefined && turn.conversationId === conversationId;
      const isInside = slot === parent || (turn.schedule === this && isSameConversation);
      if (isInside && !slot.isOver) return turn.lane.inner();
    }
    if (conversationId === undefined) return new Lane();
    let lane = this.#lanes.get(conversationId);
    if (!lane) {
      lane = new Lane(undefined, () => this.#lanes.delete(conversationId));
      this.#lanes.set(conversationId, lane);
    }
    return lane;
  }
}

/** Skips ended calls, or a timer that dispatches and sets the next timer would keep them all. */
function liveSlot(slot: Slot | undefined): Slot | undefined {
  while (slot?.isOver && !slot.locks?.keys.length) slot = slot.turn.outer;
  return slot;
}

/** One batch's place in a lane. */
export class Turn {
  /** Resolves when earlier batches have started all their calls. Undefined if there are none. */
  readonly arrival: Promise<void> | undefined;

  constructor(
    readonly schedule: Schedule,
    readonly lane: Lane,
    readonly conversationId: string | undefined,
    /** The call that dispatched this batch. */
    readonly outer: Slot | undefined,
    /** The call whose code gave this batch its listeners. Usually there is none. */
    readonly caller: Slot | undefined,
  ) {
    this.arrival = lane.enter();
  }

  /** Runs a listener as no part of the call that set it off, so that what it dispatches queues. */
  outside<T>(run: () => T): T {
    return currentSlot.getStore() === this.caller ? run() : currentSlot.run(this.caller, run);
  }

  /** The key that each write must lock, if any. It sorts before the `tool:` keys of `lock`. */
  get conversationKey(): string | undefined {
    const { schedule, conversationId } = this;
    if (!schedule.locksConversations || conversationId === undefined) return undefined;
    return `conversation:${conversationId}`;
  }

  /** Whether a call has to wait for `lane.change()`. A write runs alone, or is refused. */
  mustWait(isWrite: boolean): boolean {
    const { lane, schedule } = this;
    return isWrite ? lane.isFull(1) && !lane.isBlocked : lane.isFull(schedule.maxConcurrency);
  }

  /** A batch that gave up waiting still hands its turn on when that comes. */
  leave(): void {
    if (this.arrival) void this.arrival.then(() => this.lane.leave());
    else this.lane.leave();
  }
}

/** One call's place in its batch's turn, with the locks that it holds. */
export class Slot {
  /** The call has its result. What its code dispatches from now on queues like anyone else. */
  isOver = false;
  locks: HeldLocks | undefined;
  /** The end of each write that this call dispatched, and that was given up on while it ran. */
  #nestedWrites: Set<Promise<unknown>> | undefined;

  constructor(
    readonly turn: Turn,
    /** Whether to run the call `within` this slot. That slows every promise, so only some calls do. */
    readonly isTracked = false,
  ) {}

  /** Runs the call, so that what it dispatches is known to come from inside it. */
  within<T>(run: () => T): T {
    return currentSlot.run(this, run);
  }

  /** Starts the set of locks that this call holds. Failures to free one go to `onError`. */
  openLocks(onError: (error: unknown) => void): HeldLocks {
    return (this.locks = new HeldLocks(this.turn.schedule.locks, this.#outerLocks, onError));
  }

  /** The keys that this call holds, and those of the calls around it. */
  get heldKeys(): string[] | undefined {
    return (this.locks ?? this.#outerLocks)?.keys;
  }

  get #outerLocks(): HeldLocks | undefined {
    const { locks } = this.turn.schedule;
    let outer = this.turn.outer;
    while (outer && !(outer.locks && outer.turn.schedule.locks === locks)) outer = outer.turn.outer;
    return outer?.locks;
  }

  /** Keeps the conversation's later writes from starting until this abandoned one has `ended`. */
  block(ended: Promise<unknown>): void {
    const { lane, outer } = this.turn;
    lane.block(ended, () => this.#unlockConversation());
    for (let slot = outer; slot && lane.isInside(slot.turn.lane); slot = slot.turn.outer) {
      const writes = (slot.#nestedWrites ??= new Set()).add(ended);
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
    // Those writes have borrowed this key, and keep it until they end or are released.
    this.#unlockConversation();
    for (const write of this.#nestedWrites ?? []) await write;
    return end;
  }

  #unlockConversation(): void {
    const key = this.turn.conversationKey;
    if (key) void this.locks?.release([key]);
  }
}
