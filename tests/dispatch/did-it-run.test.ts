import { getEventListeners } from 'node:events';
import { PassThrough } from 'node:stream';
import { Refusal } from 'toolbind';
import { settle } from '../support/tools';
import { callsTo, gate, outcomes, shop } from './journal/shop';

const key = { idempotencyKey: 'turn-1' };
const chat = { conversationId: 'chat' };
const never = () => new Promise(() => {});

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

async function after(ms, promise) {
  await jest.advanceTimersByTimeAsync(ms);
  return promise;
}

/** The results of a batch, each with its `ran`. */
async function withRan(dispatch, calls, options = {}) {
  const ran = new Map();
  const onEvent = (event) => event.type === 'result' && ran.set(event.id, event.ran);
  const results = await dispatch(calls, { ...options, onEvent });
  return results.map((result) => ({ ...result, ran: ran.get(result.id) }));
}

describe('a timeout in middleware', () => {
  it('before next() says that the write did not run, and the batch goes on', async () => {
    const limiter = gate();
    const middleware = async (call, context, next) => (
      call.name === 'note' && (await limiter.body()),
      next()
    );
    const { dispatch, ran } = shop({ middleware, timeoutMs: 50 });
    const results = await after(50, withRan(dispatch, callsTo('note', 'mail'), chat));
    limiter.open();
    await settle();
    expect(results).toMatchObject([
      { text: 'The call timed out after 50 ms. It did not run.', ran: false },
      { ran: true },
    ]);
    expect(ran).toEqual(['mail']);
  });

  it('after next(), as in a commit, leaves the outcome unknown', async () => {
    const { dispatch } = shop({
      middleware: (_call, _context, next) => next().then(never),
      timeoutMs: 50,
    });
    const results = await after(50, withRan(dispatch, callsTo('note', 'mail')));
    expect(results).toMatchObject([{ ran: 'unknown' }, { ran: false, error: { code: 'aborted' } }]);
  });
});

describe('a call that middleware hands over', () => {
  const handingOver = (delegate) =>
    shop({
      timeoutMs: 50,
      middleware: (_call, context) => context.handOver({ name: 'rpc', ...delegate }),
    });
  const play = (delegate) =>
    after(2_000, withRan(handingOver(delegate).dispatch, callsTo('note', 'mail')));

  it.each([
    ['is withdrawn', async () => true, false],
    ['has started', async () => false, 'unknown'],
    ['cannot be withdrawn', undefined, 'unknown'],
    ['gives no word', never, 'unknown'],
    ['fails to answer', () => Promise.reject(new Error('down')), 'unknown'],
  ])('and that %s at its timeout', async (_, withdraw, ran) => {
    const [note, mail] = await play({ run: never, withdraw });
    expect([note.ran, note.text]).toEqual([
      ran,
      expect.stringContaining(ran ? 'unknown' : 'did not run'),
    ]);
    expect(mail.error.code).toBe(ran ? 'aborted' : 'timeout');
  });

  it('did not run if the delegate refuses it, and may have if that throws anything else', async () => {
    const [refused] = await play({ run: () => Promise.reject(new Refusal('aborted', 'Closed.')) });
    const [broken, next] = await play({ run: () => Promise.reject(new Error('socket hang up')) });
    expect([refused.ran, broken.ran, next.error.code]).toEqual([false, 'unknown', 'aborted']);
    expect(broken.text).toContain('outcome is unknown');
  });

  it('runs on another dispatcher, which asks nobody again', async () => {
    const there = shop({ does: { refund: (_args, context) => context.idempotencyKey } });
    let ownKey;
    const middleware = ({ name, rawArguments }, context) => {
      ownKey = context.idempotencyKey;
      const run = async (handover) => {
        const [result] = await there.dispatch([{ name, arguments: rawArguments }], {
          handover: JSON.parse(JSON.stringify(handover)),
        });
        return { result, ran: true };
      };
      return context.handOver({ name: 'rpc', run });
    };
    const here = shop({ middleware, approve: () => true });
    expect(await here.dispatch(callsTo('refund'))).toMatchObject([{ id: 'refund', text: ownKey }]);
    expect([here.ran, there.ran]).toEqual([[], ['refund']]);
  });
});

describe('a cut-off reply under a key', () => {
  const cut = { id: 'mail', name: 'mail', error: { code: 'truncated_call', message: 'Not run.' } };
  const partial = [...callsTo('note'), cut];

  it('is not run, and leaves the key free for the whole reply', async () => {
    const { dispatch, ran } = shop();
    expect(await withRan(dispatch, partial, key)).toMatchObject([
      { text: expect.stringContaining('Send it again'), ran: false },
      { text: 'Not run.', ran: false },
    ]);
    await dispatch(callsTo('note', 'mail'), key);
    expect(ran).toEqual(['note', 'mail']);
  });

  it('invites no second run if it repeats a batch', async () => {
    const { dispatch } = shop();
    await dispatch(callsTo('note', 'mail'), key);
    for (const result of await withRan(dispatch, partial, key)) {
      expect(result).toMatchObject({ error: { code: 'truncated_call' }, ran: 'unknown' });
      expect(result.text).toMatch('may have run');
      expect(result.text).not.toMatch(/not run|again/i);
    }
  });
});

describe('after a write with an unknown outcome', () => {
  async function stuck() {
    const note = gate();
    const tools = shop({ does: { note: note.body }, timeoutMs: 50 });
    await after(50, tools.dispatch(callsTo('note'), chat));
    const later = async (...names) => outcomes(await tools.dispatch(callsTo(...names), chat));
    return { ...tools, note, later };
  }

  it("later batches' reads run, and their writes only once it has ended", async () => {
    const { later, note } = await stuck();
    expect(await later('find', 'mail', 'find')).toEqual(['ok', 'aborted', 'ok']);
    note.open();
    await settle();
    expect(await later('mail')).toEqual(['ok']);
  });

  it('the application can release the conversation', async () => {
    const { later, dispatcher } = await stuck();
    expect(['other', 'chat', 'chat'].map((id) => dispatcher.releaseConversation(id))).toEqual([
      false,
      true,
      false,
    ]);
    expect(await later('mail')).toEqual(['ok']);
  });

  it('a write that was refused for it runs when its batch is repeated', async () => {
    const { dispatch, dispatcher } = await stuck();
    const attempt = async () => outcomes(await dispatch(callsTo('mail'), { ...chat, ...key }));
    expect(await attempt()).toEqual(['aborted']);
    dispatcher.releaseConversation('chat');
    expect(await attempt()).toEqual(['ok']);
  });
});

describe('a stream that goes silent', () => {
  function silent() {
    const { dispatch, ran } = shop({ timeoutMs: 50 });
    const stream = new PassThrough({ objectMode: true });
    stream.write(callsTo('note')[0]);
    return { dispatch, ran, stream, first: dispatch(stream, chat) };
  }

  it('is cut off once it holds up its conversation', async () => {
    const { dispatch, ran, first } = silent();
    expect(outcomes(await after(100, dispatch(callsTo('mail'), chat)))).toEqual(['ok']);
    expect([outcomes(await first), ran]).toEqual([['truncated_call'], ['mail']]);
  });

  it('may take its time while nobody waits', async () => {
    const { stream, first } = silent();
    await jest.advanceTimersByTimeAsync(5_000);
    stream.end();
    expect(outcomes(await after(0, first))).toEqual(['ok']);
  });
});

it('many batches on one signal add one listener to it, and all hear the abort', async () => {
  const { dispatch } = shop({ does: { note: never } });
  const controller = new AbortController();
  const all = Array.from({ length: 12 }, () =>
    dispatch(callsTo('note'), { signal: controller.signal }),
  );
  await settle();
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
  controller.abort();
  expect(outcomes((await Promise.all(all)).flat())).toEqual(Array(12).fill('aborted'));
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(0);
});
