import fc from 'fast-check';
import { MemoryJournal } from 'toolbind';
import { callsTo, gate, outcomes, shop } from './shop';

const key = { idempotencyKey: 'turn-1' };
const calls = callsTo('note', 'mail');

/** `journal` as one process reaches it: each operation passes through `link`. */
const through = (journal, link) =>
  Object.fromEntries(
    ['create', 'read', 'claim', 'write'].map((method) => [
      method,
      (...args) => link(method, () => journal[method](...args)),
    ]),
  );

const never = () => new Promise(() => {});

async function after(ms, promise) {
  await jest.advanceTimersByTimeAsync(ms);
  return promise;
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

describe('a repeat of a call that is still running', () => {
  it('waits for its result, however long it takes', async () => {
    const note = gate();
    const { dispatch, ran } = shop({ does: { note: note.body } });
    const both = Promise.all([dispatch(calls, key), dispatch(calls, key)]);
    await jest.advanceTimersByTimeAsync(50_000);
    note.open('noted');
    const [first, second] = await after(200, both);
    expect(second).toEqual(first);
    expect([outcomes(first), ran]).toEqual([
      ['ok', 'ok'],
      ['note', 'mail'],
    ]);
    expect(jest.getTimerCount()).toBe(0);
  });

  it('does not say, when it is aborted, that the call did not run', async () => {
    const [note, controller] = [gate(), new AbortController()];
    const { dispatch } = shop({ does: { note: note.body } });
    void dispatch(calls, key);
    await note.entered;
    const repeat = dispatch(calls, { ...key, signal: controller.signal });
    await jest.advanceTimersByTimeAsync(100);
    controller.abort();
    expect((await repeat)[0].text).toContain('outcome is unknown');
  });

  it('reports an unknown outcome when its process is silent, and the truth if it returns', async () => {
    const [journal, note] = [new MemoryJournal(), gate()];
    let cutOff = false;
    const link = (_method, send) => (cutOff ? never() : send());
    const silent = shop({ journal: through(journal, link), does: { note: note.body } });
    const other = shop({ journal });
    const first = silent.dispatch(calls, key);
    await note.entered;
    cutOff = true;
    const results = await after(6_000, other.dispatch(calls, key));
    expect(outcomes(results)).toEqual(['internal_error', 'aborted']);
    expect(results[0].text).toContain('outcome is unknown');

    cutOff = false;
    note.open('noted');
    await first;
    expect(await other.dispatch(calls, key)).toMatchObject([{ text: 'noted' }, { status: 'ok' }]);
    expect([silent.ran, other.ran]).toEqual([['note', 'mail'], []]);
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
  const cases = ['create', 'read', 'claim'].flatMap((method) =>
    Object.keys(failures).map((how) => [method, how]),
  );

  it.each(cases)('no write runs if %s %s, and a later attempt may', async (broken, how) => {
    const journal = new MemoryJournal();
    const link = (method, send) => (method === broken ? failures[how]() : send());
    const { dispatch, ran, errors } = shop({ journal: through(journal, link) });
    const results = await after(60_000, dispatch(calls, key));
    expect(outcomes(results)).toEqual(['internal_error', 'internal_error']);
    expect([ran, errors.length]).toEqual([[], 1]);
    expect(outcomes(await shop({ journal }).dispatch(calls, key))).toEqual(['ok', 'ok']);
  });

  it('a call is not reported as pending, since nothing could resume it', async () => {
    const link = (method, send) => (method === 'claim' ? failures.rejects() : send());
    const { dispatch } = shop({ journal: through(new MemoryJournal(), link) });
    expect(outcomes(await dispatch(callsTo('refund'), key))).toEqual(['internal_error']);
  });

  it('a write that has run keeps its result', async () => {
    const link = (method, send) => (method === 'write' ? failures.rejects() : send());
    const { dispatch, errors } = shop({ journal: through(new MemoryJournal(), link) });
    expect(outcomes(await dispatch(callsTo('note'), key))).toEqual(['ok']);
    expect(errors).toHaveLength(1);
  });

  it('a claim that is granted too late is recorded as not run', async () => {
    const [journal, network] = [new MemoryJournal(), gate()];
    const link = (method, send) => (method === 'claim' ? network.body().then(send) : send());
    const slow = shop({ journal: through(journal, link) });
    await after(60_000, slow.dispatch(calls, key));
    network.open();
    await jest.advanceTimersByTimeAsync(0);
    const [note, mail] = await shop({ journal }).dispatch(calls, key);
    expect([note.text, mail.status]).toEqual([expect.stringContaining('did not run'), 'ok']);
    expect(slow.ran).toEqual([]);
  });
});

it('runs writes at most once and in order under any delays, faults and decisions', async () => {
  const fault = fc.constantFrom('none', 'none', 'none', 'none', 'none', 'request', 'reply');
  const trips = fc.array(fc.tuple(fc.nat(120), fault), { minLength: 12, maxLength: 40 });
  const attempts = fc.array(fc.tuple(trips, fc.boolean()), { minLength: 2, maxLength: 5 });
  const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const batch = callsTo('refund', 'note', 'mail');
  let writes = 0;

  const property = fc.asyncProperty(attempts, async (plans) => {
    const [journal, log] = [new MemoryJournal(), []];
    const body = async (_args, { callId }) => {
      log.push(callId);
      await wait(100);
      log.push(callId);
    };
    const does = { refund: body, note: body, mail: body };
    await shop({ journal }).dispatch(batch, key);
    const running = plans.map(([plan, refund]) => {
      const left = [...plan];
      const link = async (_method, send) => {
        const [delay, lost] = left.pop() ?? [0, 'none'];
        await wait(delay);
        const reply = lost === 'request' ? undefined : await send();
        if (lost !== 'none') throw new Error(`lost ${lost}`);
        return reply;
      };
      const { dispatch } = shop({ journal: through(journal, link), does });
      return dispatch(batch, { ...key, decisions: { refund } });
    });
    const results = (await after(30_000, Promise.all(running))).flat();

    const ran = batch.map(({ id }) => id).filter((id) => log.includes(id));
    expect(log).toEqual(ran.flatMap((id) => [id, id]));
    for (const { id, status, error } of results) {
      if (status === 'ok') expect(ran).toContain(id);
      if (error?.code === 'denied') expect(ran).not.toContain(id);
    }
    writes += ran.length;
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
  expect(writes).toBeGreaterThan(100);
});
