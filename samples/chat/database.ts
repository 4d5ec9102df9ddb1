// The application's own access to Postgres, as it was before it had a chat.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Pool, type PoolClient, type QueryResultRow } from 'pg';

const report = (error: Error) => console.error(error.message);

export const pool = new Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', report);

const current = new AsyncLocalStorage<PoolClient>();

/** Joins the transaction that it is called in, if there is one. */
export async function query<Row extends QueryResultRow>(sql: string, values?: unknown[]) {
  return (await (current.getStore() ?? pool).query<Row>(sql, values)).rows;
}

export async function inTransaction<Result>(work: (run: typeof query) => Promise<Result>) {
  // A client that loses its connection emits an error, which would end the process.
  const client = (await pool.connect()).on('error', report);
  try {
    await client.query('BEGIN');
    const result = await current.run(client, work, query);
    await client.query('COMMIT');
    return result;
  } catch (error) {
    await client.query('ROLLBACK').catch(report);
    throw error;
  } finally {
    client.off('error', report).release();
  }
}
