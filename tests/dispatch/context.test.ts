import { Dispatcher, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, settle } from '../support/tools';
import { callsTo, gate, outcomes, shop } from './journal/shop';

describe('context.dispatch', () => {
  const calling =
    (...names) =>
    async (_args, { dispatch }) =>
      outcomes(await dispatch(callsTo(...names))).join();

  it.each([undefined, 'chat'])(
    'runs tools through the same view and state, in conversation %p',
    async (conversationId) => {
      const states = [];
      const { dispatcher, ran } = shop({ does: { note: calling('mail', 'find', 'refund') } });
      const view = dispatcher
        .filter(/note|mail|refund/)
        .with({ authorize: (_call, { state }) => states.push(state) > 0 });
      const [result] = await view.dispatch(callsTo('note'), { state: 'ann', conversationId });
      expect([result.text, ran, states]).toEqual([
        'ok,unknown_tool,denied',
        ['note', 'mail'],
        ['ann', 'ann', 'ann'],
      ]);
    },
  );

  it('passes an abort on', async () => {
    const [mail, controller] = [gate(), new AbortController()];
    const { dispatch } = shop({ does: { note: calling('mail'), mail: mail.body } });
    const results = dispatch(callsTo('note'), { signal: controller.signal });
    const { signal } = await mail.entered;
    controller.abort();
    await results;
    expect(signal.aborted).toBe(true);
  });

  it("reports its calls to the caller's listener, under their parent", async () => {
    const events = [];
    const { dispatch } = shop({ does: { note: calling('mail') } });
    await dispatch(callsTo('note'), { onEvent: (event) => events.push(event) });
    expect(
      events.filter(({ type }) => type === 'result').map(({ id, parentId }) => [id, parentId]),
    ).toEqual([
      ['mail', 'note'],
      ['note', undefined],
    ]);
  });

  it('is part of its write even if that does not wait for it', async () => {
    const mail = gate();
    const note = (_args, { dispatch }) => void dispatch(callsTo('mail'));
    const { dispatch, ran } = shop({ does: { note, mail: mail.body } });
    const results = dispatch(callsTo('note', 'find'));
    await settle();
    expect(ran).toEqual(['note', 'mail']);
    mail.open();
    expect(outcomes(await results)).toEqual(['ok', 'ok']);
  });

  it('lets a read make reads but no write, which a repeat would run again', async () => {
    const { dispatch, ran, errors } = shop({
      approve: () => true,
      does: { find: calling('audit', 'mail') },
    });
    expect((await dispatch(callsTo('find')))[0].text).toBe('ok,internal_error');
    expect([ran, errors[0].message]).toEqual([
      ['find', 'audit'],
      expect.stringContaining('Make it Sequential'),
    ]);
  });
});

describe('context.idempotencyKey', () => {
  const keyOf = (_args, context) => context.idempotencyKey;
  const keysOf = async (options) => {
    const { dispatch } = shop({ does: { note: keyOf } });
    return (await dispatch(callsTo('note', 'note'), options)).map(({ text }) => text);
  };

  it('is the same for every attempt at a call, even where no record is shared', async () => {
    const options = { conversationId: 'a', idempotencyKey: 'k' };
    // Payment APIs remember these, so they must not change between releases.
    expect(await keysOf(options)).toEqual([
      'f48db90a-c004-852f-8566-2f9eaa57faa5',
      'ea436a3c-34f1-8e74-84b6-68d7692d7aba',
    ]);
  });

  it('differs between calls, batches and conversations', async () => {
    const batches = [
      {},
      {},
      { idempotencyKey: 'k' },
      { idempotencyKey: 'l' },
      { idempotencyKey: 'k', conversationId: 'b' },
    ];
    expect(new Set((await Promise.all(batches.map(keysOf))).flat()).size).toBe(10);
  });
});

describe('a nested write that is given up on', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  /** `cancel` makes a `refund` through its context, and one of the two has a short timeout. */
  function orders(impatient, afterwards = () => {}) {
    const [started, refunds] = [[], []];
    const tools = {
      cancel: (_args, { dispatch }) => dispatch([{ name: 'refund' }]).then(afterwards),
      refund: () => new Promise((end) => refunds.push(end)),
      mail: () => 'sent',
    };
    const registry = ToolRegistry.of();
    for (const [name, run] of Object.entries(tools)) {
      registry.register(
        new ToolInfo(name, ABOUT),
        (...args) => (started.push(name), run(...args)),
        {
          timeoutMs: name === impatient ? 100 : undefined,
          lock: name === 'refund' ? undefined : () => 'order',
        },
      );
    }
    return { dispatcher: new Dispatcher({ registry }), started, refunds };
  }

  it.each(['cancel', 'refund'])("keeps its caller's lock when %s times out", async (impatient) => {
    const { dispatcher, started, refunds } = orders(impatient);
    const batches = ['cancel', 'mail'].map((name) => dispatcher.dispatch([{ name }]));
    await jest.advanceTimersByTimeAsync(2_000);
    expect(started).toEqual(['cancel', 'refund']);
    refunds[0]();
    await Promise.all(batches);
    expect(started).toEqual(['cancel', 'refund', 'mail']);
  });

  it('holds nothing up if it ends before its caller does', async () => {
    const lingering = () => new Promise((end) => setTimeout(end, 500));
    const { dispatcher, refunds } = orders('refund', lingering);
    const results = dispatcher.dispatch([{ name: 'cancel' }, { name: 'mail' }]);
    await jest.advanceTimersByTimeAsync(200);
    refunds[0]();
    await jest.advanceTimersByTimeAsync(500);
    expect(outcomes(await results)).toEqual(['ok', 'ok']);
  });

  it.each(['cancel', 'refund'])('is passed by no repeat when %s times out', async (impatient) => {
    const { dispatcher, started, refunds } = orders(impatient);
    async function attempt() {
      const calls = [{ name: 'cancel' }, { name: 'mail' }];
      const results = dispatcher.dispatch(calls, { idempotencyKey: 'k' });
      await jest.advanceTimersByTimeAsync(2_000);
      return outcomes(await results)[1];
    }
    expect([await attempt(), await attempt()]).toEqual(['aborted', 'aborted']);
    refunds[0]();
    await jest.advanceTimersByTimeAsync(0);
    // The model was told that it did not start.
    expect([await attempt(), started]).toEqual(['aborted', ['cancel', 'refund']]);
  });
});
