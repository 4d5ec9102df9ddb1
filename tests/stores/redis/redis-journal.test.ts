import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis';
import { RedisJournal } from 'toolbind/redis';
import { journalContract, resumeFixture, retentionContract } from '../../dispatch/journal/contract';
import { olderFormats } from '../../dispatch/journal/older-formats';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import { crash, describeWithRedis, recordTraffic, useRedis } from '../../support/redis-server';

const key = { idempotencyKey: 'turn-1' };
const approved = { ...key, decisions: { refund: true } };

describeWithRedis('RedisJournal', () => {
  const redis = useRedis({ persistent: true });
  const forget = () => redis.client.flushall();
  const redisShop = (options) => shop({ journal: new RedisJournal(redis.client), ...options });
  beforeEach(forget);

  describe('on ioredis', () => {
    journalContract(() => ({ journal: new RedisJournal(redis.client), forget }));
  });

  describe.each([2, 3])('on node-redis with RESP%i', (RESP) => {
    let client;
    beforeAll(async () => (client = await createClient({ url: redis.url, RESP }).connect()));
    afterAll(() => client.close());
    journalContract(() => ({ journal: new RedisJournal(client), forget }));
  });

  retentionContract((options) => new RedisJournal(redis.client, options));

  const olderJournal = ({ load }) =>
    new (load('src/integrations/redis').RedisJournal)(redis.client);
  olderFormats({
    open: () => new RedisJournal(redis.client),
    put: (key, fields) => redis.client.hset(`toolbind:journal:${key}`, fields),
    olderJournals: { 0.1: olderJournal, 0.2: olderJournal },
  });

  it('resumes a batch in the keys of format 3', async () => {
    const commands = require('../../fixtures/journal/redis-keys-format-3.json');
    for (const command of commands) await redis.client.call(...command);
    expect(await resumeFixture(new RedisJournal(redis.client))).toEqual(['refund']);
  });

  it('keeps its keys under its prefix, and leaves none of a dropped batch', async () => {
    const journal = new RedisJournal(redis.client, { prefix: 'shop:', retentionMs: 1 });
    const { dispatch, dispatcher } = shop({ journal });
    await dispatch(callsTo('note', 'mail'), { ...key, conversationId: 'chat' });
    await sleep(20);
    await dispatcher.calls.list();
    expect(await redis.client.keys('*')).toEqual(['shop:{calls}:sequence']);
  });

  it('names the mistake in a wrong client', () => {
    expect(() => new RedisJournal(redis.url)).toThrow('needs a client');
  });

  describe('on a server that could lose a record', () => {
    const lossy = useRedis();
    it.each([
      ['appendonly yes', ['appendonly', 'no']],
      ['noeviction', ['appendonly', 'yes', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru']],
    ])('runs nothing and asks for %s, unless the loss is accepted', async (fix, settings) => {
      await lossy.client.config('SET', ...settings);
      const send = (options) =>
        shop({ journal: new RedisJournal(lossy.client, options) }).dispatch(callsTo('note'), key);
      await expect(send()).rejects.toThrow(fix);
      expect(outcomes(await send({ acceptLoss: true }))).toEqual(['ok']);
    });
  });

  it('sends Redis nothing of the state', async () => {
    const traffic = await recordTraffic(redis);
    const { dispatch } = redisShop();
    await dispatch(callsTo('refund'), { ...key, state: { token: 'private-token' } });
    await dispatch(callsTo('refund'), { ...approved, state: { token: 'private-token' } });
    const sent = await traffic();
    expect(sent).toContain('refund done');
    expect(sent).not.toContain('private');
  });

  it('runs no write while Redis is down, and remembers its batches after a restart', async () => {
    const calls = callsTo('note', 'refund');
    const [patient, hasty] = [redisShop(), redisShop({ timeoutMs: 50 })];
    await patient.dispatch(calls, key);
    await redis.crash();
    const results = await hasty.dispatch(calls, approved);
    await redis.start();
    expect([outcomes(results), hasty.ran]).toEqual([['internal_error', 'internal_error'], []]);
    expect(outcomes(await patient.dispatch(calls, approved))).toEqual(['ok', 'ok']);
    expect(patient.ran).toEqual(['note', 'refund']);
  });

  describe('between processes', () => {
    const children = [];
    const nextMessage = async (child) => (await once(child, 'message'))[0];
    async function resumer() {
      const child = fork(join(__dirname, 'resumer.cjs'), [redis.url]);
      children.push(child);
      await nextMessage(child);
      return child;
    }
    afterEach(() => Promise.all(children.splice(0).map(crash)));

    it('runs the refund once under 50 concurrent resumes from five processes', async () => {
      const calls = callsTo('refund');
      await redisShop().dispatch(calls, key);
      const five = await Promise.all(Array.from({ length: 5 }, resumer));
      for (const child of five) child.send({ times: 10, calls, options: approved });
      const results = (await Promise.all(five.map(nextMessage))).flat(2);
      expect(results.map(({ text }) => text)).toEqual(Array(50).fill('refund number 1'));
      expect(await redis.client.get('refunds')).toBe('1');
    });

    it('reports an unknown outcome for a refund whose process was killed', async () => {
      const calls = callsTo('refund', 'mail');
      const { dispatch, ran } = redisShop();
      await dispatch(calls, key);
      const child = await resumer();
      child.send({ times: 1, calls, options: { ...approved, state: 'hang' } });
      await nextMessage(child);
      await crash(child);
      const results = await dispatch(calls, approved);
      expect(results[0].text).toContain('outcome is unknown');
      expect([outcomes(results), ran]).toEqual([['internal_error', 'aborted'], []]);
      expect(await dispatch(calls, approved)).toEqual(results);
    });
  });
});
