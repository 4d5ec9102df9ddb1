import { randomUUID } from 'node:crypto';
import { Exclude, Transform } from 'class-transformer';
import { Allow, IsInt, IsString } from 'class-validator';
import { MemoryJournal, Param, Tool, ToolContent, ToolError } from 'toolbind';
import { ABOUT, dispatcherOf, settle } from '../../support/tools';
import { callsTo, gate, outcomes, shop, through } from '../journal/shop';
import { desk } from './desk';

const key = { idempotencyKey: 'k' };
const CHANGED = /^The call was denied and did not run, because its \w+ changed/;

afterEach(() => jest.useRealTimers());

describe('a preview', () => {
  function priced(options = {}) {
    const order = { total: 20 };
    return {
      order,
      ...desk({ approval: true, preview: async () => ({ ...order }), lock: 'order' }, options),
    };
  }

  it('is made by the resolved service, and hides what @Exclude does', async () => {
    class Customer {
      name = 'Ann';
      @Exclude() card = 'secret';
    }
    class Payments {
      customer = new Customer();
      @Tool({
        description: ABOUT,
        approval: true,
        preview(this: Payments, { order }) {
          return { order, customer: this.customer };
        },
      })
      refund(@Param('order') _order: string) {}
    }
    for (const provider of [Payments, new Payments()]) {
      const [held] = await dispatcherOf(provider).dispatch(
        [{ name: 'refund', arguments: { order: 'A' } }],
        key,
      );
      expect(held.approval.preview).toEqual({ order: 'A', customer: { name: 'Ann' } });
    }
  });

  it.each([
    [true, {}],
    [false, { deny: '' }],
    [{ deny: 'Too much.' }, { deny: 'Too much.' }],
  ])('that has changed leaves the decision %j in the record as it was', async (decision, kept) => {
    const { act, dispatcher, order } = priced();
    const { ref } = await act();
    order.total = 30;
    await dispatcher.calls.decide(ref, decision, { by: 'sam' });
    expect((await act()).error.code).toBe('denied');
    const { decision: recorded } = await dispatcher.calls.get(ref);
    expect(recorded).toEqual({ by: 'sam', at: expect.any(String), ...kept });
  });

  it('that is unchanged lets a yes through', async () => {
    const { act, runs } = priced();
    expect((await act()).approval).toEqual({
      description: 'Acts on an order.',
      arguments: { cents: 500 },
      preview: { total: 20 },
    });
    expect([(await act(true)).status, runs]).toEqual(['ok', [{ cents: 500 }]]);
  });

  it.each([true, { arguments: { cents: 5 } }])(
    'that has changed denies %j, and no second click releases it',
    async (yes) => {
      const { act, attempt, order, runs } = priced();
      await act();
      order.total = 2_000;
      const first = await attempt(yes);
      expect([outcomes(first), first[0].text]).toEqual([
        ['denied', 'ok'],
        expect.stringMatching(CHANGED),
      ]);
      order.total = 20;
      expect([await attempt(yes), await attempt(), runs]).toEqual([first, first, []]);
    },
  );

  it('is never shown in a second version, which an old yes could then release', async () => {
    const { act, order } = priced();
    const first = await act();
    order.total = 2_000;
    expect(await act()).toEqual(first);
    expect((await act(true)).text).toMatch(CHANGED);
  });

  it('is compared again after approve has taken its time', async () => {
    const person = gate();
    const { dispatcher, calls, order, runs } = priced({ approve: person.body });
    const results = dispatcher.dispatch(calls);
    await person.entered;
    order.total = 2_000;
    person.open(true);
    expect([(await results)[0].text, runs]).toEqual([expect.stringMatching(CHANGED), []]);
  });

  it('is compared under the lock, so that it sees what the previous holder did', async () => {
    const { dispatcher, calls, order, runs } = priced({
      approve: () => true,
      middleware: async (_call, _context, next) => (await settle(), (order.total = 0), next()),
    });
    const both = await Promise.all([1, 2].map(() => dispatcher.dispatch(calls.slice(0, 1))));
    expect([outcomes(both.flat()), runs.length]).toEqual([['ok', 'denied'], 1]);
  });

  it('that throws holds nothing and runs nothing', async () => {
    const { act, runs, errors } = desk({ approval: true, preview: () => JSON.parse('{') });
    expect([(await act()).error.code, runs, errors.length]).toEqual(['internal_error', [], 1]);
  });

  it('needs an approval to be shown in', () => {
    expect(() => desk({ preview: () => 1 })).toThrow(
      /Add approval: true, or approval: false.*authorize/,
    );
  });
});

describe('between the pause and the yes', () => {
  async function resume(Dto, meanwhile) {
    const runs = [];
    class Bank {
      @Tool({ description: ABOUT, approval: true })
      pay(@Param({ type: Dto }) dto) {
        runs.push(JSON.parse(JSON.stringify(dto)));
      }
    }
    const [dispatcher, calls] = [
      dispatcherOf(Bank),
      [{ id: 'a', name: 'pay', arguments: { to: 'ann' } }],
    ];
    const [held] = await dispatcher.dispatch(calls, key);
    meanwhile();
    const [result] = await dispatcher.dispatch(calls, { ...key, decisions: { a: true } });
    return { shown: held.approval.arguments, result, runs };
  }

  it('a default that changes denies the call', async () => {
    let usual = 500;
    class Payment {
      @IsString() to: string;
      @IsInt() cents: number = usual;
    }
    const { result, runs } = await resume(Payment, () => (usual = 900));
    expect([result.text, runs]).toEqual([expect.stringMatching(CHANGED), []]);
  });

  it('a transform that gives another value denies the call', async () => {
    const accounts = { ann: 'DE01' };
    class Payment {
      @Transform(({ value }) => accounts[value] ?? value) @IsString() to: string;
    }
    const { result, runs } = await resume(Payment, () => (accounts.ann = 'DE99'));
    expect([result.text, runs]).toEqual([expect.stringMatching(CHANGED), []]);
  });

  it('the clock and random defaults are no change, and the tool gets those that were shown', async () => {
    jest.useFakeTimers();
    class Payment {
      @IsString() to: string;
      @Allow() at: Date = new Date();
      @IsInt() due: number = Date.now() + 86_400_000;
      @IsString() day: string = new Date().toISOString().slice(0, 10);
      @IsString() reference: string = randomUUID();
    }
    const { shown, runs } = await resume(Payment, () => jest.advanceTimersByTime(3 * 86_400_000));
    expect(runs).toEqual([shown]);
  });

  it('a constant that only looks like a time still runs as it was shown', async () => {
    let limit = 2e9;
    class Payment {
      @IsString() to: string;
      @IsInt() limit: number = limit;
    }
    expect((await resume(Payment, () => (limit = 9e9))).runs).toEqual([{ to: 'ann', limit: 2e9 }]);
  });

  it.each([false, true])(
    'a process whose tool has no approval still holds the call (streamed: %p)',
    async (streamed) => {
      const journal = new MemoryJournal();
      const lax = shop({ journal });
      lax.dispatcher.registry.register(
        lax.dispatcher.registry.get('audit'),
        () => lax.ran.push('audit'),
        { approval: undefined },
      );
      async function* stream() {
        yield* callsTo('audit');
      }
      await shop({ journal }).dispatch(callsTo('audit'), key);
      expect(outcomes(await lax.dispatch(streamed ? stream() : callsTo('audit'), key))).toEqual([
        'pending',
      ]);
      expect(lax.ran).toEqual([]);
    },
  );
});

describe('a denial', () => {
  it('gives the model its reason', async () => {
    const { act } = desk({ approval: true });
    await act();
    expect((await act({ deny: 'Offer credit.' })).error).toEqual({
      code: 'denied',
      message: 'The call was denied and did not run. The reason given: Offer credit.',
    });
  });
});

describe('an edit', () => {
  it('runs with converted arguments, tells the model, and stands against a later yes', async () => {
    const { act, runs } = desk({ approval: true });
    await act();
    const result = await act({ arguments: { cents: '200' } });
    expect(result.text).toBe(
      'The user changed the arguments. The call ran with {"cents":"200"}\ndone',
    );
    expect([await act(true), runs]).toEqual([result, [{ cents: 200 }]]);
  });

  it.each(['preview', 'ask'])('leaves the call pending if %s refuses it', async (hook) => {
    const refuseTooMuch = ({ cents }) => {
      if (cents > 500) throw new ToolError('Only 500 cents are left.');
    };
    const { act, runs } = desk({ approval: true, [hook]: refuseTooMuch });
    await act();
    expect(await act({ arguments: { cents: 501 } })).toMatchObject({
      status: 'pending',
      problems: 'Only 500 cents are left.',
    });
    await act({ arguments: { cents: 499 } });
    expect(runs).toEqual([{ cents: 499 }]);
  });

  it('is mentioned in mixed content too', async () => {
    const does = { refund: () => new ToolContent('Receipt') };
    const { dispatch } = shop({ does, approve: () => ({ arguments: { cents: 2 } }) });
    const [{ content }] = await dispatch(callsTo('refund'));
    expect(content.map(({ text }) => text)).toEqual([
      expect.stringContaining('{"cents":2}'),
      'Receipt',
    ]);
  });

  it.each([
    [{ arguments: { cents: 0 } }, 'cents: expected'],
    [{ arguments: '{"cents":' }, 'JSON'],
    [{ arguments: undefined }, 'needs all of the new arguments'],
    [{ arguments: { cents: 9_000 } }, 'Too much for you.'],
    [{ answer: 'L' }, 'waits for approval'],
    [{ result: 1 }, 'waits for approval'],
  ])('%j runs nothing, and leaves the call pending with the problem', async (decision, problem) => {
    const authorize = (call) => (call.arguments.cents ?? 0) < 1_000 || 'Too much for you.';
    const { act, attempt, runs } = desk({ approval: true }, { authorize });
    const held = await attempt();
    expect(await attempt(decision)).toEqual([
      { ...held[0], problems: expect.stringContaining(problem) },
      held[1],
    ]);
    expect(runs).toEqual([]);
    expect((await act(true)).status).toBe('ok');
  });

  it('whose preview throws leaves the call pending, with what mapError lets the person read', async () => {
    const preview = ({ cents }) => {
      if (cents !== 500) throw new Error(cents === 1 ? 'No such order.' : 'secret');
    };
    const mapError = ({ message }) => (message === 'secret' ? undefined : message);
    const { act, errors } = desk({ approval: true, preview }, { mapError });
    await act();
    expect((await act({ arguments: { cents: 1 } })).problems).toBe('No such order.');
    expect((await act({ arguments: { cents: 2 } })).problems).not.toContain('secret');
    expect([errors.length, (await act(true)).status]).toEqual([1, 'ok']);
  });

  it('is kept for the attempt that finally runs the call', async () => {
    const controller = new AbortController();
    const journal = through(new MemoryJournal(), (_method, send, entry) =>
      send().finally(() => entry.status === 'decided' && controller.abort()),
    );
    const { dispatcher, calls, act, runs } = desk({ approval: true }, { journal });
    await act();
    const decisions = { a: { arguments: { cents: 7 } } };
    await dispatcher.dispatch(calls, { ...key, decisions, signal: controller.signal });
    expect(runs).toEqual([]);
    await act(false);
    expect(runs).toEqual([{ cents: 7 }]);
  });

  it('that approve gives without a key, and that is invalid, denies the call', async () => {
    const { dispatch, ran } = shop({ approve: () => ({ arguments: { cents: 0 } }) });
    expect([outcomes(await dispatch(callsTo('refund'))), ran]).toEqual([['denied'], []]);
  });
});

it.each([[{}], [{ deny: 5 }], [{ deny: 'No.', arguments: {} }], [{ approve: true }], [null], [[]]])(
  'the decision %j is refused as a mistake',
  async (decision) => {
    const { act } = desk({ approval: true });
    await act();
    await expect(act(decision)).rejects.toThrow('Each of the decisions must be');
  },
);

it('a rule that reads an argument which the tool lacks lets nothing run', async () => {
  const { act, runs, errors } = desk({ approval: ({ amount }) => amount > 50 });
  expect([(await act()).error.code, runs]).toEqual(['internal_error', []]);
  expect(errors[0].message).toContain('"amount", which the tool does not declare');
});

it('a person is asked about adjacent reads one at a time, and they then run together', async () => {
  const [first, audit] = [gate(), gate()];
  const approve = jest.fn(() => true).mockImplementationOnce(first.body);
  const { dispatch, ran } = shop({ approve, does: { audit: audit.body } });
  const results = dispatch(callsTo('audit', 'audit'));
  await settle();
  expect(approve).toHaveBeenCalledTimes(1);
  first.open(true);
  await settle();
  expect(ran).toEqual(['audit', 'audit']);
  audit.open();
  await results;
});
