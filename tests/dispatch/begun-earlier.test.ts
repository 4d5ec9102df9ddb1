import { Dispatcher, MemoryJournal, Refusal, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, outcomes, settle } from '../support/tools';
import { through } from './journal/shop';
import { desk } from './pauses/desk';

const HAS_BEGUN = 'An earlier attempt got part of the way.';

/** The tool `move` makes the step `debit`, and then pauses at the step `credit`. */
function transfer(behaviour, options = {}) {
  const account = { balance: 100 };
  const registry = ToolRegistry.of()
    .register(new ToolInfo('debit', ABOUT), () => (account.balance -= 10))
    .register(new ToolInfo('credit', ABOUT), () => 'credited', { approval: true })
    .register(
      new ToolInfo('move', ABOUT),
      async (_args, { step }) => {
        await step('debit', { name: 'debit' });
        return (await step('credit', { name: 'credit' })).text;
      },
      behaviour(account),
    );
  const dispatcher = new Dispatcher({ registry, ...options });
  async function attempt(decisions, view = dispatcher) {
    let outcome;
    await view.dispatch([{ id: 'm', name: 'move' }], {
      idempotencyKey: 'k',
      decisions,
      onEvent: (event) => event.type === 'result' && event.id === 'm' && (outcome = event),
    });
    return outcome;
  }
  return { dispatcher, attempt };
}

describe('a resumed call whose first steps have run', () => {
  it('says so when those have changed its own preview, and so does a repeat', async () => {
    const { attempt } = transfer((account) => ({ approval: true, preview: () => account.balance }));
    await attempt(undefined);
    const yes = { [(await attempt({ m: true })).result.approval.id]: true };
    for (const { result, ran } of [await attempt(yes), await attempt(yes)]) {
      expect([result.text, ran]).toEqual([expect.stringContaining(HAS_BEGUN), true]);
    }
  });

  it('says so when middleware refuses it for now, and can still be finished', async () => {
    const { dispatcher, attempt } = transfer(() => ({}));
    const yes = { [(await attempt(undefined)).result.approval.id]: true };
    const limited = dispatcher.with({
      middleware() {
        throw new Refusal('limit_exceeded', 'Not run.', { retryable: true });
      },
    });
    const { result, ran } = await attempt(yes, limited);
    expect([result.text, ran]).toEqual([expect.stringContaining(HAS_BEGUN), true]);
    expect((await attempt(yes)).result.text).toBe('credited');
  });
});

it("a client's result outlives an abort that comes while its call is claimed", async () => {
  const controller = new AbortController();
  const journal = through(new MemoryJournal(), async (_method, send, { status }) => {
    if (status === 'running') controller.abort();
    await settle();
    return send();
  });
  const { dispatcher, calls, act } = desk({ external: true }, { journal });
  await act();

  const decisions = { a: { result: 'Photo taken.' } };
  const options = { idempotencyKey: 'k', decisions, signal: controller.signal };
  expect(outcomes(await dispatcher.dispatch(calls, options))).toEqual(['ok', 'aborted']);
  expect((await act(decisions.a)).text).toBe('Photo taken.');
});

it('a tool that loses the journal between its steps can be finished by a repeat', async () => {
  let tries = 0;
  const journal = new MemoryJournal();
  const registry = ToolRegistry.of().register(new ToolInfo('pay', ABOUT), (_args, { remember }) => {
    if (tries++ === 0)
      jest.spyOn(journal, 'add').mockRejectedValueOnce(new Error('Connection lost.'));
    return remember('receipt', 7);
  });
  const dispatcher = new Dispatcher({ registry, journal, onError: () => {} });
  const attempt = async () =>
    (await dispatcher.dispatch([{ name: 'pay' }], { idempotencyKey: 'k' }))[0];
  expect(await attempt()).toMatchObject({ status: 'error', retryable: true });
  await settle();
  expect((await attempt()).text).toBe('7');
});
