import { join } from 'node:path';
import { acrossProcesses } from '../../dispatch/locks/across-processes';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';

describeWithPostgres('a journal and locks in Postgres', () => {
  const server = usePostgres();
  acrossProcesses({
    server,
    storeFile: join(__dirname, 'store.cjs'),
    countLocks: async () =>
      (await server.pool.query('SELECT FROM toolbind_locks WHERE expires_at > now()')).rowCount,
  });
});
