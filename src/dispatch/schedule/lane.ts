/**
 * One order of calls: a batch's own, or a conversation's. Batches take turns to start their
 * calls, and the one whose turn it is runs its Sequential calls itself.
 */
export class Lane {
  #taken = false;
  #queue: (() => void)[] | undefined;
  /** Parallel calls, and batches dispatched from inside a call, that have not ended. */
  #running = 0;
  /** Abandoned writes that have not ended. */
  #blockers = 0;
  #wake: (() => void) | undefined;
  #inner: Lane | undefined;

  constructor(
    readonly outer?: Lane,
    private readonly onIdle?: () => void,
  ) {}

  get blocked(): boolean {
    return this.#blockers > 0;
  }

  /** The lane for calls that a running call dispatches, which could never wait for that call. */
  inner(): Lane {
    if (this.#inner) return this.#inner;
    this.#running++;
    return (this.#inner = new Lane(this, () => {
      this.#inner = undefined;
      this.#end();
    }));
  }

  /** Takes the turn, or gives a promise of it. */
  enter(): Promise<void> | undefined {
    if (this.#taken) return new Promise((resolve) => (this.#queue ??= []).push(resolve));
    this.#taken = true;
    return undefined;
  }

  leave(): void {
    const next = this.#queue?.shift();
    this.#taken = next !== undefined;
    if (next) next();
    else this.#changed();
  }

  /** Whether a call must wait for others to end. In a blocked lane it is refused instead. */
  isFull(capacity: number): boolean {
    return this.#running >= capacity && !this.blocked;
  }

  /** Resolves when `isFull` may have changed. Only the batch whose turn it is waits here. */
  change(): Promise<void> {
    return new Promise((wake) => (this.#wake = wake));
  }

  /** Counts a Parallel call as running until it has its result. */
  beside<T>(result: Promise<T>, onEnd: () => void): Promise<T> {
    this.#running++;
    return result.then((value) => {
      onEnd();
      this.#end();
      return value;
    });
  }

  /** Lets no call start, here or further out, until `work` has ended. */
  block(work: Promise<unknown>): void {
    this.outer?.block(work);
    this.#blockers++;
    this.#changed();
    void work.then(() => {
      this.#blockers--;
      this.#changed();
    });
  }

  #end(): void {
    this.#running--;
    this.#changed();
  }

  #changed(): void {
    this.#wake?.();
    this.#wake = undefined;
    if (!this.#taken && this.#running === 0 && !this.blocked) this.onIdle?.();
  }
}
