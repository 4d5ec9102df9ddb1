import { Client, Pool } from 'pg';
import { MemoryJournal } from 'toolbind';
import { PostgresJournal, PostgresLocks } from 'toolbind/postgres';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import {
  isGranted,
  locksContract,
  NEVER,
  storedLocksContract,
} from '../../dispatch/locks/contract';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';

describeWithPostgres('PostgresLocks', () => {
  const postgres = usePostgres();
  const pools = [];
  const newPool = (max = 2) => {
    pools.push(new Pool({ connectionString: postgres.url, max }).on('error', () => {}));
    return pools.at(-1);
  };
  const on = (pool, options) => new PostgresLocks(pool, options);
  const connect = (options) => on(newPool(), options);
  const lose = () => postgres.pool.query('DELETE FROM toolbind_locks');
  // A pool ends only once it has all its connections back.
  afterEach(() => Promise.all(pools.splice(0).map((pool) => pool.end())));

  locksContract(() => ({ connect, lose }));

  storedLocksContract({ connect, restart: () => postgres.crash().then(postgres.start) });

  it('name a key by the same digest in every release, and leave nothing behind', async () => {
    const lock = await connect().acquire('a', NEVER);
    const rows = async () =>
      (await postgres.pool.query(`SELECT FROM toolbind_locks WHERE id = sha256('toolbind:lock:a')`))
        .rowCount;
    const whileHeld = await rows();
    await lock.release();
    expect([whileHeld, await rows()]).toEqual([1, 0]);
  });

  it('serve 60 calls that hold or wait, with their journal and tools, on two connections', async () => {
    const pool = newPool(2);
    const journal = new PostgresJournal(pool);
    await journal.createTables();
    const does = { note: () => pool.query('SELECT 1').then(() => 'noted') };
    const [locks, other] = [on(pool), connect()];
    const both = [shop({ journal, locks, does }), shop({ journal, locks: other, does })];
    const send = (_, n) =>
      both[n % 2].dispatch(callsTo('note'), {
        conversationId: `${n % 15}`,
        idempotencyKey: `${n}`,
      });
    const results = await Promise.all(Array.from({ length: 60 }, send));
    expect(outcomes(results.flat())).toEqual(Array(60).fill('ok'));
  });

  it('keep a key when every connection is dropped', async () => {
    const lock = await connect({ leaseMs: 3_000 }).acquire('a', NEVER);
    await postgres.pool.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`,
    );
    expect([await isGranted(connect(), 'a', 3_500), lock.lost.aborted]).toEqual([false, false]);
    await lock.release();
  });

  it('keep a key while the tools take up the whole pool', async () => {
    const pool = newPool(1);
    const lock = await on(pool, { leaseMs: 2_000 }).acquire('a', NEVER);
    const taken = await pool.connect();
    expect([await isGranted(connect(), 'a', 3_000), lock.lost.aborted]).toEqual([false, false]);
    taken.release();
    await lock.release();
  });

  it('run no write while Postgres is down, and its retry afterwards', async () => {
    const { dispatch, ran, errors } = shop({ journal: new MemoryJournal(), locks: connect() });
    const send = () => dispatch(callsTo('note'), { conversationId: 'c', idempotencyKey: 'k' });
    await postgres.crash();
    const [refused] = await send();
    await postgres.start();
    expect([refused.text, ran]).toEqual([expect.stringContaining('did not run'), []]);
    expect(errors).toMatchObject([{ code: 'ECONNREFUSED' }]);
    expect(outcomes(await send())).toEqual(['ok']);
  });

  it('name the mistake in a wrong pool', () => {
    for (const wrong of [postgres.url, new Client(postgres.url), undefined]) {
      expect(() => new PostgresLocks(wrong)).toThrow('PostgresLocks needs a Pool');
    }
  });
});
