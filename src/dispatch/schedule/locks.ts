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
