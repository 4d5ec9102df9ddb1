import { MemoryJournal, ToolError } from 'toolbind';
import { journalContract } from './contract';
import { callsTo, outcomes, shop, through } from './shop';

const HOUR_MS = 3_600_000;

describe('MemoryJournal', () => {
  journalContract(() => {
    let current = new MemoryJournal();
    const journal = through(current, (method, _send, ...args) => current[method](...args));
    return { journal, forget: () => void (current = new MemoryJournal()) };
  });

  describe('when it is full', () => {
    beforeEach(() => jest.useFakeTimers());
    afterEach(() => jest.useRealTimers());

    it('keeps, by default, a payment and a pause through 42 results of 1 MB', async () => {
      const does = { mail: () => 'x'.repeat(990_000) };
      const { dispatch, ran } = shop({ does, limits: { maxResultChars: 1_000_000 } });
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
    });

    it('keeps a shortened error an error', async () => {
      const does = { note: () => Promise.reject(new ToolError('x'.repeat(3_000))) };
      const { dispatch } = shop({ journal: new MemoryJournal({ maxChars: 7_000 }), does });
      await dispatch(callsTo('note'), { idempotencyKey: 'k' });
      await dispatch(callsTo('mail'), { idempotencyKey: 'later' });
      expect(await dispatch(callsTo('note'), { idempotencyKey: 'k' })).toMatchObject([
        { error: { code: 'tool_error', message: expect.stringContaining('no longer kept') } },
      ]);
    });

    it('refuses new writes rather than forget the last hour, and never forgets a pause', async () => {
      const { dispatch, ran, errors } = shop({ journal: new MemoryJournal({ maxChars: 10_000 }) });
      const note = async (n) => (await dispatch(callsTo('note'), { idempotencyKey: `${n}` }))[0];
      await dispatch(callsTo('refund'), { idempotencyKey: 'paused' });
      let taken = 0;
      while ((await note(taken)).ran) taken++;

      expect(await note(taken)).toMatchObject({ ran: false, retryable: true });
      expect(errors[0]).toMatchObject({
        code: 'full',
        message: expect.stringContaining('maxChars'),
      });
      expect([(await note(0)).text, ran.length]).toEqual(['note done', taken]);

      jest.advanceTimersByTime(HOUR_MS);
      for (let n = 0; n < taken - 1; n++) expect((await note(`new ${n}`)).ran).toBe(true);
      const resume = { idempotencyKey: 'paused', decisions: { refund: true } };
      expect(outcomes(await dispatch(callsTo('refund'), resume))).toEqual(['ok']);
    });
  });

  it('keeps a payment through 10,001 later batches', async () => {
    const { dispatch, ran } = shop();
    for (let n = 0; n <= 10_001; n++) await dispatch(callsTo('note'), { idempotencyKey: `${n}` });
    await dispatch(callsTo('note'), { idempotencyKey: '0' });
    expect(ran).toHaveLength(10_002);
  });

  it.each(['maxBatches', 'onEviction'])('refuses the option %s', (name) => {
    expect(() => new MemoryJournal({ [name]: 1 })).toThrow('Remove the option');
  });
});
