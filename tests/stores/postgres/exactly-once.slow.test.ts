// Holds writes at each of their statements, before and after Postgres runs it, and then strikes.
// TOOLBIND_ROUNDS=3 makes over 1,000 faults.
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostgresJournal } from 'toolbind/postgres';
import { Database, transactionsOf } from '../../../samples/transactions/pg';
import { startProxy } from '../../support/postgres-proxy';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { crash, describeWithRedis, useRedis } from '../../support/redis-server';
import { useProcesses } from '../processes';

const ROUNDS = Number(process.env.TOOLBIND_ROUNDS ?? 1);
/** A frozen process's rows are freed five seconds after this. */
const TIMEOUT_MS = 6_000;

/** Each strikes, and gives what ends it once other processes have dealt with the writes. */
const BLOWS = {
  killed: ({ child }) => void crash(child),
  frozen: ({ child }, proxy) => (
    child.kill('SIGSTOP'),
    () => (proxy.mend(), child.kill('SIGCONT'))
  ),
  dropped: (_, proxy) => proxy.drop(),
  silenced: (_, proxy) => (proxy.cut(), proxy.mend),
};

describeWithPostgres('a transactional write', () => {
  const postgres = usePostgres({ max_connections: 400 });
  const startProcess = useProcesses();
  const proxies = [];
  let writes = 0;
  let faults = 0;

  beforeAll(async () => {
    const db = new Database({ connectionString: postgres.url });
    await db.query(
      'CREATE TABLE payments (id text); CREATE TABLE totals (id text PRIMARY KEY, n int)',
    );
    await new PostgresJournal(db.pool).createTables();
    await transactionsOf(db).createTables();
    await db.pool.end();
  });
  afterEach(() => Promise.all(proxies.splice(0).map((proxy) => proxy.close())));
  afterAll(() => process.stdout.write(`${faults} writes were struck at a statement.\n`));

  const start = (settings) =>
    startProcess(join(__dirname, 'payer.cjs'), {
      url: postgres.url,
      timeoutMs: TIMEOUT_MS,
      ...settings,
    });

  /** The first answer that is not retryable, and all before it. */
  async function untilFinal(survivor, method, id) {
    for (const answers = []; answers.length < 100; await sleep(200)) {
      answers.push(await survivor.ask(method, id));
      if (!answers.at(-1).retryable) return answers;
    }
    throw new Error(`The write ${id} never ended.`);
  }

  /** A process behind a proxy, and the statements of one write in it. A worker is sent its writes by `caller`. */
  async function newVictim(settings, caller) {
    const proxy = await startProxy(postgres.url);
    proxies.push(proxy);
    const victim = await start({ ...settings, url: proxy.url });
    const sender = caller ?? victim;
    // A process's first write also checks the tables.
    await untilFinal(sender, 'pay', `w${writes++}`);
    for (;;) {
      const id = `w${writes++}`;
      await victim.ask('trap', { id });
      const { status } = await sender.ask('pay', id);
      // A serialization failure adds statements.
      const statements = await victim.ask('statements', id);
      if (status === 'ok') return { proxy, victim, sender, statements: [...new Set(statements)] };
    }
  }

  /** Two writes for each side of each statement: one is then sent again, and one is settled. */
  async function strike(blow, { proxy, victim, sender, statements }, findSurvivor) {
    const all = statements.flatMap((statement, position) =>
      ['before', 'after'].flatMap((side) =>
        ['pay', 'settle'].map((then) => ({
          id: `w${writes++}`,
          blow,
          statement,
          position,
          side,
          then,
        })),
      ),
    );
    // One at a time, since writes that start together share their statements to the journal.
    for (const write of all) {
      await victim.ask('trap', write);
      write.first = sender.ask('pay', write.id);
      write.isHeld = await Promise.race([once(proxy, write.id), write.first.then(() => false)]);
    }
    const recover = BLOWS[blow](victim, proxy);
    const survivor = await findSurvivor();
    for (const write of all) write.later = untilFinal(survivor, write.then, write.id);
    for (const write of all) write.later = await write.later;
    recover?.();
    for (const write of all) write.first = await write.first;
    expect((await victim.ask('drain'))?.unfinished ?? 0).toBe(0);
    await crash(victim.child);
    return all;
  }

  /** Compares what was said of each write with the database. */
  async function audit(all, survivor) {
    const { rows } = await postgres.pool.query(
      'SELECT id, count(*)::int AS paid, max(n) AS total FROM payments FULL JOIN totals USING (id) GROUP BY id',
    );
    const wrong = [];
    for (const write of all) {
      const { id, first, later, then, position } = write;
      const { paid = 0, total = 0 } = rows.find((row) => row.id === id) ?? {};
      const { calls } = await survivor.ask('list', { conversationId: id });
      const isTrue = ({ ran, retryable }) => (ran === false && retryable) || ran === (paid === 1);
      // An attempt that cannot even read the call's record says so, and claims nothing about it.
      const isUnread = position === 0 && first?.retryable && first.ran === 'unknown';
      const isRight =
        paid <= 1 &&
        total === paid &&
        (then === 'settle' || paid === 1) &&
        [...(first && !isUnread ? [first] : []), ...later].every(isTrue) &&
        calls.map(({ status }) => status).join() === (paid ? 'done' : 'not_run');
      if (!isRight) wrong.push(JSON.stringify({ ...write, paid, total, calls }));
    }
    expect(wrong).toEqual([]);

    const held = all.filter(({ isHeld }) => isHeld);
    faults += held.length;
    const places = (some) => new Set(some.map(({ position, side }) => `${side} ${position}`));
    expect(places(held)).toEqual(places(all));
    expect(held.map(({ statement }) => statement)).toEqual(
      expect.arrayContaining(['BEGIN', 'COMMIT']),
    );
    expect(new Set(held.map(({ later }) => later.at(-1).ran))).toEqual(new Set([true, false]));
  }

  async function underAllBlows(settings) {
    const survivor = await start(settings);
    const all = [];
    for (let round = 0; round < ROUNDS; round++) {
      const blows = Object.keys(BLOWS);
      const victims = await Promise.all(blows.map(() => newVictim(settings)));
      const struck = blows.map((blow, n) => strike(blow, victims[n], () => survivor));
      all.push(...(await Promise.all(struck)).flat());
    }
    await audit(all, survivor);
  }

  it.each(['read committed', 'serializable'])(
    'is made once or not at all under %s, and the model is told which',
    (isolation) => underAllBlows({ isolation }),
  );

  describeWithRedis('with Redis', () => {
    const redis = useRedis();
    const settings = () => ({ isolation: 'read committed', redisUrl: redis.url });

    it('is so with the journal there', () => underAllBlows(settings()));

    it('is so on a worker that is killed', async () => {
      const caller = await start({ ...settings(), role: 'caller', timeoutMs: 60_000 });
      const worker = { ...settings(), role: 'worker', timeoutMs: 60_000 };
      const nextWorker = () => start(worker).then(() => caller);
      await audit(await strike('killed', await newVictim(worker, caller), nextWorker), caller);
    });
  });
});
