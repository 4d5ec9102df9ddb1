import { MemoryJournal, ToolError } from 'toolbind';
import { journalContract } from './contract';
import { callsTo, outcomes, shop } from './shop';

describe('MemoryJournal', () => {
  journalContract(() => {
    const journal = new MemoryJournal({ maxBatches: 5, onEviction: () => {} });
    const forget = () => Promise.all([...'12345'].map((key) => journal.create(key, 'a', 'b')));
    return { journal, forget };
  });

  it('forgets the batch that was used longest ago when its text is too long', async () => {
    const journal = new MemoryJournal({ maxChars: 250 });
    for (const key of 'ab') await journal.create(key, 'field', 'x'.repeat(100));
    await journal.read('a');
    await journal.create('c', 'field', 'x'.repeat(100));
    expect(await journal.read('b')).toBeUndefined();
    expect(await journal.read('a')).toBeDefined();
  });

  it('keeps, by default, a payment and a pause through 42 results of 1 MB, and says so', async () => {
    const does = { mail: () => 'x'.repeat(990_000) };
    const { dispatch, ran, errors } = shop({ does, limits: { maxResultChars: 1_000_000 } });
    const paid = await dispatch(callsTo('note'), { idempotencyKey: 'paid' });
    await dispatch(callsTo('refund'), { idempotencyKey: 'paused' });
    const mail = async (n) => (await dispatch(callsTo('mail'), { idempotencyKey: `${n}` }))[0];
    for (let n = 0; n < 42; n++) await mail(n);

    expect(await dispatch(callsTo('note'), { idempotencyKey: 'paid' })).toEqual(paid);
    const resume = { idempotencyKey: 'paused', decisions: { refund: true } };
    expect(outcomes(await dispatch(callsTo('refund'), resume))).toEqual(['ok']);
    expect(await mail(0)).toMatchObject({
      status: 'ok',
      text: expect.stringMatching(/^x{200}…\n\[This call ran\. Its full result is no longer/),
    });
    expect((await mail(41)).value).toHaveLength(990_000);
    expect(ran).toEqual(['note', ...Array(42).fill('mail'), 'refund']);
    expect(errors).toMatchObject([{ message: expect.stringContaining('shortened the results') }]);
  });

  it("shortens a batch's earlier results for its later ones, and keeps an error an error", async () => {
    const journal = new MemoryJournal({ maxChars: 10_000, onEviction: () => {} });
    const long = 'x'.repeat(3_000);
    const does = { note: () => Promise.reject(new ToolError(long)), mail: () => long };
    const { dispatch, ran } = shop({ journal, does });
    await dispatch(callsTo('note', 'mail'), { idempotencyKey: 'k' });
    expect(await dispatch(callsTo('note', 'mail'), { idempotencyKey: 'k' })).toMatchObject([
      { error: { code: 'tool_error', message: expect.stringContaining('no longer kept') } },
      { value: long },
    ]);
    expect(ran).toEqual(['note', 'mail']);
  });

  it('reports forgotten writes and pauses once a minute, and forgets reads in silence', async () => {
    jest.useFakeTimers();
    const onEviction = jest.fn();
    const { dispatch } = shop({ journal: new MemoryJournal({ maxBatches: 1, onEviction }) });
    let turn = 0;
    const send = async (...names) => {
      for (const name of names) await dispatch(callsTo(name), { idempotencyKey: `${++turn}` });
    };
    await send('find', 'refund');
    expect(onEviction).not.toHaveBeenCalled();
    await send('note', 'note', 'note');
    jest.advanceTimersByTime(60_000);
    await send('find');
    jest.useRealTimers();
    expect(onEviction.mock.calls.map(([{ message }]) => message)).toEqual([
      expect.stringContaining('run its writes again: [null,"2"]. Raise maxBatches'),
      expect.stringContaining('[null,"5"], and 2 more since the last report'),
    ]);
  });

  it.each([
    ['no listener', undefined],
    ['a listener that fails', () => Promise.reject(new Error('No log.'))],
  ])('warns the process of an eviction with %s', async (_, onEviction) => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const journal = new MemoryJournal({ maxBatches: 1, onEviction });
    for (const key of 'ab') await journal.create(key, 'claim:0', 'owner');
    await new Promise(setImmediate);
    expect(warn).toHaveBeenCalledTimes(1);
    warn.mockRestore();
  });

  it('keeps the claim of a write whose result is too large to keep', async () => {
    jest.useFakeTimers();
    const journal = new MemoryJournal({ maxChars: 2_000 });
    const { dispatch, ran, errors } = shop({ journal, does: { note: () => 'x'.repeat(2_000) } });
    const attempt = () => dispatch(callsTo('note'), { idempotencyKey: 'k' });
    expect(outcomes(await attempt())).toEqual(['ok']);
    expect(errors[0].message).toContain('maxChars');
    const again = attempt();
    await jest.advanceTimersByTimeAsync(6_000);
    jest.useRealTimers();
    expect((await again)[0].text).toContain('outcome is unknown');
    expect(ran).toEqual(['note']);
  });
});
