import { Exclude } from 'class-transformer';
import { defineTool, Dispatcher, ToolError, ToolRegistry, UnknownOutcomeError } from 'toolbind';
import { gate } from './journal/shop';

const input = { type: 'object', properties: { order: { type: 'string' } } };
const lost = () => Promise.reject(new UnknownOutcomeError('No answer.'));

/** A dispatcher with the one tool `refund`, whose body is the mock `run`. */
function payments(behaviour, options) {
  const run = jest.fn(() => 'Receipt 1.');
  const tool = defineTool({ name: 'refund', description: 'Refunds.', input, run, ...behaviour });
  const dispatcher = new Dispatcher({
    ...{ registry: ToolRegistry.of(tool), principal: (user) => user, onError() {} },
    ...options,
  });
  const calls = (order = 'A-1') => [{ id: 'c', name: 'refund', arguments: { order } }];
  const refund = async ({ order, ...more } = {}) =>
    (await dispatcher.dispatch(calls(order), { state: 'ann', ...more }))[0];
  return { run, dispatcher, refund, calls };
}

afterEach(() => jest.useRealTimers());

it.each([{ once: () => 'key' }, { reconcile: () => 'not_run' }, { transactional: true }])(
  'a tool with %p names the missing principal, even without a key',
  async (behaviour) => {
    const { run, refund } = payments(behaviour, { principal: undefined });
    await expect(refund()).rejects.toThrow('new Dispatcher({ principal:');
    expect(run).not.toHaveBeenCalled();
  },
);

describe('once', () => {
  const once = ({ order }) => `refund:${order}`;

  it('gives its owner the first result under any key, and another user only the fact', async () => {
    const { run, refund } = payments({ once });
    await refund();
    for (const options of [{}, { idempotencyKey: 'k', conversationId: 'other' }]) {
      expect(await refund(options)).toMatchObject({
        ...{ status: 'ok', ran: false },
        text: expect.stringMatching(/made earlier[^]*Receipt 1/),
      });
    }
    expect((await refund({ state: 'bob' })).text).toBe(
      'The call did not run, because this has been done already.',
    );
    await refund({ order: 'B-2' });
    expect(run).toHaveBeenCalledTimes(2);
  });

  it('runs one of 20 calls that arrive together, and the others wait for it', async () => {
    const { run, refund } = payments({ once });
    const results = await Promise.all(Array.from({ length: 20 }, () => refund()));
    expect(results.map(({ value }) => value)).toEqual(Array(20).fill('Receipt 1.'));
    expect(run).toHaveBeenCalledTimes(1);
  });

  it('passes on the idempotency key of a call that may yet wake up, until one has ended', async () => {
    const { run, refund, dispatcher } = payments({ once });
    run.mockImplementationOnce(lost).mockImplementationOnce(lost);
    run.mockRejectedValueOnce(new ToolError('The card is blocked.'));
    for (const state of ['ann', 'bob']) {
      await dispatcher.calls.resolve((await refund({ state })).ref, { ran: false });
    }
    await refund();
    await refund();
    const keys = run.mock.calls.map(([, context]) => context.idempotencyKey);
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, false]);
  });

  it('is free again after a failure', async () => {
    const { run, refund } = payments({ once });
    run.mockRejectedValueOnce(new ToolError('The card is blocked.'));
    expect([(await refund()).status, (await refund()).ran]).toEqual(['error', true]);
  });

  it('is held by an unknown outcome, until that is resolved', async () => {
    const { run, refund, dispatcher } = payments({ once });
    run.mockImplementationOnce(lost);
    const { ref } = await refund();
    expect((await refund()).text).toContain('may or may not');
    await dispatcher.calls.resolve(ref, { ran: false });
    expect((await refund()).ran).toBe(true);
  });

  it.each([
    ['not_run', { ran: true, text: 'Receipt 1.' }, 2],
    [{ result: 'Receipt 0.' }, { ran: false, text: expect.stringContaining('Receipt 0.') }, 1],
    ['unknown', { ran: false, text: expect.stringContaining('may or may not') }, 1],
  ])("has its owner's next call ask reconcile, which says %p", async (found, result, runs) => {
    const reconcile = jest.fn(() => 'unknown');
    const { run, refund } = payments({ once: () => 'the order', reconcile });
    run.mockImplementationOnce(lost);
    await refund();
    reconcile.mockClear().mockReturnValue(found);
    expect((await refund({ state: 'bob' })).text).toContain('may or may not');
    expect(await refund({ order: 'a-1' })).toMatchObject(result);

    const { idempotencyKey } = run.mock.calls[0][1];
    const asked = reconcile.mock.calls.map(([args, { idempotencyKey }]) => [args, idempotencyKey]);
    expect(asked).toEqual([[{ order: 'A-1' }, idempotencyKey]]);
    const keys = run.mock.calls.map(([, context]) => context.idempotencyKey);
    expect(keys).toEqual(Array(runs).fill(idempotencyKey));
  });

  it("gives reconcile the earlier call's conversation and answer", async () => {
    const ask = () => ({ message: 'To which card?', schema: { type: 'string' } });
    const reconcile = jest.fn(() => 'unknown');
    const approve = () => ({ answer: 'Visa' });
    const { run, refund } = payments({ once, ask, reconcile }, { approve });
    run.mockImplementationOnce(lost);
    for (const conversationId of ['first', 'second']) await refund({ conversationId });
    const asked = reconcile.mock.calls.map(([, it]) => [it.conversationId, it.answer]);
    expect(asked).toEqual(Array(2).fill(['first', 'Visa']));
  });

  it('asks nobody to approve what has been done, and runs one of two that were approved', async () => {
    const { run, refund } = payments({ once, approval: true });
    for (const idempotencyKey of 'ab') await refund({ idempotencyKey });
    for (const idempotencyKey of 'ab') await refund({ idempotencyKey, decisions: { c: true } });
    expect((await refund({ idempotencyKey: 'c' })).status).toBe('ok');
    expect(run).toHaveBeenCalledTimes(1);
  });

  it('shows the first result to nobody whom authorize refuses', async () => {
    let isAllowed = true;
    const { refund } = payments({ once }, { authorize: () => isAllowed });
    await refund();
    isAllowed = false;
    expect((await refund()).text).not.toContain('Receipt');
  });

  it('runs nothing without a key', async () => {
    const { run, refund } = payments({ once: () => undefined });
    expect([(await refund()).ran, run.mock.calls]).toEqual([false, []]);
  });
});

describe('reconcile', () => {
  const key = { idempotencyKey: 'k' };

  it("gives the outside system's result at once, without what is excluded", async () => {
    class Receipt {
      number = 7;
      @Exclude() card = '4242';
    }
    const { run, refund } = payments({ reconcile: () => ({ result: new Receipt() }) });
    run.mockImplementation(lost);
    expect(await refund()).toMatchObject({ ran: true, text: '{"number":7}' });
  });

  it('tells the model only how the call ended, if middleware could not see the result', async () => {
    const middleware = (_call, _context, next) => next();
    const { run, refund } = payments(
      { reconcile: () => ({ result: 'Card 4242.' }) },
      { middleware },
    );
    run.mockImplementation(lost);
    expect((await refund()).text).toBe('The call ran and succeeded. Its result is not available.');
  });

  it.each([
    [{ hidesNothing: true }, /^Card 4242/],
    [{ hidesNothing: true, withdraw: async () => true }, /not available/],
  ])(
    "gives the result past middleware with %j, unless a worker's might hide it",
    async (flags, text) => {
      const middleware = Object.assign((_call, _context, next) => next(), flags);
      const { run, refund } = payments(
        { reconcile: () => ({ result: 'Card 4242.' }) },
        { middleware },
      );
      run.mockImplementation(lost);
      expect((await refund()).text).toMatch(text);
    },
  );

  it('frees a call that did not run for a repeat, under the same key', async () => {
    const reconcile = jest.fn(() => 'not_run');
    const { run, refund } = payments({ reconcile });
    run.mockImplementationOnce(lost);
    expect(await refund(key)).toMatchObject({ ran: false, retryable: true });
    expect((await refund(key)).text).toBe('Receipt 1.');
    const contexts = [...run.mock.calls, ...reconcile.mock.calls].map(([, context]) => context);
    expect(new Set(contexts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  it.each([() => 'unknown', () => undefined, lost])(
    'is asked again by settle after %p',
    async (first) => {
      const reconcile = jest.fn(() => ({ result: 'Found.' })).mockImplementationOnce(first);
      const { run, refund, dispatcher, calls } = payments({ reconcile });
      run.mockImplementation(lost);
      expect((await refund(key)).ran).toBe('unknown');
      expect(await dispatcher.settle(calls(), { ...key, state: 'ann' })).toMatchObject([
        { text: 'Found.' },
      ]);
    },
  );

  it('cannot free a call whose method is still at work', async () => {
    jest.useFakeTimers();
    const { run, refund } = payments({ reconcile: () => 'not_run', timeoutMs: 1_000 });
    run.mockImplementation(gate().body);
    void refund(key);
    await jest.advanceTimersByTimeAsync(30_000);
    expect((await refund(key)).ran).toBe('unknown');
    expect(run).toHaveBeenCalledTimes(1);
  });
});
