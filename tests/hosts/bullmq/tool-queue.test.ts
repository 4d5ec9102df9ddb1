import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { createClient } from 'redis';
import { Param, Tool, ToolError, ToolInfo, ToolRegistry } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { withSearch } from 'toolbind/search';
import { callsTo, gate, outcomes, shop } from '../../dispatch/journal/shop';
import { describeWithRedis, recordTraffic } from '../../support/redis-server';
import { until } from '../../support/waiting';
import { useFleet } from './fleet';

describeWithRedis('tools on BullMQ workers', () => {
  const { redis, caller, worker, rawQueue, closing } = useFleet();

  it('runs the chosen tools on a worker and the others here', async () => {
    const [here, there] = [caller({}, { tools: /find|note/g }), worker()];
    const results = await here.dispatch(callsTo('find', 'note', 'mail', 'note'));
    expect(results[0]).toEqual({
      ran: true,
      id: 'find',
      name: 'find',
      status: 'ok',
      text: 'find done',
      value: 'find done',
    });
    expect([here.ran, there.ran]).toEqual([['mail'], ['find', 'note', 'note']]);
  });

  it('searches here, and sends the call behind call_tool to a worker', async () => {
    const [here, there] = [caller(), worker()];
    const results = await withSearch(here.dispatcher).dispatch([
      { name: 'search_tools', arguments: { query: 'note' } },
      { name: 'call_tool', arguments: { name: 'note', arguments: callsTo('note')[0].arguments } },
    ]);
    expect([outcomes(results), here.ran, there.ran]).toEqual([['ok', 'ok'], [], ['note']]);
  });

  it.each([
    ['ioredis', async () => new Redis(redis.url, { maxRetriesPerRequest: null })],
    ['node-redis', () => createClient({ url: redis.url }).connect()],
  ])('works on a client of %s', async (_, connect) => {
    const client = await connect();
    closing({ close: () => client.quit() });
    const here = caller({}, { connection: client, prefix: 'shop' });
    worker({}, { connection: client, prefix: 'shop' });
    expect(outcomes(await here.dispatch(callsTo('find', 'note')))).toEqual(['ok', 'ok']);
  });

  it('runs reads side by side, and a write only after them', async () => {
    const find = gate();
    const there = worker({ does: { find: find.body } });
    const results = caller().dispatch(callsTo('find', 'find', 'note'), { conversationId: 'c' });
    await until(() => there.ran.length >= 2);
    expect(there.ran).toEqual(['find', 'find']);
    find.open();
    expect(outcomes(await results)).toEqual(['ok', 'ok', 'ok']);
  });

  it("resolves the service from the worker's container, and loses nothing of its arguments", async () => {
    class Ledger {
      constructor(readonly seen) {}
      @Tool('Books an entry.')
      book(
        @Param('serial', { type: 'u64' }) serial,
        @Param('on') on: Date,
        @Param('extra', { schema: { type: 'object' } }) extra,
      ) {
        this.seen.push({ serial, on: on.getTime(), extra });
      }
    }
    const [seen, registry] = [[], ToolRegistry.of(Ledger)];
    worker({ registry, resolve: (type) => new type(seen) });
    const extra = { $bigint: '1', $$: { $date: 'x' }, half: '\ud83d', large: 2 ** 70 };
    const serial = 2n ** 64n - 1n;
    const results = await caller({ registry }).dispatch([
      { name: 'book', arguments: { serial, on: '1970-01-01T00:00:01Z', extra } },
      { name: 'book', arguments: `{"serial":${serial},"on":"1970-01-01T00:00:01Z","extra":{}}` },
    ]);
    expect(outcomes(results)).toEqual(['ok', 'ok']);
    expect(seen).toEqual([
      { serial, on: 1000, extra },
      { serial, on: 1000, extra: {} },
    ]);
  });

  it('checks again that the worker offers the tool, in that mode, for those arguments', async () => {
    const handler = jest.fn();
    const registry = ToolRegistry.of()
      .register(
        new ToolInfo('note', 'Needs a text.', { type: 'object', required: ['text'] }),
        handler,
      )
      .register(new ToolInfo('find', 'Writes by now.', { type: 'object' }), handler);
    const there = worker({ registry });
    const results = await caller().dispatch(callsTo('mail', 'note', 'find'));
    expect(outcomes(results)).toEqual(['internal_error', 'invalid_arguments', 'internal_error']);
    expect(results[0].text).toBe('The tool is unavailable. It did not run.');
    expect(there.errors[0].message).toContain('no tool "mail"');
    expect(there.errors[1].message).toContain('Sequential on this worker');
    expect(handler).not.toHaveBeenCalled();
  });

  it('runs a job itself when one dispatcher is both caller and worker', async () => {
    const both = caller();
    closing(createToolWorker('tools', both.dispatcher, { connection: { url: redis.url } }));
    expect(outcomes(await both.dispatch(callsTo('find', 'note')))).toEqual(['ok', 'ok']);
    expect(both.ran).toEqual(['find', 'note']);
  });

  it('asks a function for the dispatcher of each job, and runs nothing if that throws', async () => {
    const [here, ann] = [caller({}, { shareState: ({ state }) => state }), shop()];
    const dispatcherFor = async ({ state }) => {
      if (state !== 'ann') throw new Error('No such user.');
      return ann.dispatcher;
    };
    closing(createToolWorker('tools', dispatcherFor, { connection: { url: redis.url } }));
    expect(outcomes(await here.dispatch(callsTo('note'), { state: 'ann' }))).toEqual(['ok']);
    const refused = await here.dispatch(callsTo('mail'), { state: 'bob' });
    expect([outcomes(refused), ann.ran]).toEqual([['internal_error'], ['note']]);
    expect(here.errors[0].message).toBe('No such user.');
  });

  it('carries tool errors and progress, and keeps secrets and state out of Redis', async () => {
    const traffic = await recordTraffic(redis);
    const updates = [];
    const there = worker({
      does: {
        async find(_args, { progress, state }) {
          for (const n of [1, 2, 3]) progress({ progress: n, total: 3 });
          // The result takes another way than progress, and would end the call if it came first.
          await until(() => updates.length === 3);
          return state;
        },
        note: () => Promise.reject(new ToolError('No such order.')),
        mail: () => Promise.reject(new Error('private password')),
      },
    });
    const results = await caller().dispatch(callsTo('find', 'note', 'mail'), {
      state: { token: 'private token' },
      onProgress: (update) => updates.push(update),
    });
    expect(outcomes(results)).toEqual(['ok', 'tool_error', 'internal_error']);
    expect([results[0].value, results[1].text]).toEqual([undefined, 'No such order.']);
    expect(updates).toEqual(
      [1, 2, 3].map((progress) => ({ progress, total: 3, callId: 'find', name: 'find' })),
    );
    expect(there.errors[0].message).toBe('private password');
    const sent = await traffic();
    expect(sent).toContain('No such order.');
    expect(sent).not.toContain('private');
  });

  it('gives the worker what shareState returns, and refuses what is not plain data', async () => {
    const note = gate();
    note.open();
    const there = worker({ does: { note: note.body } });
    const here = caller({}, { shareState: async ({ state }) => state.user });
    const user = { id: 7n, since: new Date(0), limit: Infinity };
    await here.dispatch(callsTo('note'), { state: { user }, conversationId: 'c' });
    expect(await note.entered).toMatchObject({ state: user, conversationId: 'c', callId: 'note' });
    await here.dispatch(callsTo('mail'), { state: { user: { roles: new Set(['admin']) } } });
    expect([here.errors[0].message, there.ran]).toEqual([expect.stringMatching(/Set/), ['note']]);
  });

  it('sends only the first hundred of a flood of progress updates', async () => {
    function find(_args, { progress }) {
      for (let n = 0; n < 10_000; n++) progress({ progress: n });
    }
    worker({ does: { find } });
    await caller().dispatch(callsTo('find'));
    const events = await redis.client.xrange('bull:tools:events', '-', '+');
    expect(events.filter(([, fields]) => fields.includes('progress'))).toHaveLength(100);
  });

  it('leaves no job, ticket or result behind', async () => {
    const { bull } = worker();
    const here = caller();
    await here.dispatch(callsTo('find', 'note'));
    await Promise.all([here.queue.close(), bull.close()]);
    expect((await redis.client.keys('*')).filter((key) => /[\da-f]{8}-/.test(key))).toEqual([]);
    expect(`${await redis.client.xrange('bull:tools:events', '-', '+')}`).not.toContain('done');
  });

  it('keeps to the prefix, as an ACL may demand', async () => {
    await redis.client.acl('SETUSER', 'jobs', 'on', '>dummy', '~bull:*', '+@all');
    const connection = { url: redis.url.replace('//', '//jobs:dummy@') };
    worker({}, { connection });
    const results = await caller({}, { connection }).dispatch(callsTo('find', 'note'));
    expect([outcomes(results), await redis.client.acl('LOG')]).toEqual([['ok', 'ok'], []]);
  });

  it("keeps its tickets through BullMQ's removeOrphanedJobs", async () => {
    const [here, queue] = [caller(), rawQueue()];
    const results = here.dispatch(callsTo('note'));
    await until(() => queue.getWaitingCount());
    expect(await queue.removeOrphanedJobs()).toBe(0);
    worker();
    expect(outcomes(await results)).toEqual(['ok']);
  });

  describe('approval', () => {
    it('is asked for once, by the caller', async () => {
      const approve = jest.fn(() => false);
      const [here, there] = [caller(), worker({ approve })];
      await here.dispatch(callsTo('refund'), { idempotencyKey: 'k' });
      const resume = { idempotencyKey: 'k', decisions: { refund: true } };
      for (let n = 0; n < 2; n++) await here.dispatch(callsTo('refund'), resume);
      expect([there.ran, approve.mock.calls]).toEqual([['refund'], []]);
    });

    it.each([false, () => false])('is not skipped for a caller whose rule is %p', async (rule) => {
      const [here, there] = [caller({ approval: rule, approve: () => true }), worker()];
      expect(outcomes(await here.dispatch(callsTo('refund')))).toEqual(['denied']);
      expect(there.ran).toEqual([]);
    });
  });

  it('assumes no Redis server', () => {
    expect(() => new ToolQueue('tools', {})).toThrow('needs a connection');
  });

  describe('the stored format', () => {
    it('is read in version 1', async () => {
      const file = join(__dirname, '../../fixtures/jobs/format-1.json');
      const { id, name, data, ticket } = JSON.parse(readFileSync(file, 'utf8'));
      await redis.client.hset(ticket.key, ticket.fields);
      await rawQueue().add(name, data, { jobId: id });
      const refund = ({ cents }, { state }) => `${cents} for ${state.user} ${typeof state.user}`;
      const { bull } = worker({ does: { refund } });
      await once(bull, 'completed');
      expect(JSON.parse(await redis.client.hget(ticket.key, 'result'))).toMatchObject({
        id: 'call_1',
        text: '500 for 7 bigint',
      });
    });

    it('is read in version 2', async () => {
      const file = join(__dirname, '../../fixtures/jobs/format-2.json');
      const { id, name, data, ticket } = JSON.parse(readFileSync(file, 'utf8'));
      await redis.client.hset(ticket.key, ticket.fields);
      await rawQueue().add(name, data, { jobId: id });
      const registry = ToolRegistry.of().register(
        new ToolInfo('refund', 'Refunds an order.', { type: 'object' }),
        ({ cents }, { answer, idempotencyKey, carried }) => ({
          cents,
          answer,
          idempotencyKey,
          carried,
        }),
        {
          ask: () => ({ message: 'To where?', schema: { type: 'string' } }),
          approval: true,
          preview: ({ cents }) => cents,
          lock: 'order:7',
        },
      );
      await once(worker({ registry }).bull, 'completed');
      const { result, ran } = await redis.client.hgetall(ticket.key);
      expect([JSON.parse(result).value, ran]).toEqual([
        {
          cents: 300,
          answer: 'card',
          idempotencyKey: 'be4a7fb6-f60b-8f23-873a-cc5daa7cc9c5',
          carried: { traceparent: '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01' },
        },
        'true',
      ]);
    });

    it('is read in version 3', async () => {
      const { id, name, data, ticket } = require('../../fixtures/jobs/format-3.json');
      await redis.client.hset(ticket.key, ticket.fields);
      await rawQueue().add(name, data, { jobId: id });
      const registry = ToolRegistry.of().register(
        new ToolInfo('unlock', 'A tool for a test.', {
          type: 'object',
          properties: { cents: {}, pin: {} },
        }),
        ({ cents }, { principal }) => `${cents} for ${principal}`,
        { approval: true, secret: ['pin'] },
      );
      await once(worker({ registry, principal: undefined }).bull, 'completed');
      expect(JSON.parse(await redis.client.hget(ticket.key, 'result')).text).toBe('500 for ann');
    });

    it('is written in a version that the workers of earlier releases refuse', async () => {
      const [here, queue, controller] = [caller(), rawQueue(), new AbortController()];
      void here.dispatch(callsTo('note'), { signal: controller.signal });
      await until(() => queue.getWaitingCount());
      const [job] = await queue.getWaiting();
      controller.abort();
      expect(job.data.version).toBe(3);
    });

    it('is refused in a later version, and the caller hears why', async () => {
      const [here, queue] = [caller(), rawQueue()];
      const results = here.dispatch(callsTo('note'));
      await until(() => queue.getWaitingCount());
      const [job] = await queue.getWaiting();
      await job.updateData({ ...job.data, version: 4 });
      const there = worker();
      expect([outcomes(await results), there.ran]).toEqual([['internal_error'], []]);
      expect(here.errors[0].message).toContain('Upgrade workers before callers');
    });
  });
});
