import { Client, Pool } from 'pg';
import { PostgresJournal, PostgresLocks } from 'toolbind/postgres';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import {
  isGranted,
  locksContract,
  NEVER,
  storedLocksContract,
  whenAborted,
} from '../../dispatch/locks/contract';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';

describeWithPostgres('PostgresLocks', () => {
  const postgres = usePostgres();
  const pools = [];
  const newPool = (max = 2) => {
    pools.push(new Pool({ connectionString: postgres.url, max }).on('error', () => {}));
    return pools.at(-1);
  };
  const on = (pool, options) => new PostgresLocks(pool, { restartGraceMs: 0, ...options });
  const connect = (options) => on(newPool(), options);
  const ADVISORY = `FROM pg_locks WHERE locktype = 'advisory'`;
  const lose = () => postgres.pool.query(`SELECT pg_terminate_backend(pid) ${ADVISORY}`);
  // A pool ends only once it has all its connections back.
  afterEach(() => Promise.all(pools.splice(0).map((pool) => pool.end())));

  locksContract(() => ({ connect, lose }));

  storedLocksContract({ connect, restart: () => postgres.crash().then(postgres.start) });

  it('name a key by the same 64 bits in every release', async () => {
    const lock = await connect().acquire('a', NEVER);
    const id = `('x' || left(encode(sha256('toolbind:lock:a'), 'hex'), 16))::bit(64)::bigint`;
    const { rows } = await postgres.pool.query(`SELECT pg_try_advisory_xact_lock(${id}) AS free`);
    await lock.release();
    expect(rows).toEqual([{ free: false }]);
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

  it("refuse to take a pool's last connection, and name the fix", async () => {
    expect(() => on(newPool(1))).toThrow("Raise the pool's max from 1 to at least 2");
    const pool = newPool(2);
    const lock = await on(pool).acquire('a', NEVER);
    await expect(on(pool).acquire('b', NEVER)).rejects.toThrow('from 2 to at least 3');
    await lock.release();
    expect(await isGranted(on(pool), 'b', 5_000)).toBe(true);
  });

  it('give their connection back as it was', async () => {
    const pool = newPool();
    await (await on(pool).acquire('a', NEVER)).release();
    expect([pool.totalCount, pool.idleCount]).toEqual([1, 1]);
    const { rows } = await pool.query(
      `SELECT current_setting('idle_session_timeout') AS timeout, count(*)::int AS held ${ADVISORY}`,
    );
    expect(rows).toEqual([{ timeout: '0', held: 0 }]);
  });

  it('refuse a session that another process uses for locks, as a pooler would hand out', async () => {
    const pool = newPool();
    await pool.query(`SET toolbind.lock_session = 'of another process'`);
    await expect(on(pool).acquire('a', NEVER)).rejects.toThrow('session mode');
  });

  it('report a loss when their session is reset under them', async () => {
    const pool = newPool();
    let connection;
    pool.once('acquire', (client) => (connection = client));
    const lock = await on(pool).acquire('a', NEVER);
    await connection.query('DISCARD ALL');
    await whenAborted(lock.lost);
    expect(await lock.release()).toBeUndefined();
  });

  it('run no write while Postgres is down, and its retry afterwards', async () => {
    const { dispatch, ran, errors } = shop({ locks: connect() });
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
