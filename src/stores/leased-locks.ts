import { setTimeout as sleep } from 'node:timers/promises';
import type { Lock, Locks } from '../extend';
import { MemoryLocks } from '../index';

/** What the locks of every store take. */
export interface LeaseOptions {
  /** How long a process that has gone silent keeps its locks. Default: 10 seconds. */
  leaseMs?: number;
}

/** One would-be holder's dealings with a store, about one key. Its calls never overlap. */
export interface Lease {
  /** Takes the key if it is free, or renews it if it is ours. Says whether we have it. */
  take(): Promise<boolean>;
  /** Says whether the key is still ours. If it is free instead, takes it back, and says no. */
  renew(): Promise<boolean>;
  /** Ends the lease, and frees the key if it is ours. */
  end(): Promise<void>;
}

const DEFAULT_LEASE_MS = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_POLL_MS = 40;
const RENEWALS_PER_LEASE = 10;

export const leaseMsOf = ({ leaseMs = DEFAULT_LEASE_MS }: LeaseOptions) =>
  wholeMs('leaseMs', leaseMs, 100);

/** Throws if an option is out of range. */
export function wholeMs(name: string, ms: number, least: number): number {
  if (Number.isInteger(ms) && ms >= least && ms <= LONGEST_TIMER_MS) return ms;
  throw new RangeError(`${name} must be whole milliseconds, ${least} to ${LONGEST_TIMER_MS}.`);
}

/**
 * The waiting and renewing around a store's own lock, which is the same for every store. The calls of
 * one process get a key in order. Between processes there is no order: each asks until it gets it.
 */
export class LeasedLocks implements Locks {
  /** Of this process's calls, only the first in line for a key asks the store. */
  readonly #line = new MemoryLocks();
  readonly #lineLengths = new Map<string, number>();

  constructor(
    private readonly leaseMs: number,
    private readonly leaseOf: (key: string) => Lease,
  ) {}

  acquire(key: string, signal: AbortSignal): Promise<Lock> {
    // The caller leaves as soon as `signal` aborts. A key that is granted after that is released here.
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(signal.reason as Error);
      signal.addEventListener('abort', giveUp);
      this.#acquire(key, signal)
        .then((lock) => (signal.aborted ? lock.release() : resolve(lock)))
        .catch(reject)
        .finally(() => signal.removeEventListener('abort', giveUp));
    });
  }

  async #acquire(key: string, signal: AbortSignal): Promise<Lock> {
    const hasQueued = this.#lineLengths.has(key);
    const leaveLine = await this.#reachFront(key, signal);
    const lease = this.leaseOf(key);
    const end = () => lease.end().finally(leaveLine);
    try {
      // A call that has queued pauses first, or a busy process would keep the key among its own calls.
      if (hasQueued) await pause(signal);
      for (;;) {
        const askedAt = performance.now();
        const isOurs = await lease.take();
        // A slow answer may be about a lease that has nearly run out, so the store is asked again.
        const isFresh = performance.now() - askedAt < this.leaseMs / 2;
        if (isOurs && isFresh) return this.#hold(lease, askedAt, end);
        await pause(signal);
      }
    } catch (error) {
      // A command that failed may still have taken the key. If this fails too, the lease runs out.
      end().catch(() => {});
      throw error;
    }
  }

  /** Waits behind this process's other calls. Gives the function that lets the next one follow. */
  async #reachFront(key: string, signal: AbortSignal): Promise<() => void> {
    const count = (change: number) => {
      const length = (this.#lineLengths.get(key) ?? 0) + change;
      if (length > 0) this.#lineLengths.set(key, length);
      else this.#lineLengths.delete(key);
    };
    count(1);
    try {
      const front = await this.#line.acquire(key, signal);
      return () => {
        count(-1);
        void front.release();
      };
    } catch (error) {
      count(-1);
      throw error;
    }
  }

  /** Renews until the release. That goes on after a loss, since the tool may ignore its signal. */
  #hold(lease: Lease, takenAt: number, end: () => Promise<void>): Lock {
    const lost = new AbortController();
    const intervalMs = this.leaseMs / RENEWALS_PER_LEASE;
    let expiry: NodeJS.Timeout | undefined;
    /** Reports a loss shortly before the lease can end, counted from the request, so the holder knows first. */
    const trustFrom = (askedAt: number) => {
      clearTimeout(expiry);
      const leftMs = askedAt + this.leaseMs - intervalMs - performance.now();
      expiry = setTimeout(() => lost.abort(), Math.max(0, leftMs)).unref();
    };
    const renew = async () => {
      const askedAt = performance.now();
      if (await lease.renew()) trustFrom(askedAt);
      else lost.abort();
    };

    trustFrom(takenAt);
    let renewal: Promise<unknown> | undefined;
    const renewals = setInterval(() => {
      // A failed renewal is tried again. If all of them fail, `expiry` tells the holder.
      renewal ??= renew()
        .catch(() => {})
        .then(() => (renewal = undefined));
    }, intervalMs).unref();

    let isHeld = true;
    const release = async () => {
      if (!isHeld) return;
      isHeld = false;
      clearInterval(renewals);
      await renewal;
      clearTimeout(expiry);
      await end();
    };
    return { lost: lost.signal, release };
  }
}

/** Waits for a random time, so that no process always comes first. */
function pause(signal: AbortSignal): Promise<void> {
  return sleep(Math.random() * LONGEST_POLL_MS, undefined, { signal });
}
