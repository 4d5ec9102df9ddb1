import { fork } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { RedisJournal } from 'toolbind/redis';
import { callsTo, gate, outcomes, shop } from '../../dispatch/journal/shop';
import { crash, describeWithRedis, useRedis } from '../../support/redis-server';

describeWithRedis('workers that crash', () => {
  const redis = useRedis({ persistent: true });
  const logFile = () => join(redis.folder, 'runs.log');
  const runs = () => readFileSync(logFile(), 'utf8').split('\n').slice(0, -1);
  const workers = new Set();
  let queue;

  function startWorker({ restart }) {
    const child = fork(join(__dirname, 'crashing-worker.cjs'), [redis.url, logFile()]);
    workers.add(child);
    child.on('exit', () => workers.delete(child) && restart && startWorker({ restart }));
  }
  beforeEach(async () => {
    await redis.client.flushall();
    writeFileSync(logFile(), '');
    const connection = { url: redis.url, retryStrategy: () => 50 };
    queue = new ToolQueue('tools', { connection, onConnectionError() {} });
  });
  afterEach(async () => {
    const last = [...workers];
    workers.clear();
    await Promise.all([queue.close(), ...last.map(crash)]);
  });

  it('leave a write with an unknown outcome and nothing after it, even when no worker is left', async () => {
    startWorker({ restart: false });
    const { dispatch } = shop({ middleware: queue.middleware, timeoutMs: Infinity });
    const [result, next] = await dispatch([
      { id: 'a', name: 'note', arguments: { note: 'crash' } },
      { id: 'b', name: 'note', arguments: { note: '' } },
    ]);
    expect(next.error.code).toBe('aborted');
    expect(result.text).toMatch(/^Contact with the worker was lost. Its outcome is unknown/);
    expect(runs()).toEqual(['a']);
  });

  it('have a read taken over by an idle worker before it times out, with all defaults', async () => {
    const connection = { url: redis.url };
    const find = gate();
    const dying = createToolWorker('tools', shop({ does: { find: find.body } }).dispatcher, {
      connection,
    });
    const results = shop({ middleware: queue.middleware }).dispatch(callsTo('find'));
    await find.entered;
    const idle = createToolWorker('tools', shop().dispatcher, { connection });
    await dying.on('error', () => {}).close(true);
    const [{ text }] = await results;
    find.open();
    await idle.close();
    expect(text).toBe('find done');
  });

  it('retry a read, as often as BullMQ lets a job stall', async () => {
    startWorker({ restart: true });
    const { dispatch, errors } = shop({ middleware: queue.middleware });
    const results = await dispatch([{ id: 'a', name: 'find', arguments: { note: 'crash' } }]);
    expect([outcomes(results), runs()]).toEqual([['internal_error'], ['a', 'a']]);
    expect(errors[0].message).toContain('stalled');
  });

  it('answer each of 400 mixed calls once and repeat no write, while Redis crashes too', async () => {
    for (let n = 0; n < 3; n++) startWorker({ restart: true });
    const journal = new RedisJournal(redis.client);
    const { dispatch } = shop({ middleware: queue.middleware, journal });
    const crashesAt = ['1.2', '15.3', '28.6'];
    const batches = Array.from({ length: 50 }, (_, batch) =>
      Array.from({ length: 8 }, (_, at) => {
        const id = `${batch}.${at}`;
        const note = crashesAt.includes(id) ? 'crash' : '';
        return { id, name: at % 4 < 2 ? 'find' : 'note', arguments: { note } };
      }),
    );
    const dispatchAll = () =>
      Promise.all(batches.map((calls, n) => dispatch(calls, { idempotencyKey: `${n}` })));

    const answered = dispatchAll();
    for (const progress of [120, 260]) {
      while (runs().length < progress) await new Promise((resolve) => setTimeout(resolve, 5));
      await redis.crash();
      await redis.start();
    }
    // A batch that met the outage is retryable, so its caller sends it again.
    const first = (await answered).flat();
    let results = (await dispatchAll()).flat();
    while (results.some(({ retryable }) => retryable)) results = (await dispatchAll()).flat();
    const isFinal = ({ name, retryable, ran }) =>
      name === 'note' && !retryable && ran !== 'unknown';
    expect(results).toEqual(expect.arrayContaining(first.filter(isFinal)));

    expect(results.map(({ id }) => id)).toEqual(batches.flat().map(({ id }) => id));
    const writes = results.filter(({ name }) => name === 'note');
    const log = runs();
    for (const { id, status, text } of writes) {
      const times = log.filter((run) => run === id).length;
      const possible = status === 'ok' ? [1] : text.includes('outcome is unknown') ? [0, 1] : [0];
      expect(possible).toContain(times);
    }
    for (const { id, status, text } of results) if (status === 'ok') expect(text).toBe(id);
    const unknown = writes.filter(({ text }) => text.includes('outcome is unknown'));
    // A crash of Redis can leave an earlier write unknown, and then the one behind it never starts.
    const crashed = crashesAt.filter((id) => log.includes(id));
    expect(crashed).not.toEqual([]);
    expect(unknown.map(({ id }) => id)).toEqual(expect.arrayContaining(crashed));
    // At worst, the first crash leaves each batch that is in progress with an unknown write.
    expect(results.filter(({ status }) => status === 'ok').length).toBeGreaterThanOrEqual(100);

    const repeated = (await dispatchAll()).flat();
    expect(repeated.filter(({ name }) => name === 'note')).toEqual(writes);
    const writeIds = new Set(writes.map(({ id }) => id));
    expect(
      runs()
        .slice(log.length)
        .filter((id) => writeIds.has(id)),
    ).toEqual([]);
  });
});
