import { Refusal, ToolError } from 'toolbind';
import { settle } from '../support/tools';
import { callsTo, gate, outcomes, shop } from './journal/shop';

const key = { idempotencyKey: 'k' };
const args = { arguments: { cents: 500 } };

/** A shop whose `note` makes the calls that `plan` names, one after another, as steps. */
function planned(plan, options = {}) {
  const seen = [];
  async function note(_args, { step }) {
    for (const [index, name] of plan().entries()) {
      const result = await step(`${index}`, { name, ...args });
      if (result.status !== 'ok') return result.text;
      seen.push(result.text);
    }
    return 'all done';
  }
  const tools = shop({ ...options, does: { note, ...options.does } });
  const attempt = (decisions) => tools.dispatch(callsTo('note', 'mail'), { ...key, decisions });
  return { ...tools, seen, attempt, steps: () => tools.ran.filter((name) => name !== 'note') };
}

it('pauses its tool, whose resume repeats no step, not even a read', async () => {
  const { attempt, steps, seen } = planned(() => ['find', 'refund', 'refund']);
  const [first, behind] = await attempt();
  expect([first.approval, behind.status]).toMatchObject([
    { tool: 'refund', arguments: { cents: 500 } },
    'pending',
  ]);

  const yes = { [first.approval.id]: true };
  const [second] = await attempt(yes);
  expect([(await attempt(yes))[0], steps()]).toEqual([second, ['find', 'refund']]);
  expect(outcomes(await attempt({ [second.approval.id]: true }))).toEqual(['ok', 'ok']);
  expect(steps()).toEqual(['find', 'refund', 'refund', 'mail']);
  expect(seen.slice(-3)).toEqual(['find done', 'refund done', 'refund done']);
});

it('does not stay pending once its tool has been refused for good', async () => {
  const { attempt, dispatcher } = planned(() => ['refund']);
  await attempt();
  const middleware = () => Promise.reject(new Refusal('denied', 'Over the quota.'));
  await dispatcher.with({ middleware }).dispatch(callsTo('note', 'mail'), key);
  const { calls } = await dispatcher.calls.list({ tool: 'refund' });
  expect(calls).toMatchObject([{ status: 'not_run' }]);
});

it("takes no decision under its tool's id, and says so", async () => {
  const { attempt, steps } = planned(() => ['refund']);
  await attempt();
  for (const note of [true, false]) {
    expect((await attempt({ note }))[0].problems).toContain('under the id in the pause');
  }
  expect(steps()).toEqual([]);
});

it('stops when a resume makes another call than the one that is recorded', async () => {
  let plan = ['mail', 'refund'];
  const { attempt, steps } = planned(() => plan);
  const [{ approval }] = await attempt();
  plan = ['find', 'refund'];
  expect((await attempt({ [approval.id]: true }))[0].text).toContain('another course');
  expect(steps()).not.toContain('refund');
});

it('that are made together overlap as reads, and do not pass a paused one', async () => {
  const find = gate();
  const note = (_args, { step }) =>
    Promise.all(
      ['find', 'find', 'refund', 'mail', 'audit'].map((name, index) =>
        step(`${index}`, { name, ...args }),
      ),
    );
  const { dispatch, ran } = shop({ does: { note, find: find.body } });
  const results = dispatch(callsTo('note'), key);
  await settle();
  expect(ran).toEqual(['note', 'find', 'find']);
  find.open();
  expect([(await results)[0].approval.tool, ran.length]).toEqual(['refund', 3]);
});

it('is denied where it needs approval and the batch has no key', async () => {
  const { dispatch } = planned(() => ['find', 'refund']);
  expect((await dispatch(callsTo('note')))[0].text).toContain('nobody can give it');
});

it('does not let a refused resume say that nothing ran', async () => {
  let mayNote = true;
  const { attempt } = planned(() => ['mail', 'refund'], { authorize: () => mayNote });
  await attempt();
  mayNote = false;
  expect((await attempt())[0].text).toContain('got part of the way');
});

it('can have its tool remember a value across attempts', async () => {
  const [values, clock] = [[], [1, 2]];
  async function note(_args, { step, remember }) {
    values.push(await remember('now', clock.shift()));
    await step('refund', { name: 'refund' });
  }
  const { dispatch } = shop({ does: { note } });
  for (let n = 0; n < 2; n++) await dispatch(callsTo('note'), key);
  expect(values).toEqual([1, 1]);
});

it('needs a name of its own, and a Sequential tool', async () => {
  const twice = (_args, { step }) => Promise.all([1, 2].map(() => step('a', { name: 'find' })));
  const { dispatch, errors } = shop({ does: { note: twice, audit: twice }, approve: () => true });
  await dispatch(callsTo('note', 'audit'));
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining('needs a name of its own'),
    expect.stringContaining('Only a Sequential tool'),
  ]);
});

describe('a tool that fails between its steps', () => {
  it.each([key, {}])('tells the model which writes had run, under %j', async (options) => {
    async function note(_args, { step }) {
      await step('a', { name: 'find' });
      void step('b', { name: 'mail', ...args });
      throw new ToolError('Out of ideas.');
    }
    const [{ text }] = await shop({ does: { note } }).dispatch(callsTo('note'), options);
    expect(text).toBe(
      'Out of ideas.\n\nThese writes had been made, and are not undone:\n' +
        '- mail({"cents":500}) ran: mail done',
    );
  });

  it.each([
    ['departs', ['find']],
    ['ends early', []],
  ])('names the writes of earlier attempts if the resume %s', async (_, other) => {
    let plan = ['mail', 'refund'];
    const { attempt } = planned(() => plan);
    const [{ approval }] = await attempt();
    plan = other;
    const [{ text }] = await attempt({ [approval.id]: true });
    expect(text).toMatch(/another course[^]*\n- mail ran$/);
  });
});

it.each(['middleware', 'authorize'])('keeps a retryable refusal by %s', async (hook) => {
  const seen = [];
  let isBusy = true;
  async function refuse(call, _context, next = () => true) {
    if (call.name === 'mail' && isBusy)
      throw new Refusal('limit_exceeded', 'Busy.', { retryable: true });
    return next();
  }
  async function note(_args, { step }) {
    seen.push((await step('a', { name: 'mail' })).text);
    await step('b', { name: 'refund' });
  }
  const { dispatch, ran } = shop({ does: { note }, [hook]: refuse });
  const [{ approval }] = await dispatch(callsTo('note'), key);
  isBusy = false;
  await dispatch(callsTo('note'), { ...key, decisions: { [approval.id]: true } });
  expect([seen, ran]).toEqual([
    ['Busy.', 'Busy.'],
    ['note', 'note', 'refund'],
  ]);
});

it('stops a resume at a result that `authorize` now withholds', async () => {
  let mayMail = true;
  const authorize = ({ name }) => name !== 'mail' || mayMail;
  const { attempt, steps } = planned(() => ['mail', 'refund'], { authorize });
  const [{ approval }] = await attempt();
  mayMail = false;
  const [{ text }] = await attempt({ [approval.id]: true });
  expect([text, steps()]).toEqual([expect.stringMatching(/may not make[^]*- mail ran$/), ['mail']]);
});

it('cannot be a call to its own tool', async () => {
  const [{ text }] = await planned(() => ['note']).attempt();
  expect(text).toContain('cannot call itself');
});
