import { z } from 'zod';
import {
  defineTool,
  ToolRegistry,
  Dispatcher,
  MemoryJournal,
  Refusal,
  ToolDefinitionError,
  ToolError,
} from 'toolbind';
import { callsTo, gate, outcomes, shop } from './journal/shop';

const key = { idempotencyKey: 'turn-1' };
const never = () => new Promise(() => {});

afterEach(() => jest.useRealTimers());

describe('authorize', () => {
  it.each([
    [true, 'note done'],
    ['Ask an administrator.', 'Ask an administrator.'],
    [false, 'The user may not make this call.'],
    ['', 'The user may not make this call.'],
    [1, 'The user may not make this call.'],
    [undefined, 'The user may not make this call.'],
  ])('that gives %p has the model read %p', async (verdict, text) => {
    const { dispatch, ran } = shop({ authorize: async () => verdict });
    const [result] = await dispatch(callsTo('note'));
    expect([result.text, result.error?.code]).toEqual([
      text,
      verdict === true ? undefined : 'denied',
    ]);
    expect(ran).toEqual(verdict === true ? ['note'] : []);
  });

  it('sees validated arguments and the state, before anyone is asked to approve', async () => {
    const [authorize, approve] = [jest.fn(() => false), jest.fn()];
    const { dispatch } = shop({ authorize, approve });
    const calls = ['0', '70'].map((cents) => ({ name: 'refund', arguments: { cents } }));
    expect(outcomes(await dispatch(calls, { state: 'ann' }))).toEqual([
      'invalid_arguments',
      'denied',
    ]);
    expect(authorize.mock.calls).toMatchObject([[{ arguments: { cents: 70 } }, { state: 'ann' }]]);
    expect(approve).not.toHaveBeenCalled();
  });

  it('does not show a call behind a paused one to an approver if it refuses that call', async () => {
    const { dispatch } = shop({ authorize: ({ name }) => name !== 'audit' });
    const [, audit] = await dispatch(callsTo('refund', 'audit'), key);
    expect([audit.status, audit.approval]).toEqual(['pending', undefined]);
  });

  it('runs nothing if it throws or never answers', async () => {
    jest.useFakeTimers();
    const broken = shop({ authorize: () => Promise.reject(new Error('secret')) });
    expect((await broken.dispatch(callsTo('find')))[0].text).not.toContain('secret');
    const silent = shop({ authorize: never, timeoutMs: 50 });
    const results = silent.dispatch(callsTo('note'));
    await jest.advanceTimersByTimeAsync(50);
    expect((await results)[0].text).toBe(
      'Checking permission took over 50 ms. The call did not run.',
    );
    expect([broken.ran, silent.ran]).toEqual([[], []]);
  });

  it('keeps a recorded result from a caller whom it refuses, and from no other', async () => {
    const { dispatch, ran } = shop({ authorize: (_call, { state }) => state === 'ann' });
    const as = async (state) => (await dispatch(callsTo('note'), { ...key, state }))[0].text;
    expect([await as('ann'), await as('bob'), await as('ann')]).toEqual([
      'note done',
      expect.stringMatching(
        /^The user may not make this call. However, an earlier attempt started/,
      ),
      'note done',
    ]);
    expect(ran).toEqual(['note']);
  });

  it('ends a reason that has no full stop, before it speaks of an earlier attempt', async () => {
    const { dispatch } = shop({ authorize: (_call, { state }) => state === 'ann' || 'Forbidden' });
    await dispatch(callsTo('note'), { ...key, state: 'ann' });
    const [refused] = await dispatch(callsTo('note'), { ...key, state: 'bob' });
    expect(refused.text).toMatch(/^Forbidden\. However/);
  });

  it('is asked about a repeat whose arguments its own write has made invalid', async () => {
    const taken = new Set();
    const input = z.object({ name: z.string().refine((name) => !taken.has(name)) });
    const run = ({ name }) => (taken.add(name), 'registered');
    const registry = ToolRegistry.of(
      defineTool({ name: 'register', description: 'Takes a name.', input, run }),
    );
    const dispatcher = new Dispatcher({
      registry,
      principal: () => 'ann',
      authorize: (call, { state }) => call.arguments.name === state,
    });
    const as = async (state) =>
      outcomes(
        await dispatcher.dispatch([{ name: 'register', arguments: '{"name":"ann"}' }], {
          ...key,
          state,
        }),
      );
    expect([await as('ann'), await as('bob'), await as('ann')]).toEqual([
      ['ok'],
      ['denied'],
      ['ok'],
    ]);
  });

  it('is refused as an option of dispatch, where it would do nothing', async () => {
    const attempt = shop().dispatch(callsTo('note'), { authorize: () => false });
    await expect(attempt).rejects.toThrow('dispatcher.with({ authorize })');
  });
});

describe('mapError', () => {
  class NotFound extends Error {}
  const mapError = (error) => (error instanceof NotFound ? error.message : undefined);
  async function failing(error, options = { mapError }) {
    const { dispatch, errors } = shop({ ...options, does: { note: () => Promise.reject(error) } });
    return { ...(await dispatch(callsTo('note')))[0].error, errors };
  }

  it("turns a service's exception into a tool_error, which onError does not get", async () => {
    expect(await failing(new NotFound('No order 7.'))).toEqual({
      code: 'tool_error',
      message: 'No order 7.',
      errors: [],
    });
  });

  it('leaves any other masked', async () => {
    const error = new Error('secret');
    expect(await failing(error)).toMatchObject({ code: 'internal_error', errors: [error] });
  });

  it.each([
    ['throws', () => JSON.parse('{')],
    ['is async', async (error) => error.message],
  ])('masks the exception if it %s, and onError gets both', async (_, mapError) => {
    const { code, errors } = await failing(new Error('secret'), { mapError });
    expect([code, errors.length]).toEqual(['internal_error', 2]);
  });

  it("is not asked about a ToolError or a programmer's mistake", async () => {
    const options = { mapError: () => 'mapped' };
    expect((await failing(new ToolError('Own words.'), options)).message).toBe('Own words.');
    expect((await failing(new ToolDefinitionError('Fix it.'), options)).code).toBe(
      'internal_error',
    );
  });
});

describe('stopOnError', () => {
  const does = { note: () => Promise.reject(new ToolError('No.')) };

  it.each([
    [
      ['note', 'find', 'mail'],
      ['tool_error', 'ok', 'aborted'],
    ],
    [
      ['refund', 'mail'],
      ['denied', 'aborted'],
    ],
    [
      ['missing', 'mail'],
      ['unknown_tool', 'aborted'],
    ],
    [
      ['audit', 'mail'],
      ['denied', 'ok'],
    ],
    [
      ['mail', 'mail'],
      ['ok', 'ok'],
    ],
  ])('answers %p with %p', async (names, expected) => {
    const { dispatch } = shop({ does });
    expect(outcomes(await dispatch(callsTo(...names), { stopOnError: true }))).toEqual(expected);
  });

  it('is off by default', async () => {
    expect(outcomes(await shop({ does }).dispatch(callsTo('note', 'mail')))).toEqual([
      'tool_error',
      'ok',
    ]);
  });

  it('holds for a repeat that lacks it, since the model was told that the write did not start', async () => {
    const { dispatch, ran } = shop({ does });
    const first = await dispatch(callsTo('note', 'mail'), { ...key, stopOnError: true });
    expect(await dispatch(callsTo('note', 'mail'), key)).toEqual(first);
    expect(ran).toEqual(['note']);
  });
});

describe('a retryable refusal', () => {
  const tooMany = () => new Refusal('limit_exceeded', 'Too many calls.', { retryable: true });
  const once = (then) => jest.fn(then).mockImplementationOnce(() => Promise.reject(tooMany()));
  const PLACES = {
    authorize: () => ({ authorize: once(() => true) }),
    middleware: () => ({ middleware: once((_call, _context, next) => next()) }),
  };

  it.each(Object.keys(PLACES))(
    'from %s lets a repeat run the call, and its followers in order',
    async (place) => {
      const { dispatch, ran } = shop(PLACES[place]());
      const attempt = async () => outcomes(await dispatch(callsTo('note', 'find', 'mail'), key));
      expect(await attempt()).toEqual(['limit_exceeded', 'ok', 'aborted']);
      expect([await attempt(), await attempt()]).toEqual(Array(2).fill(['ok', 'ok', 'ok']));
      expect(ran.filter((name) => name !== 'find')).toEqual(['note', 'mail']);
    },
  );

  it('is taken over by an attempt that was waiting for it', async () => {
    const limiter = gate();
    const middleware = jest
      .fn((_call, _context, next) => next())
      .mockImplementationOnce(limiter.body);
    const { dispatch, ran } = shop({ middleware });
    const both = [dispatch(callsTo('note'), key), dispatch(callsTo('note'), key)];
    await limiter.entered;
    limiter.open(Promise.reject(tooMany()));
    expect(outcomes((await Promise.all(both)).flat())).toEqual(['limit_exceeded', 'ok']);
    expect(ran).toEqual(['note']);
  });

  it.each([
    ['the tool', { does: { note: () => Promise.reject(tooMany()) } }],
    [
      'middleware after next()',
      { middleware: (_call, _context, next) => next().then(() => Promise.reject(tooMany())) },
    ],
  ])('from %s is recorded, because the tool was entered', async (_, options) => {
    const { dispatch, ran } = shop(options);
    for (let n = 0; n < 2; n++) await dispatch(callsTo('note'), key);
    expect(ran).toEqual(['note']);
  });

  it('stops nothing without a key, and an ordinary refusal is recorded', async () => {
    expect(outcomes(await shop(PLACES.authorize()).dispatch(callsTo('note', 'mail')))).toEqual([
      'limit_exceeded',
      'ok',
    ]);
    const middleware = jest.fn(() => Promise.reject(new Refusal('denied', 'Never.')));
    const { dispatch } = shop({ middleware });
    for (let n = 0; n < 2; n++) await dispatch(callsTo('note'), key);
    expect(middleware).toHaveBeenCalledTimes(1);
  });
});

describe('a view', () => {
  it("adds its hooks to the dispatcher's, and changes nothing there", async () => {
    const log = [];
    const hooksOf = (who) => ({
      authorize: () => log.push(`${who} authorizes`) > 0,
      middleware: (_call, _context, next) => (log.push(`${who} wraps`), next()),
      onEvent: ({ type }) => type === 'result' && log.push(`${who} hears`),
    });
    const { dispatcher } = shop(hooksOf('base'));
    await dispatcher.with(hooksOf('view')).filter(/note/).dispatch(callsTo('note'));
    expect(log.splice(0)).toEqual([
      ...['base authorizes', 'view authorizes', 'view wraps', 'base wraps'],
      ...['base hears', 'view hears'],
    ]);
    await dispatcher.dispatch(callsTo('note'));
    expect(log).toEqual(['base authorizes', 'base wraps', 'base hears']);
  });

  it("cannot lift the dispatcher's refusals, and decides what that leaves undecided", async () => {
    const yes = { authorize: () => true, approve: () => true };
    const through = async (options) =>
      outcomes(await shop(options).dispatcher.with(yes).dispatch(callsTo('refund')));
    expect(await through({ authorize: () => false })).toEqual(['denied']);
    expect(await through({ approve: () => false })).toEqual(['denied']);
    expect(await through({ approve: () => undefined })).toEqual(['ok']);
  });

  it('shares the journal and the order', async () => {
    const { dispatcher, ran } = shop();
    const view = dispatcher.with({});
    for (const each of [dispatcher, view]) await each.dispatch(callsTo('note'), key);
    expect(ran).toEqual(['note']);
    expect([view.sharesOrderWith(dispatcher), view.sharesOrderWith(shop().dispatcher)]).toEqual([
      true,
      false,
    ]);
  });

  it('refuses an option that is no hook', () => {
    expect(() => shop().dispatcher.with({ autorize: () => false })).toThrow('no option "autorize"');
    expect(() => shop().dispatcher.with({ journal: new MemoryJournal() })).toThrow('no option');
  });

  it('gives no recorded result of a tool that it hides', async () => {
    const { dispatcher, ran } = shop();
    await dispatcher.dispatch(callsTo('note', 'mail'), key);
    const results = await dispatcher.filter(/mail/).dispatch(callsTo('note', 'mail'), key);
    expect([outcomes(results), ran]).toEqual([
      ['unknown_tool', 'ok'],
      ['note', 'mail'],
    ]);
  });

  it.each(['dispatch', 'respond'])('cannot be made of a subclass that overrides %s', (method) => {
    class Counting extends Dispatcher {
      [method]() {}
    }
    expect(() => new Counting()).toThrow(
      `Counting overrides ${method}(), which not every call passes`,
    );
  });

  it('can be made of a frozen dispatcher', async () => {
    const view = Object.freeze(shop().dispatcher).filter(/note/).with({});
    expect(outcomes(await view.dispatch(callsTo('note', 'mail')))).toEqual(['ok', 'unknown_tool']);
  });

  it('can be spied on apart from its dispatcher', async () => {
    const { dispatcher } = shop();
    const view = dispatcher.filter(/note/);
    const spy = jest.spyOn(view, 'dispatch');
    await dispatcher.dispatch(callsTo('mail'));
    expect(outcomes(await view.dispatch(callsTo('note', 'mail')))).toEqual(['ok', 'unknown_tool']);
    expect(spy.mock.calls).toEqual([[callsTo('note', 'mail')]]);
    spy.mockRestore();
    expect(outcomes(await view.dispatch(callsTo('note')))).toEqual(['ok']);
  });

  it('is not bypassed by a dispatch that was bound to the dispatcher', async () => {
    const { dispatcher } = shop();
    dispatcher.dispatch = dispatcher.dispatch.bind(dispatcher);
    expect(outcomes(await dispatcher.filter(/note/).dispatch(callsTo('mail')))).toEqual([
      'unknown_tool',
    ]);
  });
});

describe('inspect', () => {
  it('says what would stop a call, and runs nothing', async () => {
    const onEvent = jest.fn();
    const { dispatcher, ran } = shop({ onEvent, authorize: ({ name }) => name !== 'mail' });
    const calls = [
      ...callsTo('note', 'refund', 'mail', 'missing'),
      { name: 'note', arguments: '[]' },
    ];
    const results = await Promise.all(calls.map((call) => dispatcher.inspect(call)));
    expect(results[0]).toBeUndefined();
    expect(outcomes(results.slice(1))).toEqual([
      'pending',
      'denied',
      'unknown_tool',
      'malformed_call',
    ]);
    expect([ran, onEvent.mock.calls]).toEqual([[], []]);
  });

  it('leaves a pause to approve, without asking it', async () => {
    const approve = jest.fn();
    expect(await shop({ approve }).dispatcher.inspect(callsTo('refund')[0])).toBeUndefined();
    expect(approve).not.toHaveBeenCalled();
  });

  it('after a write, holds an invalid call only if that always needs approval', async () => {
    const { dispatcher } = shop();
    const inspect = (name, afterWrite) =>
      dispatcher.inspect({ name, arguments: { cents: 'many' } }, { afterWrite });
    const results = [inspect('refund', true), inspect('refund', false), inspect('note', true)];
    expect(outcomes(await Promise.all(results))).toEqual([
      'pending',
      'invalid_arguments',
      'invalid_arguments',
    ]);
  });

  it('under a key holds the call, so that a decision can release it', async () => {
    const { dispatcher, ran } = shop();
    await dispatcher.inspect(callsTo('refund')[0], key);
    await dispatcher.dispatch(callsTo('refund'), { ...key, decisions: { refund: true } });
    expect(ran).toEqual(['refund']);
  });
});
