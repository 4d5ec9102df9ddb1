import { Redis } from 'ioredis';
import { createClient } from 'redis';
import { RedisLocks } from 'toolbind/redis';
import {
  isGranted,
  locksContract,
  NEVER,
  storedLocksContract,
  whenAborted,
} from '../../dispatch/locks/contract';
import { describeWithRedis, useRedis } from '../../support/redis-server';

describeWithRedis('RedisLocks', () => {
  const redis = useRedis();
  const lose = () => redis.client.flushall();
  const on = (client, options) => new RedisLocks(client, { restartGraceMs: 0, ...options });
  const connect = (options) => on(redis.client, options);
  beforeEach(lose);

  describe('on ioredis', () => {
    locksContract(() => ({ connect, lose }));
  });

  describe('on node-redis', () => {
    let client;
    beforeAll(async () => (client = await createClient({ url: redis.url, RESP: 3 }).connect()));
    afterAll(() => client.close());
    locksContract(() => ({ connect: () => on(client), lose }));
  });

  storedLocksContract({
    connect,
    overRestart: { restartGraceMs: undefined },
    restart: () => redis.crash().then(redis.start),
  });

  it('keep a key under their prefix, with a lease, and leave nothing behind', async () => {
    const lock = await connect().acquire('a', NEVER);
    const left = await redis.client.pttl('toolbind:lock:a');
    await lock.release();
    expect([left > 0, left <= 10_000, await redis.client.keys('*')]).toEqual([true, true, []]);
  });

  it('neither renew nor free a key that has passed to another', async () => {
    const lock = await connect().acquire('a', NEVER);
    await redis.client.set('toolbind:lock:a', 'another holder');
    await whenAborted(lock.lost);
    await lock.release();
    expect(await redis.client.pttl('toolbind:lock:a')).toBe(-1);
  });

  it('report a loss when Redis stays silent, and let a waiter give up meanwhile', async () => {
    const lock = await connect({ leaseMs: 1_000 }).acquire('a', NEVER);
    await redis.crash();
    await whenAborted(lock.lost);
    expect(await isGranted(connect(), 'b')).toBe(false);
    await redis.start();
    await lock.release();
    expect(await isGranted(connect(), 'b', 60_000)).toBe(true);
    expect(await redis.client.keys('*')).toEqual([]);
  });

  it('name the fix where INFO is not allowed', async () => {
    await redis.client.acl('SETUSER', 'app', 'on', '>dummy', '~toolbind:*', '+@all', '-info');
    const options = { username: 'app', password: 'dummy', enableReadyCheck: false };
    const client = new Redis(redis.url, options);
    try {
      await expect(new RedisLocks(client).acquire('a', NEVER)).rejects.toThrow('restartGraceMs');
      expect(await isGranted(on(client), 'a', 60_000)).toBe(true);
    } finally {
      await client.quit();
    }
  });

  it('name the mistake in a wrong client', () => {
    expect(() => new RedisLocks(redis.url)).toThrow('RedisLocks needs a client');
  });
});
