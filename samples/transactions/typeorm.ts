import { AsyncLocalStorage } from 'node:async_hooks';
import { PostgresTransactions } from 'toolbind/postgres';
import type { DataSource, EntityManager } from 'typeorm';

const current = new AsyncLocalStorage<EntityManager>();

/** Services get their repositories from this, for each query. One that they keep does not take part. */
export const managerOf = (source: DataSource) => current.getStore() ?? source.manager;

export const transactionsOf = (source: DataSource) =>
  new PostgresTransactions((work) =>
    source.transaction((manager) =>
      current.run(manager, () => work((sql, values) => managerOf(source).query(sql, values))),
    ),
  );
