// What a journal on Postgres costs, beside the least that any such record could.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { Pool } from 'pg';
import { Dispatcher, type DispatcherOptions, Param, Tool, ToolRegistry } from 'toolbind';
import { PostgresJournal, PostgresLocks } from 'toolbind/postgres';
import { ABOUT } from './declare';
import { elapsed, interleaved, median, printTable } from './measure';

const { startPostgres } = createRequire(__filename)('../../tests/support/postgres.cjs') as {
  startPostgres(settings: object): Promise<{ url: string; remove(): Promise<void> }>;
};

const WARM_UP = 2;
const ROUNDS = 11;

class Shop {
  @Tool(ABOUT) pay(@Param('cents') cents: number) {
    return `Paid ${cents}.`;
  }
  @Tool({ description: ABOUT, lock: ['till'] }) close(@Param('cents') cents: number) {
    return `Closed with ${cents}.`;
  }
  @Tool({ description: ABOUT, approval: true }) refund(@Param('cents') cents: number) {
    return `Refunded ${cents}.`;
  }
}

async function shopOn(pool: Pool, table: string, options?: DispatcherOptions) {
  const journal = new PostgresJournal(pool, { table });
  await journal.createTables();
  const registry = ToolRegistry.of(Shop);
  const dispatcher = new Dispatcher({ registry, journal, principal: () => 'ann', ...options });
  const send = async (name: string, status = 'ok') => {
    const [conversationId, idempotencyKey] = [randomUUID(), randomUUID()];
    const calls = [{ id: 'call_1', name, arguments: '{"cents":500}' }];
    const [result] = await dispatcher.dispatch(calls, { conversationId, idempotencyKey });
    assert.equal(result?.status, status);
  };
  return { dispatcher, send };
}

export async function stores(): Promise<void> {
  const server = await startPostgres({ fsync: 'on' });
  const pool = new Pool({ connectionString: server.url });
  try {
    await roundTrips(pool);
    await throughput(pool);
    await pages(pool);
  } finally {
    await pool.end();
    await server.remove();
  }
}

async function roundTrips(pool: Pool): Promise<void> {
  const plain = await shopOn(pool, 'trips');
  const locked = await shopOn(pool, 'trips', { locks: new PostgresLocks(pool) });
  const count = async (work: () => Promise<void>) => {
    let trips = 0;
    const onAcquire = () => trips++;
    pool.on('acquire', onAcquire);
    await work();
    pool.off('acquire', onAcquire);
    return `${trips}`;
  };
  printTable('A keyed write on Postgres', [
    ['With', 'Round trips'],
    ['A journal', await count(() => plain.send('pay'))],
    ["And its conversation's lock", await count(() => locked.send('pay'))],
    ['And a lock of its tool', await count(() => locked.send('close'))],
  ]);
}

async function throughput(pool: Pool): Promise<void> {
  await pool.query('CREATE TABLE bare (key text PRIMARY KEY, status text, result text)');
  const bare = async () => {
    const key = randomUUID();
    await pool.query(`INSERT INTO bare VALUES ($1, 'running') ON CONFLICT DO NOTHING RETURNING 1`, [
      key,
    ]);
    await pool.query(`UPDATE bare SET status = 'done', result = $2 WHERE key = $1`, [
      key,
      'Paid 500.',
    ]);
  };
  const { send } = await shopOn(pool, 'writes');
  const rowFor = async (callers: number, writes: number) => {
    const perSecond = async (write: () => Promise<void>) => {
      let left = writes;
      const caller = async () => {
        while (left-- > 0) await write();
      };
      const ms = await elapsed(() => Promise.all(Array.from({ length: callers }, caller)));
      return (writes * 1000) / ms;
    };
    const rounds: [floor: number, ours: number][] = [];
    for (let round = 0; round < WARM_UP + ROUNDS; round++)
      rounds.push([await perSecond(bare), await perSecond(() => send('pay'))]);
    const counted = rounds.slice(WARM_UP);
    const ratios = counted.map(([floor, ours]) => ours / floor);
    const rate = (side: 0 | 1) => median(counted.map((round) => round[side])).toFixed(0);
    const range = [Math.min, Math.max].map((pick) => pick(...ratios).toFixed(2)).join(' to ');
    return [`${callers}`, rate(0), rate(1), `${median(ratios).toFixed(2)} (${range})`];
  };
  printTable('Keyed writes per second', [
    ['Callers', 'A bare claim and update', 'toolbind', 'Ratio (range of the rounds)'],
    await rowFor(32, 2_000),
    await rowFor(1, 200),
  ]);
}

/** A journal of `rows` calls, copied from two real ones. The `pending` ones are spread evenly. */
async function filled(pool: Pool, rows: number, pending: number) {
  const table = `of_${rows}`;
  const { dispatcher, send } = await shopOn(pool, table);
  await send('pay');
  await send('refund', 'pending');
  await pool.query(`
    INSERT INTO ${table}_calls (ref, status, tool, principal, conversation_id, due_at, keep_until, record)
    SELECT lpad(to_hex(n), 32, '0'), status, tool, 'user ' || n / 100, 'chat ' || n / 10, due_at, keep_until, record
    FROM generate_series(1, ${rows}) AS n JOIN ${table}_calls
    ON status = CASE n % ${rows / pending} WHEN 0 THEN 'pending' ELSE 'done' END ORDER BY n;
    ANALYZE ${table}_calls`);
  return () =>
    elapsed(async () => {
      assert.equal((await dispatcher.calls.list({ status: 'pending' })).calls.length, 100);
    });
}

async function pages(pool: Pool): Promise<void> {
  const sizes = [await filled(pool, 1_000, 200), await filled(pool, 1_000_000, 1_000)];
  const [few = NaN, many = NaN] = await interleaved(101, sizes);
  printTable('A page of 100 pending calls', [
    ['Out of', 'Time'],
    ['1,000 rows', `${few.toFixed(1)} ms`],
    ['1,000,000 rows', `${many.toFixed(1)} ms (${(many / few).toFixed(2)}x)`],
  ]);
}
