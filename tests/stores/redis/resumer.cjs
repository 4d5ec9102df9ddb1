// A process of its own that resumes a refund. It gets its orders, and reports, by IPC.
const { Redis } = require('ioredis');
const { Dispatcher, ToolInfo, ToolRegistry } = require('toolbind');
const { RedisJournal } = require('toolbind/redis');

const redis = new Redis(process.argv[2]);

async function refund(_args, { state }) {
  const count = await redis.incr('refunds');
  if (state !== 'hang') return `refund number ${count}`;
  process.send('running');
  return new Promise(() => {});
}

const info = new ToolInfo('refund', "The shop's refund tool.", { type: 'object' });
const dispatcher = new Dispatcher({
  registry: ToolRegistry.of().register(info, refund, { approval: true }),
  journal: new RedisJournal(redis),
  principal: () => 'ann',
});

process.on('message', async ({ times, calls, options }) => {
  const resumes = Array.from({ length: times }, () => dispatcher.dispatch(calls, options));
  process.send(await Promise.all(resumes));
});
process.on('disconnect', () => process.exit());
redis.once('ready', () => process.send('ready'));
