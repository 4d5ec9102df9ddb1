import { MemoryJournal, MemoryLocks, ToolInfo, ToolRegistry } from 'toolbind';
import { createToolWorker } from 'toolbind/bullmq';
import { callsTo, gate, outcomes, through } from '../../dispatch/journal/shop';
import { describeWithRedis } from '../../support/redis-server';
import { until } from '../../support/waiting';
import { useFleet } from './fleet';

/** Writes that all lock one key. */
function lockingTools(handlers) {
  const registry = ToolRegistry.of();
  for (const [name, handler] of Object.entries(handlers)) {
    const info = new ToolInfo(name, 'Changes the stock.', { type: 'object' });
    registry.register(info, handler, { lock: 'stock' });
  }
  return registry;
}

describeWithRedis('locks and keys through workers', () => {
  const { redis, caller, worker, rawQueue, closing } = useFleet();

  it('give the worker the idempotency key that the caller has for the call', async () => {
    worker({ does: { find: (_args, { idempotencyKey }) => idempotencyKey } });
    const keys = [];
    const middleware = (_call, context, next) => (keys.push(context.idempotencyKey), next());
    const here = caller().dispatcher.with({ middleware });
    const texts = [];
    for (const idempotencyKey of ['k', 'k', 'other']) {
      texts.push((await here.dispatch(callsTo('find'), { idempotencyKey }))[0].text);
    }
    expect(texts).toEqual(keys);
    expect(texts.map((text) => text === texts[0])).toEqual([true, true, false]);
  });

  describe('a write whose caller has gone silent', () => {
    const key = { idempotencyKey: 'k' };

    /** Sends `pay` from a caller that then loses its journal. `other` is a second process. */
    async function abandoned(pay, reconcile = () => 'not_run') {
      const info = new ToolInfo('pay', 'Pays through the bank.', { type: 'object' });
      const registry = ToolRegistry.of().register(info, pay, { reconcile });
      const [journal, controller, jobs] = [new MemoryJournal(), new AbortController(), rawQueue()];
      let isSilent = false;
      const link = (_, send) => (isSilent ? Promise.resolve([]) : send());
      const silent = caller({ registry, journal: through(journal, link) });
      const sent = silent.dispatch(callsTo('pay'), { ...key, signal: controller.signal });
      closing({ close: () => (controller.abort(), sent) });
      await until(async () => (await jobs.getWaitingCount()) === 1);
      isSilent = true;
      const other = caller({ registry, journal }).dispatcher;
      const [{ ref }] = (await other.calls.list()).calls;
      return { registry, other, ref, jobs, fallDue: () => journal.renew([ref], 0) };
    }

    it.each([
      ['reconcile', ({ other }) => other.settle(callsTo('pay'), key)],
      ['an operator', ({ other, ref }) => other.calls.resolve(ref, { ran: false })],
    ])('never starts, once %s has said that it did not run', async (_, declare) => {
      const pay = jest.fn();
      const call = await abandoned(pay);
      await call.fallDue();
      await declare(call);
      expect(await call.other.calls.get(call.ref)).toMatchObject({ status: 'not_run' });
      worker({ registry: call.registry });
      // The worker passes the job over, unless its caller has removed it first.
      await until(async () => (await call.jobs.getJobCountByTypes('waiting', 'active')) === 0);
      expect(pay).not.toHaveBeenCalled();
    });

    it("gets no result from reconcile, which a worker's middleware would not see", async () => {
      const { other, fallDue } = await abandoned(jest.fn(), () => ({ result: 'Card 4242.' }));
      await fallDue();
      const [{ text }] = await other.settle(callsTo('pay'), key);
      expect(text).toMatch(/succeeded. Its result is not available/);
    });

    it('stays unknown while its worker is at work', async () => {
      const pay = gate();
      const { registry, other, ref, fallDue } = await abandoned(pay.body);
      worker({ registry });
      await pay.entered;
      await fallDue();
      const results = await other.settle(callsTo('pay'), key);
      const resolved = await other.calls.resolve(ref, { ran: false }).catch((error) => error);
      pay.open();
      expect(results).toMatchObject([{ ran: 'unknown' }]);
      expect(resolved.message).toContain('still at work');
    });
  });

  it('hold a lock until a write that was given up on has ended on its worker', async () => {
    const [take, controller, locks] = [gate(), new AbortController(), new MemoryLocks()];
    const registry = lockingTools({ take: take.body, put: () => 'put' });
    const { bull } = worker({ registry, locks });
    const jobEnded = new Promise((resolve) => bull.once('completed', resolve));
    const first = caller({ registry, locks }).dispatch(callsTo('take'), {
      signal: controller.signal,
    });
    await take.entered;
    controller.abort();
    await Promise.all([first, jobEnded]);

    const [refused] = await caller({ registry, locks, timeoutMs: 600 }).dispatch(callsTo('put'));
    expect(refused.text).toContain('Another call is still at work');
    take.open();
    expect(outcomes(await caller({ registry, locks }).dispatch(callsTo('put')))).toEqual(['ok']);
  });

  it("lend the caller's locks to a nested call, which does not queue behind its own job", async () => {
    const registry = lockingTools({
      move: async (_args, { dispatch }) => (await dispatch(callsTo('put')))[0].text,
      put: () => 'put',
    });
    const both = caller({ registry, locks: new MemoryLocks() });
    const options = { connection: { url: redis.url }, concurrency: 1 };
    closing(createToolWorker('tools', both.dispatcher, options));
    expect(await both.dispatch(callsTo('move'), { conversationId: 'c' })).toMatchObject([
      { status: 'ok', text: 'put' },
    ]);
  });

  it('make a nested call wait for a key that someone else holds', async () => {
    const locks = new MemoryLocks();
    const held = await locks.acquire('tool:stock', new AbortController().signal);
    const acquire = jest.spyOn(locks, 'acquire');
    const put = jest.fn(() => 'put');
    const registry = lockingTools({ put }).register(
      new ToolInfo('move', 'Moves a product.', { type: 'object' }),
      async (_args, { dispatch }) => (await dispatch(callsTo('put')))[0].text,
    );
    worker({ registry, locks });
    const results = caller({ registry, locks }).dispatch(callsTo('move'));
    await until(() => acquire.mock.calls.length);
    expect(put).not.toHaveBeenCalled();
    await held.release();
    expect((await results)[0].text).toBe('put');
  });
});
