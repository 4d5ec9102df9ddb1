import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Dispatcher, type ToolCall, ToolRegistry } from 'toolbind';
import { ToolQueue } from 'toolbind/bullmq';
import { redisUrl } from './redis-url';
import { Reports, type Tenant } from './reports';

/** Scripted: no model is called. */
const calls: ToolCall[] = [
  ...['north', 'east', 'south', 'west'].map((region) => ({
    name: 'buildReport',
    arguments: { region },
  })),
  { name: 'publish' },
];

async function main(): Promise<void> {
  const queue = new ToolQueue('reports', {
    connection: { url: redisUrl() },
    shareState: ({ state }) => ({ tenant: (state as Tenant).tenant }),
  });
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of(Reports),
    middleware: queue.middleware,
    principal: (state) => (state as Tenant).tenant,
  });

  const workers = [1, 2].map(() => fork(join(__dirname, 'worker.js')));
  await Promise.all(workers.map((worker) => once(worker, 'message')));

  const results = await dispatcher.dispatch(calls, {
    // Names the model's reply, so that a repeat of it does not publish twice.
    idempotencyKey: 'reply-1',
    state: { tenant: 'acme', sessionToken: 'stays in this process' },
    onProgress: ({ message }) => console.log(message),
  });
  for (const { text } of results) console.log(text);

  await queue.close();
  for (const worker of workers) worker.disconnect();
}

void main();
