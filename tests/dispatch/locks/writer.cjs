// A process of its own that dispatches what it is sent by IPC, and logs each write's start and end.
// Its tool ignores its signal, as most do.
const { appendFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Dispatcher, ToolInfo, ToolRegistry } = require('toolbind');

const { storeFile, url, logFile, leaseMs } = JSON.parse(process.argv[2]);
const log = (entry) =>
  appendFileSync(logFile, `${JSON.stringify({ ...entry, pid: process.pid })}\n`);
let goOn;

async function write({ id, keys, hangs }, { conversationId, signal }) {
  log({ event: 'start', id, guards: [...keys, conversationId] });
  if (hangs) {
    signal.addEventListener('abort', () => process.send({ topic: `lost ${id}` }));
    process.send({ topic: `hanging ${id}` });
    await new Promise((resolve) => (goOn = resolve));
  }
  await sleep(2);
  log({ event: 'end', id });
  return `wrote ${id}`;
}

async function main() {
  // The store is meant to fail, and the results say what came of it.
  const onError = () => {};
  const info = new ToolInfo('write', 'Writes under the locks that it names.', {
    type: 'object',
    properties: {
      id: { type: 'string' },
      keys: { type: 'array', items: { type: 'string' } },
      hangs: { type: 'boolean' },
    },
  });
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of().register(info, write, { lock: ({ keys }) => keys }),
    ...(await require(storeFile)(url, { leaseMs }, onError)),
    onError,
  });
  process.on('message', async ({ topic, args, conversationId }) => {
    if (topic === 'go on') return goOn();
    const calls = [{ id: 'call', name: 'write', arguments: args }];
    const [result] = await dispatcher.dispatch(calls, { conversationId, idempotencyKey: args.id });
    process.send({ topic, result });
  });
  process.send({ topic: 'ready' });
}

process.on('disconnect', () => process.exit());
void main();
