import { randomUUID } from 'node:crypto';
import { setImmediate as tick } from 'node:timers/promises';
import { IsInt, IsOptional, IsString } from 'class-validator';
import { defineTool, Dispatcher, MemoryJournal, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT } from '../support/tools';
import { callsTo, gate, outcomes, shop, through } from './journal/shop';
import { desk } from './pauses/desk';
import { dice } from './simulation/world';
import { withCode } from '../toolsets/code/scripts';

let replies = 0;
/** A reply as a model gives it: with new ids each time, and so under a new key. */
function reply(...names) {
  const idempotencyKey = `reply ${++replies}`;
  const calls = callsTo(...names).map((call, at) => ({ ...call, id: `${replies}.${at}` }));
  return [calls, { idempotencyKey, conversationId: 'chat' }];
}

describe('forTurn', () => {
  it('gives a retried request the earlier result, and says so', async () => {
    const { dispatcher, ran } = shop();
    await dispatcher.forTurn('m1').dispatch(...reply('note'));
    const [calls, options] = reply('find', 'note', 'mail');
    calls[1].arguments = '{ "cents": 500 }';
    const [, note] = await dispatcher.forTurn('m1').dispatch(calls, options);
    expect(note).toMatchObject({
      id: calls[1].id,
      text: expect.stringMatching(/earlier[^]*note done/),
    });
    expect(ran).toEqual(['note', 'find', 'mail']);
  });

  it.each([
    [
      'a DTO',
      () => {
        class Payment {
          @IsInt() cents: number;
          @IsString() currency: string = 'EUR';
          @IsOptional() @IsString() note?: string;
          @IsString() id: string = randomUUID();
        }
        return Payment;
      },
    ],
    [
      'zod',
      () =>
        z.object({
          cents: z.int(),
          currency: z.string().default('EUR'),
          note: z.string().optional(),
        }),
    ],
  ])('knows a write however the retry spells its arguments, with %s', async (_, input) => {
    const run = jest.fn();
    const registry = ToolRegistry.of(
      defineTool({ name: 'pay', description: ABOUT, input: input(), run }),
    );
    const dispatcher = new Dispatcher({ registry });
    const pay = (args) => dispatcher.forTurn('m1').dispatch([{ name: 'pay', arguments: args }]);
    for (const more of [
      {},
      { cents: '500' },
      { currency: 'EUR' },
      { note: null },
      { why: 'Asked.' },
    ]) {
      await pay({ cents: 500, ...more });
    }
    expect(run).toHaveBeenCalledTimes(1);
    await pay({ cents: 500, currency: 'USD' });
    expect(run).toHaveBeenCalledTimes(2);
  });

  it("settles a retry's reply that was never dispatched by what the turn has done", async () => {
    const { dispatcher } = shop();
    await dispatcher.forTurn('m1').dispatch(...reply('note'));
    const [calls, options] = reply('note', 'mail');
    const results = await dispatcher
      .forTurn('m1')
      .settle(calls, { ...options, turnKeys: [], repliedAt: Date.now() });
    expect(results.map(({ ran }) => ran)).toEqual([true, false]);
  });

  describe("settle, for a retry's reply whose write the first request has made,", () => {
    const settle = async (view, [calls, options], more) =>
      (await view.settle(calls, { ...options, repliedAt: Date.now(), ...more }))[0];

    it.each([1, 2, 3, 4, 5])('gives its result if the retry lost operation %d', async (lost) => {
      const journal = new MemoryJournal();
      const { dispatcher, ran } = shop({ journal });
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      let count = 0;
      const link = async (_, send) => {
        const answer = await send();
        if (++count === lost) throw new Error('The answer was lost.');
        return answer;
      };
      const retry = reply('note');
      await shop({ journal: through(journal, link) })
        .dispatcher.forTurn('m1')
        .dispatch(...retry);
      expect(await settle(dispatcher.forTurn('m2'), retry)).toMatchObject({ ran: true });
      expect(ran).toEqual(['note']);
    });

    it('gives its result if the retry was cancelled, and then overtaken', async () => {
      const { dispatcher } = shop();
      const [[calls, options], signal] = [reply('note'), AbortSignal.abort()];
      await dispatcher.forTurn('m1').dispatch(calls, { ...options, signal });
      await dispatcher.forTurn('m1').dispatch(...reply('mail', 'note'));
      expect(await settle(dispatcher.forTurn('m2'), [calls, options])).toMatchObject({ ran: true });
    });

    it('gives its result under a later message, if it is told the turn', async () => {
      const { dispatcher } = shop();
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      const later = dispatcher.forTurn('m3');
      const inTurn = (turn) => settle(later, reply('note'), { turn, turnKeys: [] });
      expect(await inTurn('m1')).toMatchObject({ ran: true });
      expect((await inTurn('m2')).text).toContain('still wanted');
    });

    it.each(['m2', undefined])('does not invite a repeat, under the turn %p', async (turn) => {
      const { dispatcher } = shop();
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      const view = turn ? dispatcher.forTurn(turn) : dispatcher;
      expect((await settle(view, reply('note'))).text).toContain('Check before you repeat it');
      const other = reply('note');
      other[0][0].arguments = { cents: 1 };
      expect((await settle(view, other)).text).toContain('still wanted');
    });
  });

  describe.each(['m1', 'm2', undefined])('settle under the turn %p', (current) => {
    /** The turn has made one write. An equal one, of this or another request, was never dispatched. */
    async function afterOneNote(requests = 1) {
      const { dispatcher, ran } = shop();
      const made = Array.from({ length: requests }, () => reply('note'));
      for (const sent of made) await dispatcher.forTurn('m1').dispatch(...sent);
      const settle = async ([calls, options], turnKeys) => {
        const view = current ? dispatcher.forTurn(current) : dispatcher;
        return view.settle(calls, { ...options, turn: 'm1', turnKeys, repliedAt: Date.now() });
      };
      return { dispatcher, ran, settle, key: made.at(-1)[1].idempotencyKey };
    }

    it.each([1, 2])("does not answer request %d's second write with its first", async (count) => {
      const { settle, key } = await afterOneNote(count);
      const second = reply('note');
      const results = await settle(second, [key]);
      expect(results).toMatchObject([{ ran: false, text: expect.stringContaining('once more') }]);
      expect(await settle(second, [key])).toEqual(results);
    });

    it('says that it cannot tell a second write from a repeat, without turnKeys', async () => {
      const { settle } = await afterOneNote();
      const open = reply('note', 'note');
      const results = await settle(open);
      const inDoubt = { ran: false, text: expect.stringContaining('Check before you repeat it') };
      expect(results).toMatchObject([inDoubt, inDoubt]);
      expect(await settle(open)).toEqual(results);
    });

    it('answers only one of two equal calls with the one write', async () => {
      const { settle } = await afterOneNote();
      const results = await settle(reply('note', 'note'), []);
      expect(results.map(({ ran }) => ran)).toEqual([true, false]);
    });

    it('answers a closed call with what was made in its place, unless the history has that', async () => {
      const { dispatcher, settle, key } = await afterOneNote();
      const [[calls, options], third] = [reply('note'), reply('note')];
      const request = dispatcher.forTurn('m1');
      await request.settle(calls, { ...options, turnKeys: [key], repliedAt: Date.now() });
      await request.dispatch(third[0], { ...third[1], turnKeys: [key] });
      const ranWith = async (keys) => (await settle([calls, options], keys))[0].ran;
      expect(await ranWith([key])).toBe(true);
      expect(await ranWith(undefined)).toBe(true);
      expect(await ranWith([key, third[1].idempotencyKey])).toBe(false);
    });
  });

  it('makes a second equal write in a request that goes on from turnKeys, once', async () => {
    const { dispatcher, ran } = shop();
    const first = reply('note');
    await dispatcher.forTurn('m1').dispatch(...first);
    const turnKeys = [first[1].idempotencyKey, 'a reply of reads'];
    for (const [calls, options] of [reply('note'), reply('note')]) {
      await dispatcher.forTurn('m1').dispatch(calls, { ...options, turnKeys });
      expect(ran).toEqual(['note', 'note']);
    }
    const wrong = dispatcher.dispatch([], { turnKeys: 'reply 1' });
    await expect(wrong).rejects.toThrow('"turnKeys" must be an array');
  });

  it.each([
    ['has failed', { does: { note: () => new Error('Declined.') } }],
    ['has succeeded', {}],
  ])('asks before it repeats a write under doubtfulKeys that %s', async (_, how) => {
    const { dispatcher, ran } = shop(how);
    const [first, request] = [reply('note'), dispatcher.forTurn('m1')];
    await dispatcher.forTurn('m1').dispatch(...first);
    const doubtfulKeys = [first[1].idempotencyKey];
    for (const runs of [1, 2]) {
      const [calls, options] = reply('note');
      await request.dispatch(calls, { ...options, doubtfulKeys });
      expect(ran).toHaveLength(runs);
    }
  });

  it.each([
    ['another request', 1],
    ['the request that was told', 2],
  ])('knows of an expired write that %s has made anew', async (_, runs) => {
    const { dispatcher, ran } = shop({ expiresInMs: 1 });
    const approving = dispatcher.with({ approve: () => true });
    const [paused, told] = [reply('refund'), approving.forTurn('m1')];
    const [{ ref }] = await dispatcher.forTurn('m1').dispatch(...paused);
    while ((await dispatcher.calls.get(ref)).status === 'pending') await tick();
    expect((await told.dispatch(...paused))[0].text).toContain('expired');
    await (runs === 2 ? told : approving.forTurn('m1')).dispatch(...reply('refund'));
    await approving.forTurn('m2').dispatch(...reply('refund'));
    expect(ran).toHaveLength(runs);
  });

  describe('a write that settle has closed, and that another request of its turn then makes,', () => {
    /** `settler` gives the view that settles. */
    async function closed(settler, names = ['note'], options = {}) {
      const made = shop(options);
      const [calls, sent] = reply(...names);
      const view = settler(made.dispatcher);
      await view.settle(calls, { ...sent, turn: 'm1', repliedAt: Date.now() });
      return { ...made, view };
    }
    const plain = (dispatcher) => dispatcher;
    const inOwnTurn = (dispatcher) => dispatcher.forTurn('m1');
    const REFUSED = { ran: false, text: expect.stringContaining('wants it a second time') };

    it.each([plain, inOwnTurn])('is not made again for a later message (%p)', async (settler) => {
      const { dispatcher, ran } = await closed(settler);
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      for (let retry = 0; retry < 2; retry++) {
        const results = await dispatcher.forTurn('m2').dispatch(...reply('note', 'mail'));
        expect(results).toMatchObject([REFUSED, { ran: true }]);
      }
      expect(ran).toEqual(['note', 'mail']);
    });

    it('is made a second time if the model insists, or a third message asks', async () => {
      const { dispatcher, ran } = await closed(plain);
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      for (const turn of ['m2', 'm2', 'm3']) {
        const request = dispatcher.forTurn(turn);
        const [{ ran }] = await request.dispatch(...reply('note'));
        if (!ran) await request.dispatch(...reply('note'));
      }
      expect(ran).toEqual(['note', 'note', 'note']);
    });

    it('holds up no later message, if the request that settled it has made it', async () => {
      const { dispatcher, ran, view } = await closed(inOwnTurn);
      await view.dispatch(...reply('note'));
      await dispatcher.forTurn('m2').dispatch(...reply('note'));
      expect(ran).toEqual(['note', 'note']);
    });

    it('is known though its own request was still alive, and was told to send it again', async () => {
      const { dispatcher, ran } = shop();
      const [slow, [calls, options]] = [dispatcher.forTurn('m1'), reply('note')];
      await dispatcher.settle(calls, { ...options, repliedAt: Date.now() });
      expect((await slow.dispatch(calls, options))[0].text).toContain('send it again');
      await slow.dispatch(...reply('note'));
      expect(await dispatcher.forTurn('m2').dispatch(...reply('note'))).toMatchObject([REFUSED]);
      expect(ran).toEqual(['note']);
    });

    it.each([
      [undefined, ['m1', 'm2']],
      [undefined, ['m2', 'm1']],
      ['m2', ['m1', 'm2']],
      ['m2', ['m2', 'm1']],
    ])('runs once if settle under %p was not told its turn, and %p send it', async (id, turns) => {
      const { dispatcher, ran } = shop();
      const views = { m1: dispatcher.forTurn('m1'), m2: dispatcher.forTurn('m2') };
      const [calls, options] = reply('note');
      await (views[id] ?? dispatcher).settle(calls, { ...options, repliedAt: Date.now() });
      for (const turn of turns) await views[turn].dispatch(...reply('note'));
      expect(ran).toEqual(['note']);
    });

    it('is known though the retry was refused at first', async () => {
      const authorize = jest.fn(() => true).mockReturnValueOnce('Not now.');
      const { dispatcher, ran } = await closed(plain, ['note'], { authorize });
      const retry = dispatcher.forTurn('m1');
      for (const view of [retry, retry, dispatcher.forTurn('m2')])
        await view.dispatch(...reply('note'));
      expect(ran).toEqual(['note']);
    });

    it('counts as often as it was made', async () => {
      const { dispatcher, ran } = await closed(plain, ['note', 'note']);
      await dispatcher.forTurn('m1').dispatch(...reply('note', 'note'));
      await dispatcher.forTurn('m2').dispatch(...reply('note', 'note', 'note'));
      expect(ran).toHaveLength(3);
    });

    it('is told from writes with other secrets', async () => {
      const run = jest.fn();
      const input = z.object({ pin: z.string() });
      const tool = defineTool({ name: 'open', description: ABOUT, input, secret: ['pin'], run });
      const dispatcher = new Dispatcher({ registry: ToolRegistry.of(tool) });
      const open = (pin) => [[{ name: 'open', arguments: { pin } }], reply()[1]];
      const [calls, options] = open('1111');
      await dispatcher.settle(calls, { ...options, turn: 'm1', repliedAt: Date.now() });
      await dispatcher.forTurn('m2').dispatch(...open('2222'));
      await dispatcher.forTurn('m1').dispatch(...open('1111'));
      await dispatcher.forTurn('m3').dispatch(...open('1111'));
      expect(run.mock.calls.map(([{ pin }]) => pin)).toEqual(['2222', '1111']);
    });

    it('is handed to a client by at most one of two processes', async () => {
      const input = z.object({ cents: z.int() });
      const tool = defineTool({
        name: 'print',
        description: ABOUT,
        input,
        external: true,
        run() {},
      });
      const registry = ToolRegistry.of(tool);
      const counts = new Set();
      for (let seed = 1; seed <= 60; seed++) {
        const [journal, roll] = [new MemoryJournal(), dice(seed)];
        const [calls, options] = reply('print');
        const settled = { ...options, turn: 'm1', repliedAt: Date.now() };
        await new Dispatcher({ registry, journal }).settle(calls, settled);
        const slowly = async (_, send) => {
          for (let ticks = roll.pick(0, 0, 1, 5); ticks > 0; ticks--) await tick();
          return send();
        };
        const send = (turn) =>
          new Dispatcher({ registry, journal: through(journal, slowly) })
            .forTurn(turn)
            .dispatch(...reply('print'));
        const results = (await Promise.all(['m1', 'm2'].map(send))).flat();
        counts.add(results.filter(({ external }) => external).length);
      }
      expect(Math.max(...counts)).toBe(1);
    });

    it('is not put to an approver again', async () => {
      const { dispatcher } = await closed(plain, ['refund']);
      const approving = dispatcher.with({ approve: () => true });
      await approving.forTurn('m1').dispatch(...reply('refund'));
      expect(await dispatcher.forTurn('m2').dispatch(...reply('refund'))).toMatchObject([REFUSED]);
    });

    it.each([
      ['m1', 'm2'],
      ['m2', 'm1'],
    ])('runs once if both wait for approval, and %s gets it first', async (...turns) => {
      const { dispatcher, ran } = await closed(plain, ['refund']);
      const refs = {};
      for (const turn of ['m1', 'm2'])
        [{ ref: refs[turn] }] = await dispatcher.forTurn(turn).dispatch(...reply('refund'));
      for (const turn of turns) {
        await dispatcher.calls.decide(refs[turn], true);
        await dispatcher.resume(refs[turn]);
      }
      expect(ran).toEqual(['refund']);
    });

    it.each([
      ['settled in its turn', ['m1']],
      ['settled in no turn', [undefined]],
      ['settled in both', ['m1', 'm2']],
    ])('runs once however two processes interleave, if it was %s', async (_, turns) => {
      for (let seed = 1; seed <= 60; seed++) {
        const [journal, roll] = [new MemoryJournal(), dice(seed)];
        for (const turn of turns) {
          const [calls, options] = reply('note');
          const settled = { ...options, turn, repliedAt: Date.now() };
          await shop({ journal }).dispatcher.settle(calls, settled);
        }
        const slowly = async (_, send) => {
          for (let ticks = roll.pick(0, 0, 1, 5); ticks > 0; ticks--) await tick();
          return send();
        };
        const both = [0, 1].map(() => shop({ journal: through(journal, slowly) }));
        await Promise.all(
          both.map(({ dispatcher }, at) =>
            dispatcher.forTurn(`m${at + 1}`).dispatch(...reply('note')),
          ),
        );
        expect([seed, both.flatMap(({ ran }) => ran)]).toEqual([seed, ['note']]);
      }
    });
  });

  it.each([
    ['paused', (view, sent) => view.dispatch(...sent), {}],
    ['was never dispatched', () => {}, { turn: 'm1' }],
  ])(
    'refuses a late retry of a write that %s, and that a later message settled',
    async (_, begin, more) => {
      const { dispatcher, ran } = shop();
      const [calls, options] = reply('refund');
      await begin(dispatcher.forTurn('m1'), [calls, options]);
      const approving = dispatcher.with({ approve: () => true });
      const next = approving.forTurn('m2');
      await next.settle(calls, { ...options, repliedAt: Date.now(), ...more });

      const late = approving.forTurn('m1');
      await late.dispatch(calls, options);
      for (const sent of [reply('refund'), reply('refund')]) {
        expect((await late.dispatch(...sent))[0].text).toContain('Do not repeat it');
      }
      await next.dispatch(...reply('refund'));
      expect(ran).toEqual(['refund']);
    },
  );

  it.each([
    ['paused', (view, sent) => view.dispatch(...sent)],
    ['was never dispatched', () => {}],
  ])('refuses a late retry of a write that %s, once a later turn has made it', async (_, begin) => {
    const { dispatcher, ran } = shop();
    const [calls, options] = reply('refund');
    await begin(dispatcher.forTurn('m1'), [calls, options]);
    await dispatcher.settle(calls, { ...options, turn: 'm1', repliedAt: Date.now() });
    const approving = dispatcher.with({ approve: () => true });
    await approving.forTurn('m2').dispatch(...reply('refund'));
    const late = approving.forTurn('m1');
    for (const name of ['refund', 'mail', 'refund']) await late.dispatch(...reply(name));
    expect(ran).toEqual(['refund']);
  });

  it('runs what a user asks for twice twice: in one reply, in two, and in two turns', async () => {
    const { dispatcher, ran } = shop();
    for (const turn of ['m1', 'm1', 'm2']) {
      const request = dispatcher.forTurn(turn);
      await request.dispatch(...reply('note', 'note'));
      await request.dispatch(...reply('note'));
    }
    expect(ran).toHaveLength(6);
  });

  it('leaves the name of a pause that is closed to the call that is sent in its place', async () => {
    const { dispatcher, ran } = shop();
    const approving = dispatcher.with({ approve: () => true });
    const paused = reply('refund');
    await dispatcher.forTurn('m1').dispatch(...paused);
    const request = approving.forTurn('m1');
    await request.settle(...paused);
    await request.dispatch(...reply('refund'));
    await approving.forTurn('m1').dispatch(...reply('refund'));
    expect(ran).toEqual(['refund']);
  });

  it('knows a write that was sent again, after another request had closed it', async () => {
    const { dispatcher, ran } = shop();
    const [request, closed] = [dispatcher.forTurn('m1'), reply('note')];
    await request.inspect(closed[0][0], closed[1]);
    await dispatcher.forTurn('m1').settle(...closed);
    expect(await request.dispatch(...closed)).toMatchObject([{ ran: false }]);
    await request.dispatch(...reply('note'));
    await dispatcher.forTurn('m1').dispatch(...reply('note'));
    expect(ran).toEqual(['note']);
  });

  it("continues the turn's second equal write, if its first has been closed", async () => {
    const { dispatcher, ran } = shop();
    const [request, first] = [dispatcher.forTurn('m1'), reply('refund')];
    await request.dispatch(...first);
    await request.with({ approve: () => true }).dispatch(...reply('refund'));
    await dispatcher.settle(...first);
    const [result] = await dispatcher.forTurn('m1').dispatch(...reply('refund'));
    expect([result.ran, ran]).toEqual([true, ['refund']]);
  });

  it('asks whether a write after settle is one more than the one that was settled', async () => {
    const { dispatcher, ran } = shop();
    const [first, second] = [reply('note'), reply('note', 'mail')];
    await dispatcher.forTurn('m1').dispatch(...first);
    const retry = dispatcher.forTurn('m1');
    await retry.settle(...first);
    const results = await retry.dispatch(...second);
    const asks = { ran: false, text: expect.stringMatching(/one more is wanted.*\nnote done$/) };
    expect([results, ran]).toMatchObject([
      [asks, { ran: true }],
      ['note', 'mail'],
    ]);
    expect(await dispatcher.dispatch(...second)).toEqual(results);
    await retry.dispatch(...reply('note'));
    expect(ran).toEqual(['note', 'mail', 'note']);
  });

  it('says again that a call ran, which has run a retryable write under doubtfulKeys', async () => {
    const authorize = jest.fn(() => true).mockRejectedValueOnce(new Error('Down.'));
    const { dispatcher, ran } = shop({ authorize });
    const [first, [calls, options]] = [reply('note'), reply('note')];
    await dispatcher.forTurn('m1').dispatch(...first);
    for (let attempt = 0; attempt < 2; attempt++) {
      const again = { ...options, doubtfulKeys: [first[1].idempotencyKey] };
      expect(await dispatcher.forTurn('m1').dispatch(calls, again)).toMatchObject([{ ran: true }]);
    }
    expect(ran).toEqual(['note']);
  });

  it('makes no further write in a late retry that has met a settled one', async () => {
    const { dispatcher, ran } = shop();
    const [first, paused] = [dispatcher.forTurn('m1'), reply('refund')];
    await first.dispatch(...reply('note'));
    await first.dispatch(...paused);
    await dispatcher.forTurn('m2').settle(...paused);
    const late = dispatcher.forTurn('m1');
    await late.dispatch(...reply('refund'));
    expect(await late.dispatch(...reply('note', 'mail'))).toMatchObject([
      { ran: true },
      { ran: false, text: expect.stringContaining('another message since') },
    ]);
    expect(ran).toEqual(['note']);
  });

  it('keeps two equal writes of a reply apart, while the first is retryable', async () => {
    const authorize = jest.fn(() => true).mockRejectedValueOnce(new Error('Down.'));
    const { dispatcher, ran } = shop({ authorize });
    const sent = reply('note', 'note');
    await dispatcher.forTurn('m1').dispatch(...sent);
    await dispatcher.forTurn('m1').dispatch(...sent);
    expect(ran).toEqual(['note', 'note']);
  });

  it("does not settle a request's second equal write as a repeat of its first", async () => {
    const request = shop().dispatcher.forTurn('m1');
    await request.dispatch(...reply('note'));
    const [calls, options] = reply('note');
    const results = await request.settle(calls, { ...options, repliedAt: Date.now() });
    expect(results).toMatchObject([{ ran: false }]);
  });

  it('settles a closed call, and one that continued it, by what was made in its place', async () => {
    const { dispatcher } = shop();
    const [first, retry] = [reply('refund'), reply('refund')];
    for (const sent of [first, retry]) await dispatcher.forTurn('m1').dispatch(...sent);
    const request = dispatcher.with({ approve: () => true }).forTurn('m1');
    await request.settle(...first);
    await request.dispatch(...reply('refund'));
    for (const sent of [first, retry]) {
      expect(await dispatcher.forTurn('m2').settle(...sent)).toMatchObject([{ ran: true }]);
    }
  });

  it("gives a write's success to only one of the calls that a request settles with it", async () => {
    const { dispatcher } = shop();
    const all = [reply('note'), reply('note'), reply('note')];
    for (const sent of all) await dispatcher.forTurn('m1').dispatch(...sent);
    const next = dispatcher.forTurn('m2');
    const results = [...(await next.settle(...all[1])), ...(await next.settle(...all[2]))];
    expect(outcomes(results)).toEqual(['ok', 'denied']);
    expect(outcomes(await next.settle(...all[1]))).toEqual(['ok']);
  });

  it('closes a pause that has replaced a closed call, when a later message settles that', async () => {
    const { dispatcher } = shop();
    const [first, request] = [reply('refund'), dispatcher.forTurn('m1')];
    await dispatcher.forTurn('m1').dispatch(...first);
    await request.settle(...first);
    const [{ ref }] = await request.dispatch(...reply('refund'));
    await dispatcher.forTurn('m2').settle(...first);
    expect(await dispatcher.calls.get(ref)).toMatchObject({ status: 'not_run' });
  });

  it('overtakes the rest of a reply whose first write a retry has continued', async () => {
    const authorize = jest.fn(() => true).mockRejectedValueOnce(new Error('Down.'));
    const { dispatcher, ran } = shop({ authorize });
    const [first, retry] = [reply('note', 'mail'), reply('note', 'mail')];
    retry[0][1].arguments = { cents: 1 };
    for (const sent of [first, retry, first]) await dispatcher.forTurn('m1').dispatch(...sent);
    expect(ran).toEqual(['note', 'mail']);
  });

  it('keeps two equal writes apart if the inspection of the first has failed', async () => {
    const authorize = jest.fn(() => true).mockRejectedValueOnce(new Error('Down.'));
    const { dispatcher, ran } = shop({ authorize });
    const [request, both] = [dispatcher.forTurn('m1'), [reply('note'), reply('note')]];
    for (const [[call], options] of both) await request.inspect(call, options);
    for (const sent of both) await request.dispatch(...sent);
    expect(ran).toEqual(['note', 'note']);
  });

  it.each([
    ['one after another', (count) => Array(count).fill(['note'])],
    ['in a reply that was refused before', (count) => [Array(count).fill('note')]],
  ])('asks the journal in proportion to the equal writes %s', async (_, repliesOf) => {
    async function operationsFor(count) {
      let [operations, isAllowed] = [0, false];
      const journal = through(new MemoryJournal(), (_, send) => (operations++, send()));
      const { dispatcher, ran } = shop({ journal, authorize: () => isAllowed });
      await dispatcher.forTurn('m1').dispatch(...reply(...repliesOf(count)[0]));
      isAllowed = true;
      const request = dispatcher.forTurn('m1');
      for (const names of repliesOf(count)) await request.dispatch(...reply(...names));
      expect(ran).toHaveLength(count);
      return operations;
    }
    expect((await operationsFor(40)) / (await operationsFor(10))).toBeLessThan(5);
  });

  describe("a script's steps", () => {
    const script = (code) => [
      [{ name: 'run_code', arguments: { code } }],
      { idempotencyKey: `reply ${++replies}`, conversationId: 'chat' },
    ];

    it('are closed to a late retry with the script', async () => {
      const { dispatcher, ran } = shop();
      const [view, first] = [withCode(dispatcher), script('await tools.refund({ cents: 500 })')];
      await view.forTurn('m1').dispatch(...first);
      await view.forTurn('m2').settle(...first);
      const late = view.with({ approve: () => true }).forTurn('m1');
      await late.dispatch(...script('const cents = 500; await tools.refund({ cents })'));
      expect(ran).toEqual([]);
    });

    it.each([
      ['m1', 'm2'],
      ['m2', 'm1'],
    ])('are made once for a settled script, by %s and not by %s', async (...turns) => {
      const { dispatcher, ran } = shop();
      const view = withCode(dispatcher);
      const code = 'await tools.note({ cents: 500 }); await tools.refund({ cents: 500 })';
      const [calls, options] = script(code);
      await view.settle(calls, { ...options, turn: 'm1', repliedAt: Date.now() });
      const sent = { m1: script(code), m2: reply('note') };
      for (const turn of turns) await view.forTurn(turn).dispatch(...sent[turn]);
      expect(ran).toEqual(['note']);
    });

    it('are not refused one by one, after their script has been', async () => {
      const { dispatcher, ran } = shop();
      const view = withCode(dispatcher);
      const code = 'await tools.note({ cents: 500 }); await tools.mail({ cents: 500 })';
      const [calls, options] = script(code);
      await view.settle(calls, { ...options, turn: 'm1', repliedAt: Date.now() });
      await view.forTurn('m1').dispatch(...script(code));
      const next = view.forTurn('m2');
      for (let sent = 0; sent < 2; sent++) await next.dispatch(...script(code));
      expect(ran).toEqual(['note', 'mail', 'note', 'mail']);
    });

    it('are refused until the model has read that, and not just the script', async () => {
      const { dispatcher, ran } = shop();
      const view = withCode(dispatcher);
      await view.forTurn('m1').dispatch(...reply('note'));
      const send = (turn, [calls, options]) =>
        view.forTurn(turn).dispatch(calls, { ...options, unansweredTurns: ['m1'] });
      const note = 'await tools.note({ cents: 500 }).catch(() => {});';
      const paused = script(`${note} ${note} await tools.refund({ cents: 500 })`);
      await send('m2', paused);
      await view.forTurn('m3').settle(...paused);
      expect(await send('m3', reply('note'))).toMatchObject([{ ran: false }]);
      expect(ran).toEqual(['note']);
      await send('m4', reply('note'));
      expect(ran).toEqual(['note', 'note']);
    });

    it('count for a retry that gets the result of the script', async () => {
      const { dispatcher, ran } = shop();
      const code = 'await tools.note({ cents: 500 })';
      await withCode(dispatcher)
        .forTurn('m1')
        .dispatch(...script(code));
      const retry = withCode(dispatcher).forTurn('m1');
      await retry.dispatch(...script(code));
      await retry.dispatch(...reply('note'));
      expect(ran).toEqual(['note', 'note']);
    });
  });

  describe('a write whose reply the history has lost', () => {
    const code = 'await tools.refund({ cents: 500 }); await tools.note({ cents: 500 })';

    it.each([
      ['behind a pause', reply('refund', 'note')[0]],
      ['in a script that has paused', [{ name: 'run_code', arguments: { code } }]],
    ])('is not made again %s, when that is resumed', async (_, calls) => {
      const { dispatcher, ran } = shop();
      const view = withCode(dispatcher);
      await view.forTurn('m1').dispatch(...reply('note'));
      const options = { ...reply()[1], unansweredTurns: ['m1'] };
      const [{ ref }] = await view.forTurn('m2').dispatch(calls, options);
      const [pause] = (await view.calls.list({ status: 'pending', tool: 'refund' })).calls;
      await view.calls.decide(pause.ref, true, { by: 'sam' });
      expect((await view.resume(ref)).at(-1).text).toContain('wants it a second time');
      expect(ran).toEqual(['note', 'refund']);
    });

    it.each([
      ['has paused', ['refund'], 'refund'],
      ['waits behind a pause', ['refund', 'note'], 'note'],
    ])('cannot run after the one in its place, if it %s', async (_, names, name) => {
      const { dispatcher, ran } = shop();
      const [calls, lost] = reply(...names);
      await dispatcher.forTurn('m1').dispatch(calls, lost);
      const [again, options] = reply(name);
      const next = dispatcher.with({ approve: () => true }).forTurn('m2');
      await next.dispatch(again, { ...options, unansweredTurns: ['m1'] });

      const decisions = { [calls[0].id]: true };
      const late = await dispatcher.forTurn('m1').dispatch(calls, { ...lost, decisions });
      expect(late.at(-1)).toMatchObject({
        ran: false,
        text: expect.stringContaining('under another message'),
      });
      expect(ran.filter((each) => each === name)).toEqual([name]);
    });

    it('stays paused beside an equal one, if the history has it after all', async () => {
      const { dispatcher } = shop();
      const [calls, earlier] = reply('refund');
      await dispatcher.forTurn('m1').dispatch(calls, earlier);
      const [again, options] = reply('refund');
      const history = { unansweredTurns: ['m1'], turnKeys: [earlier.idempotencyKey] };
      const next = dispatcher.with({ approve: () => true }).forTurn('m2');
      await next.dispatch(again, { ...options, ...history });
      const statuses = (await dispatcher.calls.list()).calls.map(({ status }) => status);
      expect(statuses).toEqual(['pending', 'done']);
    });

    it("is made again if the model insists, though the request's own turn is listed too", async () => {
      const { dispatcher, ran } = shop();
      await dispatcher.forTurn('m1').dispatch(...reply('note'));
      const told = [];
      for (const request of [dispatcher.forTurn('m2'), dispatcher.forTurn('m2')]) {
        for (const [calls, options] of [reply('note'), reply('note')]) {
          const unansweredTurns = ['m1', 'm2'];
          const [result] = await request.dispatch(calls, { ...options, unansweredTurns });
          told.push(result.ran);
        }
      }
      expect(told).toEqual([false, true, false, true]);
      expect(ran).toEqual(['note', 'note']);
    });

    it('holds up no resumed write, if the history has it after all', async () => {
      const { dispatcher, ran } = shop();
      const [calls, earlier] = reply('note');
      await dispatcher.forTurn('m1').dispatch(calls, earlier);
      const [next, options] = reply('refund', 'note');
      const history = { unansweredTurns: ['m1'], turnKeys: [earlier.idempotencyKey] };
      const [{ ref }] = await dispatcher.forTurn('m2').dispatch(next, { ...options, ...history });
      await dispatcher.calls.decide(ref, true, { by: 'sam' });
      await dispatcher.resume(ref);
      expect(ran).toEqual(['note', 'refund', 'note']);
    });
  });

  it('keeps apart other arguments, conversations and users', async () => {
    const { dispatcher, ran } = shop({ principal: (user) => user });
    const send = (cents, conversationId, state) =>
      dispatcher
        .forTurn('m1')
        .dispatch([{ name: 'note', arguments: { cents } }], { conversationId, state });
    await send(1, 'a', 'ann');
    await send(2, 'a', 'ann');
    await send(1, 'b', 'ann');
    await send(1, 'a', 'bob');
    await send(1, 'a', 'ann');
    expect(ran).toHaveLength(4);
  });

  it('runs one write for 20 requests at once, in several processes', async () => {
    const journal = new MemoryJournal();
    const all = Array.from({ length: 20 }, () => shop({ journal }));
    const send = ({ dispatcher }) => dispatcher.forTurn('m1').dispatch(...reply('note', 'mail'));
    const results = await Promise.all(all.map(send));
    expect(new Set(outcomes(results.flat()))).toEqual(new Set(['ok']));
    expect(all.flatMap(({ ran }) => ran).sort()).toEqual(['mail', 'note']);
  });

  it.each([true, false])(
    'shows a retry the same pause, which %p ends for both',
    async (decision) => {
      const { dispatcher, ran } = shop();
      const [first, second] = [reply('refund'), reply('refund')];
      const send = ([calls, options], decided) =>
        dispatcher.forTurn('m1').dispatch(calls, {
          ...options,
          decisions: decided === undefined ? undefined : { [calls[0].id]: decided },
        });
      for (const sent of [first, second]) expect(outcomes(await send(sent))).toEqual(['pending']);
      expect((await dispatcher.calls.list({ status: 'pending' })).calls).toHaveLength(1);
      const ending = outcomes(await send(second, decision));
      expect(outcomes(await send(first, !decision))).toEqual(ending);
      expect(outcomes(await send(reply('refund')))).toEqual(ending);
      expect(ran).toEqual(decision ? ['refund'] : []);
    },
  );

  it('counts on from the pause in the request that resumes it', async () => {
    const { dispatcher, ran } = shop();
    const request = dispatcher.forTurn('m1');
    await request.dispatch(...reply('note'));
    const [{ ref }] = await request.dispatch(...reply('refund'));
    await dispatcher.calls.decide(ref, true);
    const resumed = dispatcher.forTurn('m1');
    await resumed.resume(ref);
    await resumed.dispatch(...reply('note'));
    expect(ran).toEqual(['note', 'refund', 'note']);
  });

  it('asks again for a call that was closed without a no', async () => {
    const { dispatcher } = shop();
    const first = reply('refund');
    await dispatcher.forTurn('m1').dispatch(...first);
    await dispatcher.settle(...first);
    expect(outcomes(await dispatcher.forTurn('m1').dispatch(...reply('refund')))).toEqual([
      'pending',
    ]);
  });

  it("covers a script's writes, when the retry writes another script or none", async () => {
    const { dispatcher, ran } = shop();
    const run = (code) =>
      withCode(dispatcher)
        .forTurn('m1')
        .dispatch([{ name: 'run_code', arguments: { code } }], { conversationId: 'chat' });
    await run('await tools.note({ cents: 500 })');
    await run('const cents = 500; await tools.note({ cents }); await tools.mail({ cents })');
    expect(ran).toEqual(['note', 'mail']);
    await dispatcher.forTurn('m1').dispatch(...reply('note', 'mail'));
    expect(ran).toEqual(['note', 'mail']);
  });

  it.each([undefined, '', 7])('refuses the id %p', (id) => {
    expect(() => shop().dispatcher.forTurn(id)).toThrow("the id of the user's message");
  });
});

describe('settle', () => {
  it('closes nothing, and does not reject, while the journal is down', async () => {
    const journal = through(new MemoryJournal(), () => Promise.reject(new Error('Down.')));
    const results = await shop({ journal }).dispatcher.settle(...reply('note'));
    expect(results).toMatchObject([{ ran: 'unknown', retryable: true }]);
  });

  it.each([
    ['cut off', (calls) => (calls[1].error = { code: 'truncated_call', message: 'Cut off.' })],
    ['too long', (calls) => calls.push(...callsTo('find'))],
  ])('does not ask to settle a reply again that is %s', async (_, spoil) => {
    const { dispatcher } = shop({ limits: { maxCalls: 2 } });
    const [calls, options] = reply('note', 'mail');
    spoil(calls);
    const results = await dispatcher.settle(calls, options);
    expect(results.map(({ ran, retryable }) => [ran, retryable])).toEqual(
      calls.map(() => [false, undefined]),
    );
  });

  it('gives what is recorded, and closes the rest against a late yes', async () => {
    const { dispatch, dispatcher, ran } = shop();
    const [calls, options] = reply('note', 'refund', 'find', 'mail');
    await dispatch(calls, options);
    const results = await dispatcher.settle(calls, options);
    expect(results.map(({ ran }) => ran)).toEqual([true, false, false, false]);
    expect(await dispatcher.settle(calls, options)).toEqual(results);
    const late = await dispatch(calls, { ...options, decisions: { [calls[1].id]: true } });
    expect([outcomes(late), ran]).toEqual([
      ['ok', 'denied', 'ok', 'aborted'],
      ['note', 'find'],
    ]);
  });

  it('waits for a running write, and does not let the next one start', async () => {
    const note = gate();
    const { dispatch, dispatcher, ran } = shop({ does: { note: note.body } });
    const [calls, options] = reply('note', 'mail');
    const controller = new AbortController();
    void dispatch(calls, { ...options, signal: controller.signal });
    await note.entered;
    controller.abort();
    const settled = dispatcher.settle(calls, options);
    note.open('noted');
    expect(await settled).toMatchObject([{ text: 'noted' }, { ran: false }]);
    await dispatch(calls, options);
    expect(ran).toEqual(['note']);
  });

  it('records a no as a no, and takes no yes', async () => {
    for (const [decision, text] of [
      [{ deny: 'Too much.' }, /was denied.*Too much/],
      [true, /moved on/],
    ]) {
      const { attempt, dispatcher, calls } = desk({ approval: true });
      await attempt();
      const decisions = { [calls[0].id]: decision };
      const [result] = await dispatcher.settle(calls, { idempotencyKey: 'k', decisions });
      expect(result).toMatchObject({ ran: false, text: expect.stringMatching(text) });
    }
  });

  it('starts no record if it is given decisions, and nor does inspect', async () => {
    const { dispatcher } = shop();
    const [calls, options] = reply('note');
    const given = { ...options, decisions: {} };
    await expect(dispatcher.settle(calls, given)).rejects.toMatchObject({ code: 'not_found' });
    await expect(dispatcher.inspect(calls[0], given)).rejects.toMatchObject({ code: 'not_found' });
    expect((await dispatcher.calls.list()).calls).toEqual([]);
  });

  it('does not know what a client did with its call', async () => {
    const { attempt, dispatcher, calls } = desk({ external: true });
    await attempt();
    const results = await dispatcher.settle(calls, { idempotencyKey: 'k' });
    expect(results.map(({ ran }) => ran)).toEqual(['unknown', false]);
  });

  it.each([
    ['no time', () => undefined, 'unknown'],
    ['a time before the journal began', () => new Date(0), 'unknown'],
    ['a time since', () => new Date().toISOString(), false],
  ])('judges a write without a record by %s', async (_, time, expected) => {
    const { dispatch, dispatcher, ran } = shop();
    const [calls, options] = reply('note');
    const [result] = await dispatcher.settle(calls, { ...options, repliedAt: time() });
    await dispatch(calls, options);
    expect([result.ran, ran]).toEqual([expected, []]);
  });
});
