import fc from 'fast-check';
import { Dispatcher, ExecutionMode, ToolError, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT } from '../support/tools';

const call = fc.record({
  name: fc.constantFrom('read', 'read', 'write', 'missing'),
  id: fc.constantFrom(undefined, 'same', 'other'),
  ms: fc.constantFrom(0, 1, 10, 30, 80),
  ending: fc.constantFrom('return', 'return', 'throw', 'ToolError', 'obey signal'),
});
const batch = fc.record({
  calls: fc.array(call, { maxLength: 8 }),
  startAt: fc.nat(60),
  abortAt: fc.option(fc.nat(120), { freq: 2 }),
  streamed: fc.boolean(),
});
const scenario = fc.record({
  batches: fc.array(batch, { minLength: 1, maxLength: 3 }),
  maxConcurrency: fc.integer({ min: 1, max: 3 }),
  withMiddleware: fc.boolean(),
  withKey: fc.boolean(),
});

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function play({ batches, maxConcurrency, withMiddleware, withKey }) {
  const running = new Set();
  const [starts, faults] = [[], []];
  const handler = async (args, { tool, signal }) => {
    const self = { name: tool.name, signal };
    // A call that has been given up on holds nothing up, except that a write holds up writes.
    const others = [...running].filter(
      (other) => !other.signal.aborted || (other.name === 'write' && self.name === 'write'),
    );
    if (others.length > 0 && [self, ...others].some(({ name }) => name === 'write'))
      faults.push('overlap');
    if (others.length >= maxConcurrency) faults.push('over the cap');
    running.add(self);
    starts.push(args.serial);
    const obeyed = new Promise(
      (resolve) => args.ending === 'obey signal' && signal.addEventListener('abort', resolve),
    );
    if (args.ms > 0) await Promise.race([wait(args.ms), obeyed]);
    running.delete(self);
    if (args.ending === 'throw') throw new Error('broken');
    if (args.ending === 'ToolError') throw new ToolError('refused');
    return args.serial;
  };
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of()
      .register(new ToolInfo('read', ABOUT).withExecutionMode(ExecutionMode.Parallel), handler)
      .register(new ToolInfo('write', ABOUT), handler),
    maxConcurrency,
    timeoutMs: 50,
    middleware: withMiddleware ? (_call, _context, next) => next() : [],
    onError() {},
  });

  let serial = 0;
  const played = batches.map(async ({ calls, startAt, abortAt, streamed }, index) => {
    await wait(startAt);
    const sent = calls.map(({ name, id, ...args }) => ({
      name,
      id,
      arguments: { ...args, serial: serial++ },
    }));
    const controller = new AbortController();
    if (abortAt !== null) setTimeout(() => controller.abort(), abortAt);
    const seen = streamed ? [] : sent;
    async function* stream() {
      for (const next of sent) {
        await wait(3);
        if (controller.signal.aborted) return;
        seen.push(next);
        yield next;
      }
    }
    const results = await dispatcher.dispatch(streamed ? stream() : sent, {
      conversationId: 'a',
      signal: controller.signal,
      idempotencyKey: withKey ? `key ${index}` : undefined,
    });
    return { seen, results };
  });
  await jest.runAllTimersAsync();
  return { played: await Promise.all(played), starts, faults };
}

it('random batches get one result per call, in order, and no write runs beside another call', async () => {
  jest.useFakeTimers();
  const codes = new Set();
  await fc.assert(
    fc.asyncProperty(scenario, async (chosen) => {
      const { played, starts, faults } = await play(chosen);
      expect(faults).toEqual([]);
      expect(starts).toEqual([...new Set(starts)].sort((a, b) => a - b));
      for (const { seen, results } of played) {
        expect(results.map(({ name }) => name)).toEqual(seen.map(({ name }) => name));
        results.forEach((result, index) => {
          const { serial } = seen[index].arguments;
          codes.add(result.error?.code ?? result.status);
          if (result.status === 'ok') expect(result.value).toBe(serial);
          if (/did not run|before it started|not started/.test(result.text))
            expect(starts).not.toContain(serial);
        });
      }
    }),
    { seed: 20261225, numRuns: 400 },
  );
  expect([...codes].sort()).toEqual([
    'aborted',
    'internal_error',
    'ok',
    'timeout',
    'tool_error',
    'unknown_tool',
  ]);
});
