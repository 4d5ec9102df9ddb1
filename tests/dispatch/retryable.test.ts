// One attempt's trouble is not the call's: it leaves the call open, and lets no later write pass.
import { MemoryJournal, MemoryLocks, Refusal } from 'toolbind';
import { settle } from '../support/tools';
import { callsTo, gate, outcomes, shop, through } from './journal/shop';
import { desk } from './pauses/desk';

const key = { idempotencyKey: 'k', conversationId: 'chat' };
const yes = { ...key, decisions: { refund: true } };
const RETRYABLE = { ran: false, retryable: true };

afterEach(() => jest.useRealTimers());

describe('a paused batch', () => {
  const calls = callsTo('refund', 'mail');
  const fail = () => Promise.reject(new Error('Down.'));
  const expired = () => Promise.reject(new Refusal('denied', 'Expired.', { retryable: true }));
  const hidden = () =>
    Promise.reject(new Refusal('tool_error', 'No such order.', { isOfCaller: true }));
  const troubles = {
    'a view that lacks the tool': (all) => all.filter(({ name }) => name !== 'refund'),
    'an authorize that refuses': (all) => all.with({ authorize: ({ name }) => name !== 'refund' }),
    'an authorize that throws': (all) => all.with({ authorize: fail }),
    'middleware that throws': (all) => all.with({ middleware: fail }),
    "a guard's 404": (all) => all.with({ authorize: hidden }),
    'an expired token': (all) => all.with({ middleware: expired }),
  };

  describe.each(Object.keys(troubles))('outlives %s', (trouble) => {
    it.each([key, yes])('under %j', async (options) => {
      const { dispatch, dispatcher, ran } = shop();
      await dispatch(calls, key);
      const results = await troubles[trouble](dispatcher).dispatch(calls, options);
      const isOpen = ({ status, retryable }) => status === 'pending' || retryable;
      expect([results.every(isOpen), ran]).toEqual([true, []]);
      expect(outcomes(await dispatch(calls, yes))).toEqual(['ok', 'ok']);
      expect(ran).toEqual(['refund', 'mail']);
    });
  });

  it('outlives a preview that throws, with or without the yes', async () => {
    const preview = jest.fn(() => 20);
    const { attempt, runs } = desk({ approval: true, preview });
    await attempt();
    preview.mockImplementation(fail);
    expect(outcomes(await attempt())).toEqual(['pending', 'pending']);
    expect(await attempt(true)).toMatchObject([RETRYABLE, RETRYABLE]);
    preview.mockImplementation(() => 20);
    expect([outcomes(await attempt()), runs.length]).toEqual([['ok', 'ok'], 1]);
  });

  it('is not overtaken, and neither are the calls behind it', async () => {
    const { dispatch, dispatcher, ran } = shop();
    await dispatch(calls, key);
    await dispatcher.with({ authorize: fail }).dispatch(calls, yes);
    await dispatch(callsTo('note'), { ...key, idempotencyKey: 'later' });
    await dispatch(calls, yes);
    expect(ran).toEqual(['note', 'refund', 'mail']);
  });
});

describe('a client that leaves while middleware waits', () => {
  const calls = callsTo('note', 'mail');
  async function left() {
    const [waiting, controller, made] = [gate(), new AbortController(), shop()];
    const middleware = (_call, context, next) => waiting.body({}, context).then(next);
    const sent = made.dispatcher
      .with({ middleware })
      .dispatch(calls, { ...key, signal: controller.signal });
    await waiting.entered;
    controller.abort();
    expect(await sent).toMatchObject([RETRYABLE, RETRYABLE]);
    waiting.open();
    await settle();
    return made;
  }

  it('gets both writes from its retry, in order', async () => {
    const { dispatch, ran } = await left();
    await dispatch(calls, key);
    expect(ran).toEqual(['note', 'mail']);
  });

  it.each(['later', undefined])(
    'gets neither once a write under the key %p has run',
    async (idempotencyKey) => {
      const { dispatch, ran } = await left();
      await dispatch(callsTo('mail'), { ...key, idempotencyKey });
      const results = await dispatch(calls, key);
      expect(results.map(({ text }) => text)).toEqual(
        Array(2).fill(expect.stringContaining('later calls have run')),
      );
      expect([results[0].retryable, ran]).toEqual([undefined, ['mail']]);
    },
  );

  it('is not overtaken by a read, or by another conversation', async () => {
    const { dispatch } = await left();
    await dispatch(callsTo('find'), { ...key, idempotencyKey: 'read' });
    await dispatch(callsTo('mail'), { idempotencyKey: 'other', conversationId: 'other' });
    expect(outcomes(await dispatch(calls, key))).toEqual(['ok', 'ok']);
  });
});

it('a first attempt that authorize refuses is final', async () => {
  const { dispatch, dispatcher, ran } = shop();
  const view = dispatcher.with({ authorize: ({ name }) => name !== 'note' });
  const results = await view.dispatch(callsTo('note', 'mail'), key);
  expect(await dispatch(callsTo('note', 'mail'), key)).toEqual(results);
  expect([outcomes(results), ran]).toEqual([['denied', 'ok'], ['mail']]);
});

it('a repeat runs a call whose process died while it waited for a lock', async () => {
  jest.useFakeTimers();
  const journal = new MemoryJournal();
  const locks = { acquire: () => new Promise(() => {}) };
  void shop({ journal, locks }).dispatch(callsTo('note'), key);
  await jest.advanceTimersByTimeAsync(10_000);
  const [result] = await shop({ journal, locks: new MemoryLocks() }).dispatch(callsTo('note'), key);
  expect(result.text).toBe('note done');
});

it('a process that has been silent enters no tool, since others may have closed the call', async () => {
  jest.useFakeTimers();
  const [journal, frozen] = [new MemoryJournal(), gate()];
  const link = (method, send) => (method === 'renew' ? new Promise(() => {}) : send());
  const middleware = (_call, context, next) => frozen.body({}, context).then(next);
  const silent = shop({ journal: through(journal, link), middleware });
  const sent = silent.dispatch(callsTo('note'), key);
  await jest.advanceTimersByTimeAsync(6_000);
  const { calls } = shop({ journal }).dispatcher;
  const [{ ref }] = (await calls.list({ status: 'unknown' })).calls;
  await calls.resolve(ref, { ran: false });
  frozen.open();
  expect([(await sent)[0].ran, silent.ran]).toEqual([false, []]);
});
