export type Interruption = 'timeout' | 'aborted';

const SETTLED = Promise.resolve();

/** Ends a batch's waits early. It listens to the caller's signal only while something waits. */
export class Interrupter {
  #waiting: Set<(why: Interruption) => void> | undefined;
  #failure: { reason: unknown } | undefined;

  constructor(private readonly signal: AbortSignal | undefined) {}

  get aborted(): boolean {
    return this.#failure !== undefined || this.signal?.aborted === true;
  }

  get reason(): unknown {
    return this.#failure ? this.#failure.reason : (this.signal?.reason as unknown);
  }

  abort(reason: unknown): void {
    this.#failure ??= { reason };
    this.handleEvent();
  }

  /** The signal's listener. */
  handleEvent(): void {
    for (const stop of this.#waiting ?? []) stop('aborted');
  }

  /** The outcome of `work` or, if the time runs out or the batch aborts first, of `giveUp`. */
  race<T>(
    work: Promise<T>,
    timeoutMs: number,
    giveUp: (why: Interruption) => T,
    startedAt = Date.now(),
  ): Promise<T> {
    return new Promise((resolve) => {
      let release: (() => void) | undefined;
      let settled = false;
      const settle = (outcome: T | Promise<T>) => {
        settled = true;
        release?.();
        resolve(outcome);
      };
      const stop = (why: Interruption) => settle(new Promise((done) => done(giveUp(why))));
      const watch = () => {
        if (settled) return;
        if (this.aborted) stop('aborted');
        else release = this.#watch(stop, timeoutMs - Math.max(0, Date.now() - startedAt));
      };
      work.then(settle, () => settle(work));
      // Work that needs no I/O has settled two microtasks later, and never costs a timer.
      void SETTLED.then().then(watch);
    });
  }

  #watch(stop: (why: Interruption) => void, timeoutMs: number): () => void {
    const waiting = (this.#waiting ??= new Set());
    if (waiting.size === 0) this.signal?.addEventListener('abort', this);
    waiting.add(stop);
    const timer =
      timeoutMs === Infinity ? undefined : setTimeout(stop, Math.max(1, timeoutMs), 'timeout');
    return () => {
      clearTimeout(timer);
      if (waiting.delete(stop) && waiting.size === 0)
        this.signal?.removeEventListener('abort', this);
    };
  }
}
