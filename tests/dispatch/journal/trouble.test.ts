import { MemoryJournal } from 'toolbind';
import { callsTo, gate, outcomes, shop, through } from './shop';

const key = { idempotencyKey: 'turn-1' };
const calls = callsTo('note', 'mail');

const never = () => new Promise(() => {});

async function after(ms, promise) {
  await jest.advanceTimersByTimeAsync(ms);
  return promise;
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

it('records a result after an outage of an hour, and counts it as unfinished until then', async () => {
  let isDown = false;
  const link = (_, send) => (isDown ? Promise.reject(new Error('Down.')) : send());
  const journal = through(new MemoryJournal(), link);
  const { dispatch, dispatcher } = shop({
    journal,
    does: { note: () => ((isDown = true), 'noted') },
  });
  const [{ ref }] = await after(3_600_000, dispatch(callsTo('note'), key));
  expect(await after(1, dispatcher.drain({ timeoutMs: 1 }))).toEqual({ unfinished: 1 });
  isDown = false;
  expect(await after(5_000, dispatcher.drain())).toEqual({ unfinished: 0 });
  expect(await dispatcher.calls.get(ref)).toMatchObject({
    status: 'done',
    result: { text: 'noted' },
  });
});

describe('a repeat of a call that is still running', () => {
  it('waits for its result, however long it takes', async () => {
    const note = gate();
    const { dispatch, ran } = shop({ does: { note: note.body } });
    const both = Promise.all([dispatch(calls, key), dispatch(calls, key)]);
    await jest.advanceTimersByTimeAsync(50_000);
    note.open('noted');
    const [first, second] = await after(200, both);
    expect(second).toEqual(first);
    expect(outcomes(first)).toEqual(['ok', 'ok']);
    expect([ran, jest.getTimerCount()]).toEqual([['note', 'mail'], 0]);
  });

  it('does not say, when it is aborted, that the call did not run', async () => {
    const [note, controller] = [gate(), new AbortController()];
    const { dispatch } = shop({ does: { note: note.body } });
    void dispatch(calls, key);
    await note.entered;
    const repeat = dispatch(calls, { ...key, signal: controller.signal });
    await jest.advanceTimersByTimeAsync(100);
    controller.abort();
    expect((await repeat)[0]).toMatchObject({ ran: 'unknown', retryable: true });
  });

  it('reports an unknown outcome when its process is silent, and the truth if it returns', async () => {
    const [journal, note] = [new MemoryJournal(), gate()];
    let isCutOff = false;
    const link = (_method, send) => (isCutOff ? never() : send());
    const silent = shop({ journal: through(journal, link), does: { note: note.body } });
    const other = shop({ journal });
    const first = silent.dispatch(calls, key);
    await note.entered;
    isCutOff = true;
    expect(await after(6_000, other.dispatch(calls, key))).toMatchObject([
      { ran: 'unknown', text: expect.stringContaining('outcome is unknown') },
      { ran: false, error: { code: 'aborted' } },
    ]);

    isCutOff = false;
    note.open('noted');
    // The model was told that the mail did not go out, so it never does.
    expect(outcomes(await first)).toEqual(['ok', 'aborted']);
    expect(await other.dispatch(calls, key)).toMatchObject([{ text: 'noted' }, { ran: false }]);
    expect([silent.ran, other.ran]).toEqual([['note'], []]);
  });
});

describe('when the journal cannot be reached', () => {
  const failures = {
    rejects: () => Promise.reject(new Error('connection refused')),
    hangs: never,
    throws() {
      throw new Error('client is closed');
    },
  };
  const failing = (broken, how = 'rejects', journal = new MemoryJournal()) =>
    through(journal, (method, send) => (method === broken ? failures[how]() : send()));

  it.each(Object.keys(failures))('no write runs if it %s, and a later attempt may', async (how) => {
    const journal = new MemoryJournal();
    const { dispatch, ran, errors } = shop({ journal: failing('add', how, journal) });
    const results = await after(60_000, dispatch(calls, key));
    expect(results).toMatchObject([{ retryable: true }, { retryable: true }]);
    expect([ran, errors.length]).toEqual([[], 1]);
    expect(outcomes(await shop({ journal }).dispatch(calls, key))).toEqual(['ok', 'ok']);
  });

  it('a repeat does not say that a call did not run', async () => {
    const journal = new MemoryJournal();
    await shop({ journal }).dispatch(calls, key);
    const results = await shop({ journal: failing('read', 'rejects', journal) }).dispatch(
      calls,
      key,
    );
    expect(results.map(({ ran }) => ran)).toEqual(['unknown', 'unknown']);
  });

  it('a repeat that has just read a result gives it, though it can record no expiry', async () => {
    const [journal, batch] = [new MemoryJournal(), callsTo('note', 'refund')];
    await shop({ journal, expiresInMs: 1 }).dispatch(batch, key);
    jest.advanceTimersByTime(1);
    const [note] = await shop({ journal: failing('replace', 'rejects', journal) }).dispatch(
      batch,
      key,
    );
    expect(note).toMatchObject({ ran: true, text: 'note done' });
  });

  it('a call is not reported as pending, since nothing could resume it', async () => {
    const { dispatch } = shop({ journal: failing('replace') });
    expect(outcomes(await dispatch(callsTo('refund'), key))).toEqual(['internal_error']);
  });

  it('a write that has run keeps its result, which is recorded once the journal is back', async () => {
    const journal = new MemoryJournal();
    let isDown = true;
    const link = (method, send) => (method === 'replace' && isDown ? failures.rejects() : send());
    const { dispatch, dispatcher, errors } = shop({ journal: through(journal, link) });
    const [{ ref, status }] = await dispatch(callsTo('note'), key);
    expect([status, errors.length]).toEqual(['ok', 1]);
    await jest.advanceTimersByTimeAsync(10_000);
    expect(await dispatcher.calls.get(ref)).toMatchObject({ status: 'running' });
    isDown = false;
    expect(await after(1_000, dispatcher.drain())).toEqual({ unfinished: 0 });
    expect(await dispatcher.calls.get(ref)).toMatchObject({ result: { text: 'note done' } });
  });

  it('a start that is stored too late is taken back, so that a retry runs the call', async () => {
    const [journal, network] = [new MemoryJournal(), gate()];
    const link = (method, send) => (method === 'add' ? network.body().then(send) : send());
    const [slow, other] = [shop({ journal: through(journal, link) }), shop({ journal })];
    await after(60_000, slow.dispatch(calls, key));
    network.open();
    await jest.advanceTimersByTimeAsync(0);
    expect(outcomes(await other.dispatch(calls, key))).toEqual(['ok', 'ok']);
    expect([slow.ran, other.ran]).toEqual([[], ['note', 'mail']]);
  });
});
