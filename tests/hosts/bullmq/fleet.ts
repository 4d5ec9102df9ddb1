import { Queue } from 'bullmq';
import { MemoryJournal } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { shop } from '../../dispatch/journal/shop';
import { useRedis } from '../../support/redis-server';

/** A Redis for the enclosing `describe`, and callers and workers that are closed after each test. */
export function useFleet() {
  const redis = useRedis();
  const opened = [];
  const closing = (thing) => (opened.push(thing), thing);
  const connection = () => ({ url: redis.url });
  const rawQueue = () => closing(new Queue('tools', { connection: connection() }));

  function caller(options = {}, queueOptions = {}) {
    const queue = closing(new ToolQueue('tools', { connection: connection(), ...queueOptions }));
    return {
      queue,
      ...shop({ journal: new MemoryJournal(), middleware: queue.middleware, ...options }),
    };
  }
  function worker(options = {}, workerOptions = {}) {
    const side = shop({ journal: new MemoryJournal(), ...options });
    const all = { connection: connection(), concurrency: 8, ...workerOptions };
    return { ...side, bull: closing(createToolWorker('tools', side.dispatcher, all)) };
  }
  afterEach(async () => {
    for (const thing of opened.splice(0).reverse()) await thing.close();
    await redis.client.flushall();
  });

  return { redis, caller, worker, rawQueue, closing };
}
