import { callOf } from './scripts';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import fc from 'fast-check';
import { MemoryJournal } from 'toolbind';
import { PostgresJournal } from 'toolbind/postgres';
import { RedisJournal } from 'toolbind/redis';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { crash, describeWithRedis, useRedis } from '../../support/redis-server';
import { accounts, approves, drive, jitter } from './accounts.cjs';

const call = fc
  .tuple(fc.constantFrom('count', 'count', 'add', 'pay'), fc.nat(9))
  .map(([name, n]) => `tools.${name}({ n: (x + ${n}) % 97 })`);
const calls = fc.array(call, { minLength: 2, maxLength: 3 });
const simple = fc.oneof(
  call.map((one) => `x = await ${one};`),
  call.map((one) => `void ${one};`),
  calls.map((all) => `x = (await Promise.all([${all}])).reduce((a, b) => a + b);`),
  calls.map((all) => `x = await Promise.race([${all}]);`),
  calls.map(
    (all) =>
      `await Promise.all([${all.map((one) => `${one}.then((n) => tools.add({ n: x += n }))`)}]);`,
  ),
);
const guarded = simple.map(
  (body) => `try { ${body} } catch (error) { x += error.message.length; }`,
);
const statement = fc.oneof(
  simple,
  { arbitrary: guarded, weight: 3 },
  guarded.map((body) => `for (let i = 0; i < 2; i++) { ${body} }`),
  guarded.map((body) => `if (x % 2) { ${body} }`),
);
const script = fc
  .array(statement, { minLength: 2, maxLength: 4 })
  .map((lines) => ['let x = 1;', ...lines, 'return x;'].join('\n'));

function memoryLists() {
  const list = [];
  return { rpush: async (_key, item) => list.push(item), lrange: async () => [...list] };
}

/** The history and the answer of one run in which nothing pauses. */
async function uninterrupted(code) {
  const lists = memoryLists();
  const view = accounts(lists, { approve: ({ approval }) => approves(approval.arguments) });
  const [{ text }] = await view.dispatch([callOf(code)], { state: { during() {} } });
  return { history: await lists.lrange(), text };
}

function expectSound(history) {
  const writes = history.filter((_, at) => at % 2 === 0).map((entry) => entry.split(' '));
  expect(history.filter((entry, at) => (entry === 'end') !== (at % 2 === 1))).toEqual([]);
  expect(new Set(writes.map(([, , id]) => id)).size).toBe(writes.length);
  expect(writes.filter(([name, n]) => name === 'pay' && !approves({ n }))).toEqual([]);
}

/** `newJournal` gives an empty journal for each script. */
async function expectResumesToAgree(numRuns, newJournal) {
  let payments = 0;
  async function agrees(code, seed, copies) {
    const lists = memoryLists();
    const view = accounts(lists, { journal: await newJournal() });
    const results = await drive(view, code, { account: 'a', during: jitter(seed) }, copies);
    const history = await lists.lrange();
    const expected = await uninterrupted(code);
    expectSound(history);
    for (const { text } of results) expect({ history, text }).toEqual(expected);
    payments += history.filter((entry) => entry.startsWith('pay')).length;
  }
  const property = fc.asyncProperty(script, fc.nat(100), fc.constantFrom(1, 3), agrees);
  await fc.assert(property, { seed: 9, numRuns, endOnFailure: true });
  expect(payments).toBeGreaterThan(numRuns / 3);
}

it('repeated and concurrent resumes end as one uninterrupted run does', () =>
  expectResumesToAgree(Number(process.env.TOOLBIND_SCRIPT_RUNS ?? 25), () => new MemoryJournal()));

describeWithPostgres('with a journal in Postgres', () => {
  const postgres = usePostgres();

  it('they do so too', async () => {
    const journal = new PostgresJournal(postgres.pool);
    await journal.createTables();
    const emptied = () =>
      postgres.pool.query('DELETE FROM toolbind_journal_calls').then(() => journal);
    await expectResumesToAgree(6, emptied);
  });
});

describeWithRedis('after a process is killed in the middle of its scripts', () => {
  const server = useRedis();

  it('each ends as if it had not been, or stops at the write that was running', async () => {
    const { client, url } = server;
    const jobs = fc
      .sample(script, { seed: 4, numRuns: 6 })
      .map((code, at) => ({ code, account: `account-${at}`, hangsAt: 1 + (at % 3) }));
    const child = fork(join(__dirname, 'doomed.cjs'), [url]);
    child.send(jobs);
    const [hungIn] = await once(child, 'message').finally(() => crash(child));
    expect(hungIn).toEqual(expect.arrayContaining(['read', 'write']));

    async function recover({ code, account }, at) {
      const view = accounts(client, { journal: new RedisJournal(client) });
      const [{ text }, twin] = await drive(view, code, { account, during: jitter(at) }, 2);
      const history = await client.lrange(account, 0, -1);
      const expected = await uninterrupted(code);
      expectSound(history);
      expect(twin.text).toBe(text);
      if (hungIn[at] !== 'write') return expect({ history, text }).toEqual(expected);

      expect([history, history.length % 2]).toEqual([expected.history.slice(0, history.length), 1]);
      expect(text.match(/^- /gm)).toHaveLength((history.length + 1) / 2);
      expect(text).toMatch(/may or may not have taken effect$/);
    }
    await Promise.all(jobs.map(recover));
  });
});
