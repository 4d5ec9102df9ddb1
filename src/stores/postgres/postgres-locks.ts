import { createHash } from 'node:crypto';
import type { Lock, Locks } from '../../extend';
import { type Lease, LeasedLocks, type LeaseOptions, leaseTimes } from '../leased-locks';
import { assertRoom, LockSession } from './lock-session';
import { assertPool, type PostgresPool } from './pool';

export interface PostgresLocksOptions extends LeaseOptions {
  /** Keeps apart the keys of applications that share a database. Default: `toolbind:lock:`. */
  prefix?: string;
}

/**
 * Locks that processes share as advisory locks of Postgres 14 or later. However many calls hold or
 * wait for one, together they use one connection of the pool. It never closes the pool.
 */
export class PostgresLocks implements Locks {
  readonly #pool: PostgresPool;
  readonly #times: Required<LeaseOptions>;
  readonly #locks: Locks;
  #session: LockSession | undefined;
  #leases = 0;

  /** `pool` is your `Pool` of `pg`, with a `max` of at least 2. */
  constructor(pool: PostgresPool, options: PostgresLocksOptions = {}) {
    assertPool(pool, 'PostgresLocks');
    assertRoom(pool, 1);
    const { prefix = 'toolbind:lock:' } = options;
    this.#pool = pool;
    this.#times = leaseTimes(options);
    this.#locks = new LeasedLocks(this.#times.leaseMs, (key, onLost) =>
      this.#leaseOf(lockId(prefix + key), onLost),
    );
  }

  acquire(key: string, signal: AbortSignal): Promise<Lock> {
    return this.#locks.acquire(key, signal);
  }

  #leaseOf(id: string, onLost: () => void): Lease {
    this.#leases++;
    return {
      take: async () => this.#openSession().take(id, this.#times.restartGraceMs, onLost),
      renew: async () => {
        const session = this.#openSession();
        const wasHeld = session.holds(id);
        return (await session.take(id, 0, onLost)) && wasHeld;
      },
      end: async () => {
        await this.#session?.free(id);
        if (--this.#leases > 0) return;
        const idle = this.#session;
        this.#session = undefined;
        await idle?.close();
      },
    };
  }

  #openSession(): LockSession {
    if (!this.#session?.isOpen) this.#session = new LockSession(this.#pool, this.#times.leaseMs);
    return this.#session;
  }
}

/** An advisory lock is named by 64 bits. Every release must give a key the same ones. */
function lockId(key: string): string {
  return createHash('sha256').update(key).digest().readBigInt64BE().toString();
}
