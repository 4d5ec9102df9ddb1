import { getEventListeners, once } from 'node:events';
import { Dispatcher, ExecutionMode, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { gate, outcomes } from '../journal/shop';

export const NEVER = new AbortController().signal;
export const whenAborted = (signal) => (signal.aborted ? undefined : once(signal, 'abort'));

/** Whether `key` can be had within a short while. A key that is held never can. */
export async function isGranted(locks, key, ms = 200) {
  const signal = AbortSignal.timeout(ms);
  try {
    await (await locks.acquire(key, signal)).release();
    return true;
  } catch (error) {
    if (error === signal.reason) return false;
    throw error;
  }
}

const turn = () => new Promise(setImmediate);

/** Tool bodies that count how many of them ran at once. */
function overlapMeter() {
  const meter = { running: 0, most: 0 };
  meter.body = async () => {
    meter.most = Math.max(meter.most, ++meter.running);
    await turn();
    await turn();
    meter.running--;
  };
  return meter;
}

/** What all locks must do. `open` gives `connect`, for one more process's view of them, and `lose`. */
export function locksContract(open) {
  let connect, lose, bodies, errors, journal;
  beforeEach(async () => {
    ({ connect, lose } = await open());
    [bodies, errors, journal] = [[], [], new MemoryJournal()];
  });

  /** A dispatcher with a view of its own. Its tools lock the keys, and run the body, of `call`. */
  function dispatcher(options) {
    const registry = ToolRegistry.of();
    const parameters = {
      type: 'object',
      properties: { keys: { type: 'array', items: { type: 'string' } }, body: { type: 'integer' } },
    };
    const modes = { write: ExecutionMode.Sequential, read: ExecutionMode.Parallel };
    for (const [name, mode] of Object.entries(modes)) {
      const info = new ToolInfo(
        name,
        `Locks its keys and runs a ${name} of the test.`,
        parameters,
      ).withExecutionMode(mode);
      const run = (args, context) => bodies[args.body](args, context);
      registry.register(info, run, { lock: ({ keys }) => keys });
    }
    const onError = (error) => errors.push(error);
    return new Dispatcher({ registry, journal, locks: connect(), onError, ...options });
  }
  const call = (keys, body = () => 'done', name = 'write') => ({
    name,
    arguments: { keys, body: bodies.push(body) - 1 },
  });
  const read = (keys, body) => call(keys, body, 'read');
  /** The outcome of a call that is soon tired of waiting. */
  const hasty = async (keys, options) =>
    outcomes(await dispatcher({ timeoutMs: 200 }).dispatch([call(keys)], options))[0];
  const patient = async (keys, options) =>
    outcomes(await dispatcher().dispatch([call(keys)], options))[0];

  describe('by themselves', () => {
    it('keep a key from its own process and from others until it is released', async () => {
      const [here, there] = [connect(), connect()];
      const lock = await here.acquire('a', NEVER);
      expect([await isGranted(here, 'a'), await isGranted(there, 'a')]).toEqual([false, false]);
      const waiting = there.acquire('a', NEVER);
      await lock.release();
      await (await waiting).release();
      expect(lock.lost?.aborted).toBeFalsy();
    });

    it('take any text as a key, and keep keys apart', async () => {
      const keys = ['', 'a', 'A', 'a\0b', 'a\0c', "'; é 😀 {x}", 'x'.repeat(100_000)];
      const [here, there] = [connect(), connect()];
      const held = await Promise.all(keys.map((key) => here.acquire(key, NEVER)));
      const granted = await Promise.all(keys.map((key) => isGranted(there, key)));
      await Promise.all(held.map((lock) => lock.release()));
      expect(granted).not.toContain(true);
    });

    it('grant a key to one of many at a time, and in the end to all', async () => {
      const [views, meter] = [[connect(), connect(), connect()], overlapMeter()];
      const use = async (_, n) => {
        const lock = await views[n % 3].acquire('a', new AbortController().signal);
        await meter.body();
        await lock.release();
      };
      await Promise.all(Array.from({ length: 45 }, use));
      expect(meter.most).toBe(1);
    });

    it('let another process in while one always has a call in line', async () => {
      const [busy, other] = [connect(), connect()];
      let isServed = false;
      const hog = async () => {
        while (!isServed) {
          const lock = await busy.acquire('a', new AbortController().signal);
          await turn();
          await lock.release();
        }
      };
      const hogs = [hog(), hog(), hog()];
      expect(await isGranted(other, 'a', 30_000).finally(() => (isServed = true))).toBe(true);
      await Promise.all(hogs);
    });

    it("do not free the next holder's key on a second release", async () => {
      const locks = connect();
      const first = await locks.acquire('a', NEVER);
      await first.release();
      const second = await locks.acquire('a', NEVER);
      await first.release();
      expect(await isGranted(connect(), 'a')).toBe(false);
      await second.release();
    });

    it('leave nothing to one who gives up before, or while, asking', async () => {
      const [locks, reason, controller] = [connect(), new Error('Enough.'), new AbortController()];
      await expect(locks.acquire('a', AbortSignal.abort(reason))).rejects.toBe(reason);
      const asked = locks.acquire('a', controller.signal);
      await turn();
      controller.abort(reason);
      await asked.then(
        (lock) => lock.release(),
        (error) => expect(error).toBe(reason),
      );
      expect(await isGranted(connect(), 'a', 5_000)).toBe(true);
    });

    it('leave no listener on a signal', async () => {
      const { signal } = new AbortController();
      const locks = connect();
      const use = async () => (await locks.acquire('a', signal)).release();
      await Promise.all([use(), use()]);
      await turn();
      expect(getEventListeners(signal, 'abort')).toEqual([]);
    });
  });

  describe('through dispatchers', () => {
    it('keep apart the calls of many conversations that share a key', async () => {
      const [all, meter] = [[dispatcher(), dispatcher()], overlapMeter()];
      const send = (_, n) =>
        all[n % 2].dispatch([(n % 3 ? call : read)(['order:1'], meter.body)], {
          conversationId: `chat-${n}`,
        });
      const results = await Promise.all(Array.from({ length: 20 }, send));
      expect([outcomes(results.flat()), meter.most]).toEqual([Array(20).fill('ok'), 1]);
    });

    it('let calls with other keys run side by side', async () => {
      const holder = gate();
      const held = dispatcher().dispatch([call(['a'], holder.body)]);
      await holder.entered;
      expect(await patient(['b'])).toBe('ok');
      holder.open();
      await held;
    });

    it('do not deadlock on keys named in opposite orders, or twice', async () => {
      const [all, meter] = [[dispatcher(), dispatcher()], overlapMeter()];
      const orders = [[...'abc'], [...'cba'], [...'bcab']];
      const send = (_, n) => all[n % 2].dispatch([call(orders[n % 3], meter.body)]);
      const results = await Promise.all(Array.from({ length: 18 }, send));
      expect([outcomes(results.flat()), meter.most]).toEqual([Array(18).fill('ok'), 1]);
    });

    it('lend a key to nested calls, one at a time, and keep it from others', async () => {
      const meter = overlapMeter();
      const outer = async (_, context) => {
        const nested = [read(['a'], meter.body), read(['a', 'b'], meter.body), call(['a'])];
        return [...outcomes(await context.dispatch(nested)), await hasty(['a'])];
      };
      const [{ value }] = await dispatcher().dispatch([call(['a'], outer)], {
        conversationId: 'chat',
      });
      expect([value, meter.most]).toEqual([['ok', 'ok', 'ok', 'timeout'], 1]);
      expect(await patient(['a', 'b'], { conversationId: 'chat' })).toBe('ok');
    });

    /** Two calls that each hold one key and, once both do, need the other's in a nested call. */
    function crossing(kind) {
      const gates = { a: gate(), b: gate() };
      void Promise.all([gates.a.entered, gates.b.entered]).then(() => {
        gates.a.open();
        gates.b.open();
      });
      const cross = (own, other) =>
        kind([own], async (args, context) => {
          await gates[own].body(args, context);
          return outcomes(await context.dispatch([kind([other])]))[0];
        });
      return [cross('a', 'b'), cross('b', 'a')];
    }

    it('refuse the nested call that would close a circle, and run the other', async () => {
      const results = await Promise.all(crossing(call).map((one) => dispatcher().dispatch([one])));
      expect(results.flat().map(({ value }) => value)).toEqual(['ok', 'timeout']);
    });

    it('do the same when both keys are borrowed', async () => {
      const outer = async (_, context) =>
        (await context.dispatch(crossing(read))).map(({ value }) => value);
      const [{ value }] = await dispatcher().dispatch([call(['a', 'b'], outer)]);
      expect(value).toEqual(['ok', 'timeout']);
    });

    it('hold a key past a timeout, until the method has really ended', async () => {
      const slow = gate();
      const [result] = await dispatcher({ timeoutMs: 1_000 }).dispatch([call(['a'], slow.body)]);
      expect(result.text).toContain('outcome is unknown');
      expect(await hasty(['a'])).toBe('timeout');
      slow.open();
      expect(await patient(['a'])).toBe('ok');
    });

    it('tell a call that gives up that it did not run, free its keys, and run its retry', async () => {
      const [holder, body] = [gate(), jest.fn()];
      const held = dispatcher().dispatch([call(['b'], holder.body)]);
      await holder.entered;
      const [waiter, calls] = [dispatcher({ timeoutMs: 1_000 }), [call(['a', 'b'], body)]];
      const [result] = await waiter.dispatch(calls, { idempotencyKey: 'k' });
      expect(result).toMatchObject({ error: { code: 'timeout' } });
      expect(result.text).toContain('did not run');
      expect(await patient(['a'])).toBe('ok');
      holder.open();
      await held;
      expect(body).not.toHaveBeenCalled();
      expect(outcomes(await waiter.dispatch(calls, { idempotencyKey: 'k' }))).toEqual(['ok']);
    });

    it('free the keys of a method that throws', async () => {
      await dispatcher().dispatch([call(['a'], () => Promise.reject(new Error('Broken.')))]);
      expect([await patient(['a']), errors.length]).toEqual(['ok', 1]);
    });

    it('report a lost lock, and abort the signal of its call and of one that borrowed it', async () => {
      const [own, inner] = [dispatcher(), gate()];
      let outerSignal;
      const outer = (_, { signal }) => {
        outerSignal = signal;
        return own.dispatch([call(['a'], inner.body)]);
      };
      const running = own.dispatch([call(['a'], outer)]);
      const { signal } = await inner.entered;
      expect([outerSignal.aborted, signal.aborted]).toEqual([false, false]);
      await lose();
      await Promise.all([whenAborted(outerSignal), whenAborted(signal)]);
      expect(signal.reason.message).toContain('was lost');
      expect(errors[0].message).toContain('was lost');
      inner.open();
      await running;
      expect(await patient(['a'])).toBe('ok');
    });

    it("keep a conversation's writes apart across dispatchers, but not its reads", async () => {
      const [holder, chat] = [gate(), { conversationId: 'chat' }];
      const held = dispatcher().dispatch([call([], holder.body)], chat);
      await holder.entered;
      expect(await hasty([], chat)).toBe('timeout');
      expect(await patient([], { conversationId: 'other' })).toBe('ok');
      expect(await patient(['chat'])).toBe('ok');
      expect(outcomes(await dispatcher().dispatch([read([])], chat))).toEqual(['ok']);
      holder.open();
      await held;
      expect(await patient([], chat)).toBe('ok');
    });

    it("free a conversation on releaseConversation, and keep the tool's own key", async () => {
      const [own, stuck, controller] = [dispatcher(), gate(), new AbortController()];
      const chat = { conversationId: 'chat' };
      const sent = own.dispatch([call(['a'], stuck.body)], { ...chat, signal: controller.signal });
      await stuck.entered;
      controller.abort();
      await sent;
      expect(await hasty([], chat)).toBe('timeout');
      expect(dispatcher().releaseConversation('chat')).toBe(false);
      expect(own.releaseConversation('chat')).toBe(true);
      expect([await patient([], chat), await hasty(['a'])]).toEqual(['ok', 'timeout']);
      stuck.open();
      expect(await patient(['a'], chat)).toBe('ok');
    });
  });
}

/** What locks in a store must do besides. `store` has `connect(options)`, `restart`, and options for that. */
export function storedLocksContract(store) {
  it('keep a key past its lease while its holder lives', async () => {
    const lock = await store.connect({ leaseMs: 3_000 }).acquire('a', NEVER);
    expect(await isGranted(store.connect(), 'a', 3_500)).toBe(false);
    expect(lock.lost.aborted).toBe(false);
    await lock.release();
  });

  it('tell a holder whose event loop stood still for a lease that its lock is lost', async () => {
    const frozen = await store.connect({ leaseMs: 500 }).acquire('a', NEVER);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    await whenAborted(frozen.lost);
    await frozen.release();
    expect(await isGranted(store.connect(), 'a', 5_000)).toBe(true);
  });

  it('keep a key for its living holder over a restart', async () => {
    const options = { leaseMs: 3_000, ...store.overRestart };
    const lock = await store.connect(options).acquire('a', NEVER);
    await store.restart();
    const newcomer = store.connect(options);
    const giveUp = new AbortController();
    const rival = newcomer.acquire('a', giveUp.signal);
    // Once one key is granted, the store is open to newcomers.
    expect(await isGranted(newcomer, 'b', 30_000)).toBe(true);
    expect(await isGranted(store.connect(options), 'a')).toBe(false);
    giveUp.abort();
    await expect(rival).rejects.toBe(giveUp.signal.reason);
    await lock.release();
    expect(await isGranted(newcomer, 'a', 5_000)).toBe(true);
  });

  it('keep apart the keys of two prefixes', async () => {
    const lock = await store.connect({ prefix: 'shop:' }).acquire('a', NEVER);
    expect(await isGranted(store.connect({ prefix: 'shop:' }), 'a')).toBe(false);
    expect(await isGranted(store.connect({ prefix: 'blog:' }), 'a', 5_000)).toBe(true);
    await lock.release();
  });

  it.each([
    ['leaseMs', 10],
    ['leaseMs', '5000'],
    ['leaseMs', Infinity],
    ['restartGraceMs', -1],
  ])('refuse a %s of %p', (name, value) => {
    expect(() => store.connect({ [name]: value })).toThrow(name);
  });
}
