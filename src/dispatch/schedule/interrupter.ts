import { ABORTED } from '../refusals';

export type Interruption = 'timeout' | 'aborted';

type Stop = (why: Interruption) => void;

const SETTLED = Promise.resolve();

/** Node warns at the eleventh listener on a signal, so all batches on one signal share one. */
const watchersBySignal = new WeakMap<AbortSignal, Set<Stop>>();

function stopWatchers(this: AbortSignal): void {
  for (const stop of watchersBySignal.get(this) ?? []) stop('aborted');
}

/** The outcome of `work` or, after `ms`, of `giveUp`. No abort ends this wait. */
export function atMost<T>(ms: number, work: Promise<T>, giveUp: () => T): Promise<T> {
  return new Interrupter().race(work, ms, giveUp);
}

/** Ends a batch's waits early. It listens to the caller's signal only while something waits. */
export class Interrupter {
  #waiting: Set<Stop> | undefined;
  #failure: { reason: unknown } | undefined;

  constructor(private readonly signal?: AbortSignal) {}

  get aborted(): boolean {
    return this.#failure !== undefined || this.signal?.aborted === true;
  }

  get reason(): unknown {
    return this.#failure ? this.#failure.reason : (this.signal?.reason as unknown);
  }

  /** Aborts the batch for a reason of its own, such as a broken stream. */
  abort(reason: unknown): void {
    this.#failure ??= { reason };
    for (const stop of this.#waiting ?? []) stop('aborted');
  }

  /** Waits for as long as it takes, such as for a person. Throws if the batch is aborted. */
  wait<T>(work: T | PromiseLike<T>): Promise<T> {
    return this.waitAtMost(work, Infinity, () => ABORTED);
  }

  /** As `wait`, but throws `onTimeout()` after `ms`. */
  waitAtMost<T>(work: T | PromiseLike<T>, ms: number, onTimeout: () => Error): Promise<T> {
    return this.race(Promise.resolve(work), ms, (why) => {
      throw why === 'timeout' ? onTimeout() : ABORTED;
    });
  }

  /** Waits for `work`, or only until the batch is aborted. */
  unlessAborted(work: Promise<void>): Promise<void> {
    return this.race(work, Infinity, () => {});
  }

  /** The outcome of `work` or, if the time runs out or the batch aborts first, of `giveUp`. */
  race<T>(
    work: Promise<T>,
    timeoutMs: number,
    giveUp: (why: Interruption) => T | Promise<T>,
    startedAt = Date.now(),
  ): Promise<T> {
    return new Promise((resolve) => {
      let unwatch: (() => void) | undefined;
      let isSettled = false;
      const settle = (outcome: T | Promise<T>) => {
        isSettled = true;
        unwatch?.();
        resolve(outcome);
      };
      const stop: Stop = (why) => {
        // First, since `giveUp` runs the tool's abort listeners, and those may abort the batch.
        unwatch?.();
        settle(new Promise((done) => done(giveUp(why))));
      };
      const watch = () => {
        if (isSettled) return;
        if (this.aborted) stop('aborted');
        else unwatch = this.#watch(stop, timeoutMs - Math.max(0, Date.now() - startedAt));
      };
      work.then(settle, () => settle(work));
      // Work that needs no I/O has settled a few microtasks later, and never costs a timer.
      void SETTLED.then().then().then().then().then(watch);
    });
  }

  #watch(stop: Stop, timeoutMs: number): () => void {
    const { signal } = this;
    const waiting = (this.#waiting ??= new Set()).add(stop);
    const watchers = signal && (watchersBySignal.get(signal) ?? new Set());
    if (signal && watchers) {
      watchersBySignal.set(signal, watchers.add(stop));
      signal.addEventListener('abort', stopWatchers);
    }
    const timer =
      timeoutMs === Infinity ? undefined : setTimeout(stop, Math.max(1, timeoutMs), 'timeout');
    return () => {
      clearTimeout(timer);
      waiting.delete(stop);
      if (watchers?.delete(stop) && watchers.size === 0) {
        signal?.removeEventListener('abort', stopWatchers);
      }
    };
  }
}
