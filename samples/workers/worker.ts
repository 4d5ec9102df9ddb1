import { Dispatcher, ToolRegistry } from 'toolbind';
import { createToolWorker } from 'toolbind/bullmq';
import { redisUrl } from './redis-url';
import { Reports } from './reports';

const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Reports) });
const worker = createToolWorker('reports', dispatcher, {
  connection: { url: redisUrl() },
  concurrency: 2,
});

// main.ts forks this program, waits for its word, and disconnects from it when it is done.
worker.once('ready', () => process.send?.('ready'));
process.once('disconnect', () => void worker.close());
