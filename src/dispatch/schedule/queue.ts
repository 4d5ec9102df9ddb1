/**
 * One order of calls: a batch's own, or a conversation's. Only the batch at the front starts
 * calls. It awaits each of its writes, so only reads have to be counted here.
 */
export class Queue {
  #isTaken = false;
  #waiting: (() => void)[] | undefined;
  /** Reads, and batches dispatched from inside a call, that have not ended. */
  #running = 0;
  /** For each write that was given up on and has not ended, the way to stop waiting for it. */
  #blockers: Set<() => void> | undefined;
  #wake: (() => void) | undefined;
  #inner: Queue | undefined;

  constructor(
    private readonly outer?: Queue,
    private readonly onIdle?: () => void,
  ) {}

  /** A write that was given up on may still be running, so no other may start. */
  get isBlocked(): boolean {
    return (this.#blockers?.size ?? 0) > 0;
  }

  /** Another batch waits to get to the front. */
  get hasQueue(): boolean {
    return (this.#waiting?.length ?? 0) > 0;
  }

  /** The queue for calls that a running call dispatches, which could never wait for that call. */
  inner(): Queue {
    if (this.#inner) return this.#inner;
    this.#running++;
    return (this.#inner = new Queue(this, () => {
      this.#inner = undefined;
      this.#end();
    }));
  }

  /** Goes to the front, or gives a promise of getting there. */
  enter(): Promise<void> | undefined {
    if (this.#isTaken) return new Promise((resolve) => (this.#waiting ??= []).push(resolve));
    this.#isTaken = true;
    return undefined;
  }

  leave(): void {
    const next = this.#waiting?.shift();
    this.#isTaken = next !== undefined;
    if (next) next();
    else this.#changed();
  }

  /** Whether `capacity` calls are running. An inner queue that only holds a blocker is not one. */
  isFull(capacity: number): boolean {
    return this.#running - (this.#inner?.isBlocked ? 1 : 0) >= capacity;
  }

  /** Resolves when `isFull` may have changed. Only the batch at the front waits here. */
  change(): Promise<void> {
    return new Promise((wake) => (this.#wake = wake));
  }

  /** Counts a read as running. Gives the function to call at its end. */
  startRead(): () => void {
    this.#running++;
    return () => this.#end();
  }

  /** Blocks this queue, and those around it, until `ended`. `onRelease` hears of an earlier end. */
  block(ended: Promise<unknown>, onRelease: () => void): void {
    const queues = this.#withOuter();
    const unblock = () => {
      for (const queue of queues) if (queue.#blockers!.delete(release)) queue.#changed();
    };
    const release = () => {
      onRelease();
      unblock();
    };
    for (const queue of queues) (queue.#blockers ??= new Set()).add(release);
    for (const queue of queues) queue.#changed();
    void ended.then(unblock);
  }

  /** Stops waiting for the writes that block this queue, and says whether there were any. */
  release(): boolean {
    const releases = [...(this.#blockers ?? [])];
    for (const release of releases) release();
    return releases.length > 0;
  }

  isInside(queue: Queue): boolean {
    return this.outer !== undefined && (this.outer === queue || this.outer.isInside(queue));
  }

  #withOuter(): Queue[] {
    return this.outer ? [this, ...this.outer.#withOuter()] : [this];
  }

  #end(): void {
    this.#running--;
    this.#changed();
  }

  #changed(): void {
    this.#wake?.();
    this.#wake = undefined;
    if (!this.#isTaken && this.#running === 0 && !this.isBlocked) this.onIdle?.();
  }
}
