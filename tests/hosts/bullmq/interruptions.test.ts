import { once } from 'node:events';
import { createToolWorker } from 'toolbind/bullmq';
import { callsTo, gate, outcomes, shop } from '../../dispatch/journal/shop';
import { whenAborted } from '../../dispatch/locks/contract';
import { describeWithRedis } from '../../support/redis-server';
import { until, useManualTimeout } from '../../support/waiting';
import { useFleet } from './fleet';

describeWithRedis('interrupted calls on workers', () => {
  const { redis, caller, worker, rawQueue, closing } = useFleet();
  const { timeoutMs, runOut } = useManualTimeout();

  /** A worker that has taken a job, and does not get its dispatcher until `preparing` opens. */
  function slowWorker(options) {
    const [preparing, there] = [gate(), shop(options)];
    const dispatcherFor = () => preparing.body().then(() => there.dispatcher);
    const bull = createToolWorker('tools', dispatcherFor, { connection: { url: redis.url } });
    return { ...there, preparing, bull: closing(bull) };
  }

  describe('when the caller gives up', () => {
    it('a job that is waiting never starts', async () => {
      const [here, queue, controller] = [caller(), rawQueue(), new AbortController()];
      const results = here.dispatch(callsTo('note'), { signal: controller.signal });
      await until(() => queue.getWaitingCount());
      const [job] = await queue.getWaiting();
      controller.abort();
      expect(outcomes(await results)).toEqual(['aborted']);
      await until(async () => (await queue.getWaitingCount()) === 0);

      // As if a worker had fetched it a moment before it was removed.
      await queue.add(job.name, job.data, job.opts);
      const there = worker({}, { concurrency: 1 });
      await here.dispatch(callsTo('mail'));
      expect(there.ran).toEqual(['mail']);
    });

    it('a write that times out in the queue did not run, and its batch goes on', async () => {
      const [here, queue] = [caller({ timeoutMs }, { tools: /note/ }), rawQueue()];
      const ran = [];
      const onEvent = (event) => event.type === 'result' && ran.push(event.ran);
      const results = here.dispatch(callsTo('note', 'mail'), { onEvent });
      await until(() => queue.getWaitingCount());
      await runOut();
      expect(await results).toMatchObject([
        { text: `The call timed out after ${timeoutMs} ms. It did not run.` },
        { status: 'ok' },
      ]);
      expect(ran).toEqual([false, true]);
    });

    it("worker.close() waits for the write, whose true result reaches the caller's journal", async () => {
      const [note, controller, events] = [gate(), new AbortController(), []];
      const { bull } = worker({ does: { note: note.body } });
      const here = caller();
      const sent = here.dispatch(callsTo('note'), {
        idempotencyKey: 'k',
        signal: controller.signal,
      });
      const { principal } = await note.entered;
      controller.abort();
      const [{ ref }] = await sent;
      const closed = bull.close().then(() => events.push('closed'));
      // BullMQ's own close would wait only for the job, which leaves the write behind.
      await once(bull, 'completed');
      events.push('ended');
      note.open('noted');
      await closed;
      await here.dispatcher.drain();
      expect([principal, events]).toEqual(['ann', ['ended', 'closed']]);
      expect(await here.dispatcher.calls.get(ref)).toMatchObject({ status: 'done' });
    });

    it.each([
      ['gets the late result', [], /^Card 4242/],
      [
        "lacks one that the worker's middleware has not seen",
        (_call, _context, next) => next(),
        /not available/,
      ],
    ])('a repeat %s', async (_, middleware, text) => {
      const [note, controller, key] = [gate(), new AbortController(), { idempotencyKey: 'k' }];
      const { bull } = worker({ does: { note: note.body }, middleware });
      const here = caller();
      const sent = here.dispatch(callsTo('note'), { ...key, signal: controller.signal });
      await note.entered;
      const givenUp = once(bull, 'completed');
      controller.abort();
      await Promise.all([sent, givenUp]);
      note.open('Card 4242.');
      expect((await here.dispatch(callsTo('note'), key))[0].text).toMatch(text);
    });

    it('worker.close() also waits for a write that had not started when it was called', async () => {
      const [note, controller] = [gate(), new AbortController()];
      const { bull, preparing } = slowWorker({ does: { note: note.body } });
      const here = caller();
      const options = { idempotencyKey: 'k', signal: controller.signal };
      const sent = here.dispatch(callsTo('note'), options);
      await preparing.entered;
      const closed = bull.close();
      preparing.open();
      await note.entered;
      controller.abort();
      const [[{ ref }]] = await Promise.all([sent, once(bull, 'completed')]);
      const wasClosing = bull.closing !== undefined;
      note.open('noted');
      await closed;
      expect(wasClosing).toBe(false);
      await here.dispatcher.drain();
      expect(await here.dispatcher.calls.get(ref)).toMatchObject({ status: 'done' });
    });

    it("a write that hangs frees the worker's slot, and still blocks its conversation", async () => {
      const [note, controller] = [gate(), new AbortController()];
      worker({ does: { note: note.body } }, { concurrency: 1 });
      const here = caller();
      const mail = async (conversationId) =>
        (await here.dispatch(callsTo('mail'), { conversationId }))[0];
      const first = here.dispatch(callsTo('note'), {
        conversationId: 'c',
        signal: controller.signal,
      });
      await note.entered;
      controller.abort();
      await first;
      expect((await mail('other')).status).toBe('ok');
      expect((await mail('c')).text).toContain('may still be running');
      note.open();
      await until(async () => (await mail('c')).status === 'ok');
    });

    it.each([
      ['find', 'aborted', 'AbortError'],
      ['note', 'aborted', 'AbortError'],
      ['find', 'timeout', 'TimeoutError'],
    ])('a running %s that is %s gets its signal', async (name, why, reason) => {
      const [tool, controller] = [gate(), new AbortController()];
      worker({ does: { [name]: tool.body } });
      const here = caller({ timeoutMs });
      const results = here.dispatch(callsTo(name), { signal: controller.signal });
      const { signal } = await tool.entered;
      if (why === 'aborted') controller.abort();
      else await runOut();
      await whenAborted(signal);
      tool.open();
      expect([outcomes(await results), signal.reason.name]).toEqual([[why], reason]);
    });

    it.each(['tool', 'middleware'])(
      'a write blocks its conversation until its %s ends',
      async (part) => {
        const [note, controller] = [gate(), new AbortController()];
        const standIn = (call, context) =>
          note.body(call, context).then(() => ({ status: 'ok', text: '' }));
        worker(part === 'tool' ? { does: { note: note.body } } : { middleware: standIn });
        const here = caller({}, { tools: /note/ });
        const mail = async () => (await here.dispatch(callsTo('mail'), { conversationId: 'c' }))[0];
        const first = here.dispatch(callsTo('note'), {
          conversationId: 'c',
          signal: controller.signal,
        });
        const { signal } = await note.entered;
        controller.abort();
        expect((await first)[0].text).toContain('outcome is unknown');
        await whenAborted(signal);
        // Two more heartbeats, by when a premature report of the end would have arrived.
        const [[ticket], beats] = [await redis.client.keys('bull:tools:*:ticket'), new Set()];
        await until(async () => {
          const beat = await redis.client.hget(ticket, 'beat');
          return beat === null || beats.add(beat).size > 2;
        });
        expect((await mail()).text).toContain('may still be running');
        note.open();
        await until(async () => (await mail()).status === 'ok');
      },
    );
  });

  it("passes BullMQ's cancelJob on to the tool", async () => {
    const does = { find: (_args, { signal }) => once(signal, 'abort') };
    const there = worker({ does });
    const results = caller().dispatch(callsTo('find'));
    await until(() => there.ran.length);
    there.bull.cancelAllJobs();
    expect(outcomes(await results)).toEqual(['aborted']);
  });

  it('does not start a job that was cancelled while its dispatcher was made', async () => {
    const { bull, preparing, ran } = slowWorker();
    const results = caller().dispatch(callsTo('note'));
    await preparing.entered;
    bull.cancelAllJobs();
    preparing.open();
    expect([await results, ran]).toMatchObject([[{ error: { code: 'aborted' }, ran: false }], []]);
  });

  it('does not run a write again when its job stalls, and still delivers its result', async () => {
    const note = gate();
    const stalling = { skipLockRenewal: true, stalledInterval: 100 };
    const there = worker({ does: { note: note.body } }, stalling);
    there.bull.on('error', () => {});
    const results = caller().dispatch(callsTo('note'));
    await note.entered;
    const deliveredAgain = new Promise((resolve) => there.bull.once('completed', resolve));
    await redis.client.del(await redis.client.keys('bull:tools:*:lock'));
    await deliveredAgain;
    note.open('noted');
    expect([(await results)[0].text, there.ran]).toEqual(['noted', ['note']]);
  });

  it('reports an unknown outcome, and signals the tool, when Redis loses its data', async () => {
    const note = gate();
    worker({ does: { note: note.body } }).bull.on('error', () => {});
    const results = caller().dispatch(callsTo('note'));
    const { signal } = await note.entered;
    await Promise.all([once(signal, 'abort'), redis.client.flushall()]);
    note.open();
    expect((await results)[0].text).toContain('outcome is unknown');
  });

  it('answers the calls in progress before it closes, and takes no more', async () => {
    const note = gate();
    worker({ does: { note: note.body } });
    const here = caller();
    const results = here.dispatch(callsTo('note', 'mail'));
    await note.entered;
    const closed = here.queue.close();
    note.open();
    await closed;
    expect(outcomes(await results)).toEqual(['ok', 'internal_error']);
    expect(here.errors[0].message).toContain('closed');
  });

  it('times out without Redis, blocks nothing for a call it never sent, and closes', async () => {
    await redis.crash();
    const onConnectionError = jest.fn();
    const here = caller({ timeoutMs: 100 }, { tools: /note/, onConnectionError });
    const inChat = async (name) =>
      outcomes(await here.dispatch(callsTo(name), { conversationId: 'c' }));
    expect(await inChat('note')).toEqual(['timeout']);
    await until(() => onConnectionError.mock.calls.length);
    await new Promise(setImmediate);
    const mail = await inChat('mail');
    await here.queue.close();
    await redis.start();
    expect(mail).toEqual(['ok']);
  });

  it('closes when Redis has gone while a write was queued', async () => {
    const controller = new AbortController();
    const here = caller({}, { onConnectionError() {} });
    const results = here.dispatch(callsTo('note'), { signal: controller.signal });
    await until(() => redis.client.llen('bull:tools:wait'));
    await redis.crash();
    controller.abort();
    await here.queue.close();
    await redis.start();
    expect((await results)[0].text).toContain('outcome is unknown');
  });
});
