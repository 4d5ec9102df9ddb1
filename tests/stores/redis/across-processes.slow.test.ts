import { join } from 'node:path';
import { acrossProcesses } from '../../dispatch/locks/across-processes';
import { describeWithRedis, useRedis } from '../../support/redis-server';

describeWithRedis('a journal and locks in Redis', () => {
  const server = useRedis({ persistent: true });
  acrossProcesses({
    server,
    storeFile: join(__dirname, 'store.cjs'),
    clear: () => server.client.flushall(),
    countLocks: async () => (await server.client.keys('toolbind:lock:*')).length,
  });
});
