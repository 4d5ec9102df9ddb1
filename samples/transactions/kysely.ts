import { AsyncLocalStorage } from 'node:async_hooks';
import { CompiledQuery, type Kysely } from 'kysely';
import { PostgresTransactions } from 'toolbind/postgres';

interface Tables {
  payments: { cents: number };
}

const current = new AsyncLocalStorage<Kysely<Tables>>();

/** Services build each query on this. */
export const builderOf = (db: Kysely<Tables>) => current.getStore() ?? db;

export const transactionsOf = (db: Kysely<Tables>) =>
  new PostgresTransactions((work) =>
    db.transaction().execute((tx) => {
      const query = async (sql: string, values: unknown[]) =>
        (await builderOf(db).executeQuery(CompiledQuery.raw(sql, values))).rows;
      return current.run(tx, () => work(query));
    }),
  );
