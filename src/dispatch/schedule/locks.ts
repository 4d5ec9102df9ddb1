/** Locks by key, which dispatchers share so that their calls do not overlap. */
export interface Locks {
  /** Waits until `key` is free, and takes it. Rejects, holding nothing, once `signal` aborts. */
  acquire(key: string, signal: AbortSignal): Promise<Lock>;
}

/** One key, held. */
export interface Lock {
  /** Aborts if the key may have passed to someone else, as after a lost connection. */
  readonly lost?: AbortSignal;
  /** Frees the key. A second call does nothing. */
  release(): Promise<void>;
}

/** Locks for one process. Those who wait for a key get it in the order in which they came. */
export class MemoryLocks implements Locks {
  /** Each key that is held, with those who wait for it. */
  readonly #queues = new Map<string, Set<() => void>>();

  async acquire(key: string, signal: AbortSignal): Promise<Lock> {
    signal.throwIfAborted();
    const queue = this.#queues.get(key);
    if (queue) await waitIn(queue, signal);
    else this.#queues.set(key, new Set());

    let isHeld = true;
    return {
      release: () => {
        if (isHeld) this.#passOn(key);
        isHeld = false;
        return Promise.resolve();
      },
    };
  }

  #passOn(key: string): void {
    const [next] = this.#queues.get(key)!;
    if (next) next();
    else this.#queues.delete(key);
  }
}

function waitIn(queue: Set<() => void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const take = () => {
      queue.delete(take);
      signal.removeEventListener('abort', leave);
      resolve();
    };
    const leave = () => {
      queue.delete(take);
      reject(signal.reason as Error);
    };
    queue.add(take);
    signal.addEventListener('abort', leave, { once: true });
  });
}
