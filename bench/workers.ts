import assert from 'node:assert/strict';
import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Dispatcher, Parallel, Tool, ToolRegistry } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { ABOUT } from './declare';
import { elapsed, printTable } from './measure';

class Remote {
  @Tool(ABOUT) @Parallel() fetch() {
    return delay(50, 'fetched');
  }
}

const registry = ToolRegistry.of(Remote);
const connectionTo = (port: number) => ({ host: '127.0.0.1', port });

export async function workers(): Promise<void> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  const redis = spawn('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '']);
  await new Promise((ready, fail) => {
    redis
      .on('error', fail)
      .stdout.on('data', (text) => /Ready to accept/.test(String(text)) && ready(text));
  });

  const queue = new ToolQueue('bench', { connection: connectionTo(port) });
  const dispatcher = new Dispatcher({ registry, middleware: queue.middleware, maxConcurrency: 64 });
  const callsPerSecond = async (length: number) => {
    const ms = await elapsed(async () => {
      const results = await dispatcher.dispatch(Array.from({ length }, () => ({ name: 'fetch' })));
      assert.ok(results.every(({ text }) => text === 'fetched'));
    });
    return (length / ms) * 1000;
  };
  const children: ChildProcess[] = [];
  const rates: number[] = [];
  try {
    for (const count of [1, 2, 4]) {
      while (children.length < count)
        await once(children[children.push(fork(__filename, [`${port}`])) - 1]!, 'message');
      await callsPerSecond(100);
      rates.push(await callsPerSecond(600));
    }
  } finally {
    for (const child of children) child.kill();
    await queue.close();
    redis.kill();
  }
  printTable('BullMQ', [
    ['Workers', 'Calls per second'],
    ...rates.map((rate, row) => [
      `${2 ** row}`,
      `${rate.toFixed(0)} (${(rate / rates[0]!).toFixed(1)}x)`,
    ]),
  ]);
}

if (require.main === module) {
  const options = { connection: connectionTo(Number(process.argv[2])), concurrency: 4 };
  createToolWorker('bench', new Dispatcher({ registry }), options).once('ready', () =>
    process.send?.('ready'),
  );
}
