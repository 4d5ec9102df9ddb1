import { join } from 'node:path';
import { acrossProcesses } from '../../dispatch/locks/across-processes';
import {
  describeWithPgBouncer,
  describeWithPostgres,
  usePgBouncer,
  usePostgres,
} from '../../support/postgres-server';

describeWithPostgres('a journal and locks in Postgres', () => {
  const server = usePostgres();
  const store = {
    ...{ server, storeFile: join(__dirname, 'store.cjs'), hasPool: true },
    clear: () => server.pool.query('TRUNCATE toolbind_journal_calls, toolbind_locks'),
    countLocks: async () =>
      (await server.pool.query('SELECT FROM toolbind_locks WHERE expires_at > now()')).rowCount,
  };
  describe('directly', () => acrossProcesses(store));
  describeWithPgBouncer('through PgBouncer in transaction mode', () => {
    acrossProcesses({ ...store, via: usePgBouncer(server) });
  });
});
