import { randomUUID } from 'node:crypto';
import type { Lock, Locks } from '../../extend';
import { type Lease, LeasedLocks, type LeaseOptions, leaseMsOf } from '../leased-locks';
import { checkStoreOptions } from '../store-options';
import {
  assertPool,
  createMissing,
  fromNow,
  isMissingTable,
  type PostgresPool,
  queryPromptly,
  type Relations,
  sha256,
  sqlOf,
  tableNamed,
} from './pool';

/** Options of `PostgresLocks`. Give all processes the same. */
export interface PostgresLocksOptions extends LeaseOptions {
  /** Keeps apart the keys of applications that share a database. Default: `toolbind:lock:`. */
  prefix?: string;
  /** `name` or `schema.name`. Default: `toolbind_locks`. */
  table?: string;
}

export const LOCKS_TABLE = 'toolbind_locks';

/** A lock's id is the SHA-256 of its key, since an index takes no long values. */
export const locksTable = (table: string): Relations => ({
  [table]: `CREATE TABLE IF NOT EXISTS ${table} (
  id bytea PRIMARY KEY,
  holder uuid NOT NULL,
  expires_at timestamptz NOT NULL
)`,
});

/**
 * Locks that processes share as leases in a table. They keep no connection, so they work through
 * any pooler and outlast a dropped connection. It never closes the pool.
 */
export class PostgresLocks implements Locks {
  readonly #pool: PostgresPool;
  readonly #table: string;
  readonly #leaseMs: number;
  readonly #locks: Locks;

  /** `pool` is your `Pool` of `pg`. */
  constructor(pool: PostgresPool, options: PostgresLocksOptions = {}) {
    assertPool(pool, 'PostgresLocks');
    if ('restartGraceMs' in options) {
      throw new TypeError(
        'PostgresLocks outlast a restart, and have no restartGraceMs. Remove the option.',
      );
    }
    checkStoreOptions('PostgresLocks', options, ['leaseMs', 'prefix', 'table']);
    const { prefix = 'toolbind:lock:', table = LOCKS_TABLE } = options;
    const { name, inSchema } = tableNamed(table);
    this.#pool = pool;
    this.#table = inSchema(name);
    this.#leaseMs = leaseMsOf(options);
    this.#locks = new LeasedLocks(this.#leaseMs, (key) => this.#leaseOf(sha256(prefix + key)));
  }

  /** The statement that creates the table, for a migration of your own. */
  get tablesSql(): string {
    return sqlOf(locksTable(this.#table));
  }

  /** Creates the table unless it exists. The first lock does so too, and so does a journal's. */
  createTables(): Promise<void> {
    return createMissing(this.#pool, locksTable(this.#table));
  }

  acquire(key: string, signal: AbortSignal): Promise<Lock> {
    return this.#locks.acquire(key, signal);
  }

  #leaseOf(id: Buffer): Lease {
    const [table, holder] = [this.#table, randomUUID()];
    const changes = async (sql: string, ...more: unknown[]) =>
      (await queryPromptly(this.#pool, `${sql} RETURNING 1`, [id, holder, ...more])).length > 0;
    const take = () =>
      changes(
        `INSERT INTO ${table} AS held VALUES ($1, $2, ${fromNow('$3')}) ON CONFLICT (id) DO UPDATE
         SET holder = $2, expires_at = excluded.expires_at WHERE held.holder = $2 OR held.expires_at <= now()`,
        this.#leaseMs,
      );
    return {
      take: () => take().catch((error) => this.#createIfMissing(error).then(take)),
      renew: async () => {
        const extend = `UPDATE ${table} SET expires_at = ${fromNow('$3')} WHERE id = $1 AND holder = $2`;
        return (await changes(extend, this.#leaseMs)) || take().then(() => false);
      },
      end: async () => void (await changes(`DELETE FROM ${table} WHERE id = $1 AND holder = $2`)),
    };
  }

  async #createIfMissing(error: unknown): Promise<void> {
    if (!isMissingTable(error)) throw error;
    await this.createTables().catch((cause: unknown) => {
      throw new Error(
        `The table ${this.#table} is missing. Run the locks' tablesSql in a migration.`,
        { cause },
      );
    });
  }
}
