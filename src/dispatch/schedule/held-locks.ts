import { type Lock, type Locks, MemoryLocks } from './locks';

/** How long a nested call waits for a key that it asks for out of order. */
const OUT_OF_ORDER_WAIT_MS = 1_000;

const NEVER = new AbortController().signal;

/** Waits for `work`, for at most `ms`. Throws if the time runs out or the batch is aborted. */
type BoundedWait = <T>(work: Promise<T>, ms: number) => Promise<T>;

/**
 * The keys that one call holds.
 *
 * Everyone takes keys in sorted order, so no two calls can wait for each other. A call nested in
 * another borrows the keys that the outer one holds. It may need a key that sorts before those, and
 * waiting for that could close a circle, so it waits only briefly.
 */
export class HeldLocks {
  readonly #held = new Map<string, Lock>();
  /** Keeps apart the nested calls that borrow one key from this call. */
  #lent: MemoryLocks | undefined;

  constructor(
    private readonly locks: Locks,
    private readonly outer: HeldLocks | undefined,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** This call's keys, and those of the calls around it. */
  get keys(): string[] {
    return [...(this.outer?.keys ?? []), ...this.#held.keys()];
  }

  /** Takes all of `keys`, or throws and holds none. `onLost` hears of a key that is lost later. */
  async take(
    keys: readonly string[],
    waitMs: number,
    wait: BoundedWait,
    onLost: () => void,
  ): Promise<void> {
    const deadline = Date.now() + waitMs;
    const outerKeys = this.keys;
    try {
      for (const key of [...new Set(keys)].sort()) {
        const lender = this.outer && this.outer.#holderOf(key);
        // Only calls inside the lender compete for a borrowed key, so only their keys can cross it.
        const isInOrder = outerKeys.slice(lender?.keys.length).every((held) => held < key);
        const ms = Math.min(deadline - Date.now(), isInOrder ? Infinity : OUT_OF_ORDER_WAIT_MS);
        const source = lender ? lender.#lend(key) : this.locks;
        const lock = await this.#acquire(source, key, (granted) => wait(granted, ms));
        this.#held.set(key, lock);
      }
      const losses = [...this.#held.values()].flatMap(({ lost }) => lost ?? []);
      if (losses.some(({ aborted }) => aborted)) {
        throw new Error('A lock was lost before its call could start.');
      }
      for (const lost of losses) lost.addEventListener('abort', onLost, { once: true });
    } catch (error) {
      void this.release();
      throw error;
    }
  }

  /** Notes keys that the dispatcher which handed this call over holds for it. */
  assume(keys: readonly string[]): void {
    for (const key of keys) this.#held.set(key, { release: () => Promise.resolve() });
  }

  /** Frees these keys, each once no nested call has it. Never rejects. */
  async release(keys: readonly string[] = [...this.#held.keys()]): Promise<void> {
    const releases = keys.map(async (key) => {
      const lock = this.#held.get(key);
      this.#held.delete(key);
      if (lock && this.#lent) await this.#lent.acquire(key, NEVER);
      await lock?.release();
    });
    await Promise.all(releases.map((released) => released.catch(this.onError)));
  }

  /** Where nested calls get a key that this call holds. If this call loses it, so do they. */
  #lend(key: string): Locks {
    const lent = (this.#lent ??= new MemoryLocks());
    const { lost } = this.#held.get(key)!;
    return {
      acquire: async (_, signal) => {
        const loan = await lent.acquire(key, signal);
        // A signal for each loan, or a call with many nested ones would gather their listeners.
        const loanLost = new AbortController();
        const passOn = () => loanLost.abort();
        if (lost?.aborted) passOn();
        lost?.addEventListener('abort', passOn);
        const release = () => {
          lost?.removeEventListener('abort', passOn);
          return loan.release();
        };
        return { lost: loanLost.signal, release };
      },
    };
  }

  #holderOf(key: string): HeldLocks | undefined {
    return this.#held.has(key) ? this : this.outer && this.outer.#holderOf(key);
  }

  async #acquire(
    source: Locks,
    key: string,
    wait: (granted: Promise<Lock>) => Promise<Lock>,
  ): Promise<Lock> {
    const givenUp = new AbortController();
    const granted = source.acquire(key, givenUp.signal);
    try {
      return await wait(granted);
    } catch (error) {
      givenUp.abort();
      // The key may have been granted in the same moment.
      granted.then((lock) => lock.release().catch(this.onError)).catch(() => {});
      throw error;
    }
  }
}
