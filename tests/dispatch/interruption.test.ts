import { getEventListeners } from 'node:events';
import { Dispatcher, Tool } from 'toolbind';
import { z } from 'zod';
import {
  ABOUT,
  dispatcherOf,
  echoTool,
  gatedTools,
  outcomes,
  read,
  settle,
  write,
} from '../support/tools';

beforeEach(() => jest.useFakeTimers());
afterEach(() => {
  expect(jest.getTimerCount()).toBe(0);
  jest.useRealTimers();
});

describe('a timeout', () => {
  it('runs from the start of the call, not from its arrival', async () => {
    const { dispatcher, end } = gatedTools({ timeoutMs: 100 });
    const results = dispatcher.dispatch([write(1), write(2)]);
    for (const n of [1, 2]) {
      await jest.advanceTimersByTimeAsync(90);
      await end(n);
    }
    expect(outcomes(await results)).toEqual(['ok', 'ok']);
  });

  it('of a write says that the outcome is unknown, and nothing runs until it has ended', async () => {
    const { dispatcher, started, running, end } = gatedTools({ timeoutMs: 100 });
    const dispatch = (...calls) => dispatcher.dispatch(calls, { conversationId: 'a' });
    const results = dispatch(write(1), read(2));
    await jest.advanceTimersByTimeAsync(100);
    expect(outcomes(await results)).toEqual(['timeout', 'aborted']);
    expect((await results)[0].text).toMatch(/timed out after 100 ms. Its outcome is unknown/);
    expect(running.get(1).context.signal.reason.name).toBe('TimeoutError');
    expect(outcomes(await dispatch(write(3)))).toEqual(['aborted']);

    await end(1);
    const after = dispatch(write(4));
    await end(4);
    expect([outcomes(await after), started]).toEqual([['ok'], [1, 4]]);
  });

  it('of a read holds nothing up', async () => {
    const { dispatcher, end } = gatedTools({ timeoutMs: 100 });
    const results = dispatcher.dispatch([read(1), write(2)]);
    await jest.advanceTimersByTimeAsync(100);
    await end(2);
    expect(outcomes(await results)).toEqual(['timeout', 'ok']);
  });

  it("may be the tool's own, and keeps a tool from starting behind a slow container", async () => {
    const ran = jest.fn();
    class Slow {
      @Tool({ description: ABOUT, timeoutMs: 10 }) run() {
        ran();
      }
    }
    const resolve = () => new Promise((done) => setTimeout(done, 50, new Slow()));
    const results = dispatcherOf(Slow, { resolve }).dispatch([{ name: 'run' }]);
    await jest.advanceTimersByTimeAsync(50);
    expect((await results)[0].text).toBe('The call timed out after 10 ms. It did not run.');
    expect(ran).not.toHaveBeenCalled();
  });

  it('also bounds validation', async () => {
    const schema = z.object({}).refine(() => new Promise(() => {}));
    const result = echoTool([{ schema }], { timeoutMs: 100 }).refuses({}, 'timeout');
    await jest.advanceTimersByTimeAsync(100);
    expect(await result).toMatch(/did not run/);
  });

  it.each([
    { timeoutMs: 0 },
    { timeoutMs: 2 ** 31 },
    { maxConcurrency: 0 },
    { limits: { maxCalls: NaN } },
    { limits: { calls: 1 } },
  ])('or limit that makes no sense is refused: %j', (options) =>
    expect(() => new Dispatcher(options)).toThrow(/must be|is not one of/),
  );
});

describe('an abort', () => {
  it('keeps finished results, signals running calls and starts no more', async () => {
    const onError = jest.fn();
    const { dispatcher, started, running, end } = gatedTools({ onError });
    const controller = new AbortController();
    const results = dispatcher.dispatch([read(1), read(2), write(3)], {
      signal: controller.signal,
    });
    await end(1);
    controller.abort('user left');
    const { context, reject } = running.get(2);
    reject(context.signal.reason);
    expect([outcomes(await results), started]).toEqual([
      ['ok', 'aborted', 'aborted'],
      [1, 2],
    ]);
    expect(context.signal.reason).toBe('user left');
    await settle();
    expect(onError).not.toHaveBeenCalled();
  });

  it('before the batch starts nothing', async () => {
    const { dispatcher, started } = gatedTools();
    const results = await dispatcher.dispatch([read(1)], { signal: AbortSignal.abort() });
    expect([outcomes(results), started]).toEqual([['aborted'], []]);
  });

  it('has one listener while calls run, and none after', async () => {
    const { dispatcher, end } = gatedTools({ maxConcurrency: 20 });
    const { signal } = new AbortController();
    const numbers = [...Array(20).keys()];
    const results = dispatcher.dispatch(numbers.map(read), { signal });
    await settle();
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    await end(...numbers);
    await results;
    expect(getEventListeners(signal, 'abort')).toHaveLength(0);
  });
});
