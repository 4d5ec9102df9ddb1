import { MemoryJournal, UnknownOutcomeError } from 'toolbind';
import { callsTo, gate, outcomes, shop } from './journal/shop';
import { desk, SIZE } from './pauses/desk';

const key = { idempotencyKey: 'k', conversationId: 'chat' };
const WEEK_MS = 7 * 24 * 3_600_000;

beforeEach(() => jest.useFakeTimers({ now: Date.UTC(2030, 0, 1) }));
afterEach(() => jest.useRealTimers());

describe('calls.list', () => {
  it('gives a pending call whole, as plain JSON', async () => {
    const { dispatch, dispatcher } = shop();
    const [{ ref, approval }] = await dispatch(callsTo('refund', 'find'), key);
    expect(await dispatcher.calls.list()).toEqual({
      calls: [
        {
          ...{ ref, id: 'refund', name: 'refund', status: 'pending', approval },
          ...{ principal: 'ann', conversationId: 'chat', arguments: { cents: 500 } },
          ...{ createdAt: '2030-01-01T00:00:00.000Z', updatedAt: '2030-01-01T00:00:00.000Z' },
          expiresAt: '2030-01-08T00:00:00.000Z',
        },
      ],
    });
  });

  it('filters, and pages without a gap while calls are decided', async () => {
    const { dispatch, dispatcher } = shop({ principal: (user) => user });
    for (let n = 0; n < 10; n++) {
      const calls = [{ id: `${n}`, name: 'refund' }, ...callsTo('mail')];
      await dispatch(calls, { idempotencyKey: `${n}`, state: n % 2 ? 'bob' : 'ann' });
    }
    const pages = [];
    let cursor;
    do {
      const query = { status: 'pending', principal: 'bob', tool: 'refund', limit: 2, cursor };
      const { calls, next } = await dispatcher.calls.list(query);
      for (const { ref } of calls) await dispatcher.calls.decide(ref, false);
      pages.push(calls.map(({ id }) => id).join(''));
      cursor = next;
    } while (cursor);
    expect(pages).toEqual(['13', '57', '9']);
  });

  it.each([
    [{ user: 'ann' }, 'no option "user"'],
    [{ principal: 7 }, '"principal" must be a string'],
    [{ principal: undefined }, 'leave it out'],
    [{ status: 'paused' }, 'must be one of'],
    [{ limit: 0 }, 'from 1 to 1000'],
    [{ cursor: 'x' }, '"cursor"'],
  ])('refuses %j', (query, problem) =>
    expect(shop().dispatcher.calls.list(query)).rejects.toThrow(problem),
  );
});

describe('calls.decide', () => {
  async function paused(behaviour, options) {
    const made = desk(behaviour, options);
    const { ref } = await made.act();
    const decide = (decision) => made.dispatcher.calls.decide(ref, decision, { by: 'boss' });
    return { ...made, ref, decide, resume: () => made.dispatcher.resume(ref) };
  }

  it('runs nothing, stands against a later decision, and says who made it', async () => {
    const { decide, act, runs } = await paused({ approval: true });
    const decision = { by: 'boss', at: '2030-01-01T00:00:00.000Z' };
    expect([await decide(true), runs]).toMatchObject([{ status: 'decided', decision }, []]);
    await expect(decide(false)).rejects.toMatchObject({
      code: 'wrong_status',
      message: expect.stringContaining('decided by "boss"'),
    });
    expect((await act(false)).text).toBe('done');
  });

  it('gives the model the reason for a no, and lets the rest of the batch run', async () => {
    const { decide, resume } = await paused({ approval: true });
    expect(await decide({ deny: 'Offer credit.' })).toMatchObject({
      status: 'not_run',
      closedBy: 'no',
    });
    expect(await resume()).toMatchObject([
      { ran: false, text: expect.stringContaining('Offer credit.') },
      { text: 'noted' },
    ]);
  });

  it.each([
    [{ approval: true }, { arguments: { cents: 0 } }, 'cents'],
    [{ approval: true }, { answer: 'S' }, 'waits for approval'],
    [{ ask: () => SIZE }, { answer: 'XL' }, 'XL'],
    [{ ask: () => SIZE }, true, 'waits for an answer'],
  ])('refuses for %j the decision %j, and takes the next', async (behaviour, decision, problem) => {
    const { decide } = await paused(behaviour);
    await expect(decide(decision)).rejects.toMatchObject({
      code: 'invalid_decision',
      message: expect.stringContaining(problem),
    });
    expect(await decide(false)).toMatchObject({ status: 'not_run' });
  });

  it('leaves the call pending again if authorize refuses the edit on resuming', async () => {
    const authorize = ({ arguments: args }) => args.cents !== 900 || 'Too much.';
    const { decide, resume, runs, dispatcher, ref } = await paused(
      { approval: true },
      { authorize },
    );
    await decide({ arguments: { cents: 900 } });
    expect(outcomes(await resume())).toEqual(['pending', 'pending']);
    expect(await dispatcher.calls.get(ref)).toMatchObject({
      status: 'pending',
      problems: 'Too much.',
    });
    await decide({ arguments: { cents: 100 } });
    await resume();
    expect(runs).toEqual([{ cents: 100 }]);
  });

  it.each([
    ['its description', (view) => view.narrow('act', { description: 'Deletes for good.' }), {}],
    ['its preview', (view) => view, { preview: () => 'New.' }],
  ])('does not cover a call once %s has changed', async (what, change, behaviour) => {
    const journal = new MemoryJournal();
    const { decide, ref } = await paused({ approval: true }, { journal });
    await decide(true);
    const { dispatcher, runs } = desk({ approval: true, ...behaviour }, { journal });
    expect((await change(dispatcher).resume(ref))[0].text).toContain(`${what} changed`);
    expect(runs).toEqual([]);
  });

  it.each(['', 'nothing', 'f'.repeat(32)])('knows no call %j', async (ref) => {
    const { dispatcher } = shop();
    expect(await dispatcher.calls.get(ref)).toBeUndefined();
    await expect(dispatcher.calls.decide(ref, true)).rejects.toMatchObject({ code: 'not_found' });
    await expect(dispatcher.resume(ref)).rejects.toMatchObject({ code: 'not_found' });
  });

  describe('too late', () => {
    it.each([
      [WEEK_MS, {}, {}],
      [60_000, {}, { expiresInMs: 60_000 }],
      [1_000, { expiresInMs: 1_000 }, { expiresInMs: 60_000 }],
    ])('finds a pause closed after %i ms, with the writes behind it', async (ms, own, options) => {
      const { decide, attempt, runs, act } = await paused({ approval: true, ...own }, options);
      jest.advanceTimersByTime(ms - 1);
      expect((await act()).status).toBe('pending');
      jest.advanceTimersByTime(1);
      await expect(decide(true)).rejects.toThrow('has expired');
      expect([outcomes(await attempt(true)), runs]).toEqual([['denied', 'aborted'], []]);
    });

    it('is not what a yes is that came in time, though its resume does not', async () => {
      const { decide, resume } = await paused({ approval: true, expiresInMs: 1_000 });
      await decide(true);
      jest.advanceTimersByTime(60_000);
      expect(outcomes(await resume())).toEqual(['ok', 'ok']);
    });
  });
});

describe('a hold from authorize', () => {
  const authorize = ({ arguments: { cents } }) => !(cents > 100) || { ask: 'Above the limit.' };

  it('pauses a tool that has no approval, with the reason', async () => {
    const { act, runs } = desk({}, { authorize });
    expect((await act()).approval).toMatchObject({ reason: 'Above the limit.' });
    expect([(await act(true)).text, runs.length]).toEqual(['done', 1]);
  });

  it('is not lifted by a yes that was given before it', async () => {
    const { act, dispatcher, calls, runs } = desk({ approval: true });
    await act();
    const options = { idempotencyKey: 'k', decisions: { a: true } };
    const [held] = await dispatcher.with({ authorize }).dispatch(calls, options);
    expect([held.approval.reason, runs]).toEqual(['Above the limit.', []]);
  });

  it('denies the call where nothing can pause', async () => {
    const { dispatcher, calls, runs } = desk({}, { authorize });
    expect((await dispatcher.dispatch(calls))[0].text).toContain('Above the limit.');
    expect(runs).toEqual([]);
  });
});

describe('calls.resolve', () => {
  const lost = () => Promise.reject(new UnknownOutcomeError('No answer.'));

  it.each([
    [{ ran: true, result: { paid: 5 } }, 'done', '{"paid":5}'],
    [{ ran: false }, 'not_run', expect.stringContaining('did not run')],
  ])('makes %j the answer to every repeat', async (outcome, status, text) => {
    const { dispatch, dispatcher, ran } = shop({ does: { note: lost } });
    const [{ ref }] = await dispatch(callsTo('note'), key);
    const resolve = () => dispatcher.calls.resolve(ref, outcome, { by: 7 });
    expect(await resolve()).toMatchObject({ status, decision: { by: '7' } });
    await expect(resolve()).rejects.toMatchObject({ code: 'wrong_status' });
    expect(await dispatch(callsTo('note'), key)).toMatchObject([{ ran: outcome.ran, text }]);
    expect(ran).toEqual(['note']);
  });

  it('takes no "not run" while the method is at work, whose true result then comes', async () => {
    const note = gate();
    const { dispatch, dispatcher } = shop({ does: { note: note.body }, timeoutMs: 1_000 });
    const sent = dispatch(callsTo('note'), key);
    await jest.advanceTimersByTimeAsync(30_000);
    const [{ ref, ran }] = await sent;
    await expect(dispatcher.calls.resolve(ref, { ran: false })).rejects.toThrow('still at work');
    note.open('noted');
    await dispatcher.drain();
    expect([ran, (await dispatcher.calls.get(ref)).result.text]).toEqual(['unknown', 'noted']);
  });
});

describe('drain', () => {
  it('waits for the running write, and leaves the next to another process', async () => {
    const [journal, note] = [new MemoryJournal(), gate()];
    const { dispatch, dispatcher } = shop({ journal, does: { note: note.body } });
    const sent = dispatch(callsTo('note', 'mail'), key);
    await note.entered;
    const drained = dispatcher.filter(() => true).drain();
    expect(outcomes(await dispatch(callsTo('find')))).toEqual(['ok']);
    note.open('noted');
    expect(await drained).toEqual({ unfinished: 0 });
    expect(await sent).toMatchObject([{ text: 'noted' }, { ran: false, retryable: true }]);
    const other = shop({ journal });
    await other.dispatch(callsTo('note', 'mail'), key);
    expect(other.ran).toEqual(['mail']);
  });

  it('waits for a lock that the answer did not wait for', async () => {
    const freeing = gate();
    const locks = { acquire: async () => ({ release: freeing.body }) };
    const { dispatch, dispatcher } = shop({ journal: new MemoryJournal(), locks });
    const sent = dispatch(callsTo('note'), { conversationId: 'c' });
    await jest.advanceTimersByTimeAsync(2_000);
    expect(outcomes(await sent)).toEqual(['ok']);
    const isDrained = jest.fn();
    const drained = dispatcher.drain().then(isDrained);
    await jest.advanceTimersByTimeAsync(1_000);
    expect(isDrained).not.toHaveBeenCalled();
    freeing.open();
    await drained;
    expect(isDrained).toHaveBeenCalledWith({ unfinished: 0 });
  });

  it('says how many writes it gave up on', async () => {
    const note = gate();
    const { dispatch, dispatcher } = shop({ does: { note: note.body } });
    void dispatch(callsTo('note'));
    await note.entered;
    const drained = dispatcher.drain({ timeoutMs: 1_000 });
    await jest.advanceTimersByTimeAsync(1_000);
    expect(await drained).toEqual({ unfinished: 1 });
  });
});
