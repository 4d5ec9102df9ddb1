// How a process of its own connects to Redis.
const { Redis } = require('ioredis');
const { RedisJournal, RedisLocks } = require('toolbind/redis');

module.exports = async function connect(url, options, onError) {
  const redis = new Redis(url, { retryStrategy: () => 100 }).on('error', onError);
  await redis.ping();
  return { journal: new RedisJournal(redis), locks: new RedisLocks(redis, options) };
};
