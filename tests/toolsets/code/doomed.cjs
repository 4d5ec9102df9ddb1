// A process that runs scripts until each hangs in a tool, and then waits to be killed.
const { Redis } = require('ioredis');
const { RedisJournal } = require('toolbind/redis');
const { accounts, drive } = require('./accounts.cjs');

const redis = new Redis(process.argv[2]);
const view = accounts(redis, { journal: new RedisJournal(redis) });

/** Resolves to the kind of call that the script hangs in, if it makes that many. */
const runUntil = ({ code, account, hangsAt }) =>
  new Promise((resolve) => {
    const during = (kind) => hangsAt-- === 0 && new Promise(() => resolve(kind));
    drive(view, code, { account, during }, 1).then(() => resolve('nothing'));
  });

process.on('message', async (jobs) => process.send(await Promise.all(jobs.map(runUntil))));
process.on('disconnect', () => process.exit());
