// Two real processes on one Postgres. The model is a loopback server that gives scripted replies,
// with new call ids each time, and refuses a history that OpenAI would refuse.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeWithPostgres, usePostgres } from '../support/postgres-server';
import { root } from '../support/user-project';
import { scriptedServer } from './providers/scripted-server';

const read = (file) => readFileSync(join(root, 'samples/chat', file), 'utf8');

const LOOPBACK_ONLY = `const real = fetch;
  globalThis.fetch = (url, options) => new URL(url).hostname === '127.0.0.1'
    ? real(url, options) : Promise.reject(new Error('Not loopback.'));`;

const transfer = (cents, id = randomUUID()) => ({
  calls: [{ id, name: 'transfer', input: { to: 'bob', cents } }],
});
const DONE = { text: 'Done.' };
const ANSWERED = { content: 'Done.' };

it('the chat sample has at most 25 lines besides imports, types, comments and blanks', () => {
  const code = read('chat.ts').replace(/^(export )?interface [^]*?^}/gm, '');
  const lines = code.split('\n').filter((line) => !/^\s*($|\/\/|\/\*\*|import )/.test(line));
  expect(lines.length).toBeLessThanOrEqual(25);
});

describeWithPostgres('the chat sample', () => {
  const [turns, children] = [[], []];
  let model, first, second, conversation;

  // Declared first, so that the processes end before their database does.
  afterAll(() => {
    for (const child of children) child.kill('SIGKILL');
    model?.close();
  });
  const postgres = usePostgres();

  async function start() {
    const env = {
      ...{ DATABASE_URL: postgres.url, PORT: '0', MODEL: 'scripted' },
      ...{ OPENAI_API_KEY: 'dummy', OPENAI_BASE_URL: model.url },
    };
    const guard = `data:text/javascript,${encodeURIComponent(LOOPBACK_ONLY)}`;
    const args = ['--import', guard, join(root, 'build/samples/chat/main.js')];
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    children.push(child);
    const [line] = await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
    return { child, url: /http:\S+/.exec(line)[0] };
  }

  beforeAll(async () => {
    await postgres.pool.query(read('schema.sql'));
    model = await scriptedServer('openaiChat', turns);
    [first, second] = await Promise.all([start(), start()]);
  });
  beforeEach(async () => {
    if (first.child.killed) first = await start();
    conversation = randomUUID();
    turns.length = model.requests.length = 0;
    await postgres.pool.query('UPDATE accounts SET cents = 50000');
  });

  async function post({ url }, message, user = 'ann') {
    const body = JSON.stringify({ conversation, id: 'm1', content: 'Pay Bob.', ...message });
    const response = await fetch(url, { method: 'POST', headers: { 'x-demo-user': user }, body });
    expect(response.status).toBe(200);
    return response.json();
  }

  const yesTo = ({ step, results }) => ({ decisions: { [step]: { [results[0].id]: true } } });
  const toldToModel = () => model.requests.at(-1).results;

  async function expectSent(cents) {
    const { rows } = await postgres.pool.query('SELECT cents FROM accounts ORDER BY id');
    expect(rows).toEqual([{ cents: 50_000 - cents }, { cents: 50_000 + cents }]);
  }

  /** Holds a lock until `count` statements wait for it and `meanwhile` has run. */
  async function holding(lock, count, send, meanwhile = () => {}) {
    const client = await postgres.pool.connect();
    await client.query(`BEGIN; ${lock}`);
    let hasEnded = false;
    const sent = send().finally(() => (hasEnded = true));
    const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    while (!hasEnded && (await postgres.pool.query(waiting)).rowCount < count) await sleep(20);
    await meanwhile();
    await client.query('ROLLBACK').finally(() => client.release());
    return sent;
  }

  async function killAt(lock, message) {
    const send = () => post(first, message).catch(({ message }) => message);
    const kill = () => first.child.kill('SIGKILL') && once(first.child, 'exit');
    expect(await holding(lock, 1, send, kill)).toBe('fetch failed');
  }

  /** Ann has been debited, and Bob is about to be credited. */
  const MID_WRITE = "SELECT FROM accounts WHERE id = 'bob' FOR UPDATE";
  const NEXT_STEP = 'LOCK steps IN EXCLUSIVE MODE';

  it('makes an approved write once when it is killed in mid-write, and chats on', async () => {
    turns.push(transfer(20_000), DONE, { text: 'You are welcome.' });
    const yes = yesTo(await post(second));
    await killAt(MID_WRITE, yes);
    await expectSent(0);

    expect(await post(second, yes)).toMatchObject(ANSWERED);
    await expectSent(20_000);
    const thanked = await post(second, { id: 'm2', content: 'Thanks.' });
    expect(thanked.content).toBe('You are welcome.');
    expect(toldToModel()).toEqual(['Sent 20000 cents to bob.']);
  });

  it('tells the model that a killed write did not run, if the user moves on', async () => {
    turns.push(transfer(500), DONE);
    await killAt(MID_WRITE);
    expect(await post(second, { id: 'm2', content: 'Hello?' })).toMatchObject(ANSWERED);
    expect(toldToModel()).toEqual([expect.stringContaining('did not run')]);
    // The first request, retried late, changes nothing.
    await post(second);
    await expectSent(0);
  });

  it('repeats no write when it is killed after the commit', async () => {
    turns.push(transfer(20_000), DONE, DONE);
    const yes = yesTo(await post(first));
    await killAt(NEXT_STEP, yes);
    await expectSent(20_000);
    expect(await post(second, yes)).toMatchObject(ANSWERED);
    expect(toldToModel()).toEqual(['Sent 20000 cents to bob.']);
    await expectSent(20_000);
  });

  it('makes one write of a request that reaches both processes, and two of two messages', async () => {
    turns.push(transfer(500), transfer(500), DONE, DONE);
    const both = await holding(NEXT_STEP, 2, () => Promise.all([post(first), post(second)]));
    expect(both).toMatchObject([ANSWERED, ANSWERED]);
    await expectSent(500);

    turns.splice(model.requests.length, Infinity, transfer(500), DONE);
    await post(second, { id: 'm2' });
    await expectSent(1_000);
  });

  it('repeats no write when the answer is regenerated', async () => {
    turns.push(transfer(500), DONE, transfer(500), { text: 'All done.' });
    await post(first);
    expect((await post(second, { regenerate: true })).content).toBe('All done.');
    expect(toldToModel()).toEqual([expect.stringMatching(/did not run again.*\nSent 500/)]);
    await expectSent(500);
  });

  it.each([
    ['leaves the write out', [{ text: 'Are you sure?' }], 500, /wants it a second time/],
    ['has the write', [transfer(500), DONE], 1_000, /^Sent 500/],
  ])('knows at the next message that a regenerated answer %s', async (_, anew, cents, told) => {
    turns.push(transfer(500), DONE, ...anew, transfer(500), DONE);
    await post(first);
    await post(second, { regenerate: true });
    expect(await post(first, { id: 'm2' })).toMatchObject(ANSWERED);
    expect(toldToModel().at(-1)).toMatch(told);
    await expectSent(cents);
  });

  it.each([
    ['m1', 1_000, /^Sent 500/],
    ['m2', 500, /did not run.*once more/],
  ])('does not take a stored second write for the first, under %s', async (id, cents, told) => {
    turns.push(transfer(500, 'call_0'), DONE, DONE);
    await post(first);
    // As if the model had asked for it again, and the process had died once that was stored.
    const ownSteps = `conversation = 'ann/${conversation}'`;
    await postgres.pool.query(`UPDATE steps SET at = now(), reply =
      (SELECT reply FROM steps WHERE ${ownSteps} AND previous IS NULL) WHERE ${ownSteps}`);
    expect(await post(second, { id })).toMatchObject(ANSWERED);
    expect(toldToModel().at(-1)).toMatch(told);
    await expectSent(cents);
  });

  it('tells the model of a reply that was cut off, and goes on', async () => {
    turns.push({ ...transfer(500), stop: 'length' }, transfer(500), DONE);
    expect(await post(first)).toMatchObject(ANSWERED);
    expect(model.requests[1].results).toEqual([expect.stringContaining('cut off')]);
    await expectSent(500);
  });

  it('stops asking a model that keeps calling tools', async () => {
    turns.push(...Array.from({ length: 11 }, () => transfer(1)));
    const body = JSON.stringify({ conversation, id: 'm1', content: 'Pay Bob.' });
    const headers = { 'x-demo-user': 'ann' };
    expect((await fetch(first.url, { method: 'POST', headers, body })).status).toBe(500);
    await expectSent(10);
  });

  it('closes a pause when the user types instead, so that a stale yes runs nothing', async () => {
    turns.push(transfer(20_000), DONE);
    const yes = yesTo(await post(first));
    expect(await post(second, { id: 'm2', content: 'Never mind.' })).toMatchObject(ANSWERED);
    expect(toldToModel()).toEqual([expect.stringContaining('did not run')]);
    await post(first, yes);
    await expectSent(0);
  });

  it('gives a yes to no later call, even if that has the same id', async () => {
    turns.push(transfer(20_000, 'call_0'), transfer(30_000, 'call_0'));
    const yes = yesTo(await post(first));
    for (const process of [first, second]) {
      const { results } = await post(process, yes);
      expect(results).toMatchObject([{ approval: { arguments: { cents: 30_000 } } }]);
    }
    await expectSent(20_000);
  });

  it("neither shows a conversation to another user, nor takes that user's yes", async () => {
    turns.push(transfer(20_000), DONE);
    await post(second, { ...yesTo(await post(first)), content: 'Hello.' }, 'bob');
    expect(model.requests[1].body.messages).toEqual([{ role: 'user', content: 'Hello.' }]);
    await expectSent(0);
  });
});
