import { AsyncLocalStorage } from 'node:async_hooks';
import { Pool, type PoolClient, type PoolConfig } from 'pg';
import { PostgresTransactions } from 'toolbind/postgres';

export class Database {
  readonly pool: Pool;
  readonly #current = new AsyncLocalStorage<PoolClient>();

  constructor(config: PoolConfig) {
    this.pool = new Pool(config);
    // Without these, a lost connection ends the process. The next query reports it.
    this.pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** Takes part in the caller's transaction, if there is one. */
  async query<Row>(sql: string, values?: unknown[]): Promise<Row[]> {
    return (await (this.#current.getStore() ?? this.pool).query(sql, values)).rows as Row[];
  }

  async transaction(work: () => Promise<void>): Promise<void> {
    const client = await this.pool.connect();
    let isBroken = false;
    try {
      await client.query('BEGIN');
      await this.#current.run(client, work);
      await client.query('COMMIT');
    } catch (error) {
      await client.query('ROLLBACK').catch(() => (isBroken = true));
      throw error;
    } finally {
      client.release(isBroken);
    }
  }
}

export const transactionsOf = (db: Database) =>
  new PostgresTransactions((work) =>
    db.transaction(() => work((sql, values) => db.query(sql, values))),
  );
