import { Client, Pool } from 'pg';
import { MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { PostgresJournal, PostgresLocks } from 'toolbind/postgres';
import { Database, transactionsOf } from '../../../samples/transactions/pg';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import {
  isGranted,
  locksContract,
  NEVER,
  storedLocksContract,
} from '../../dispatch/locks/contract';
import { startProxy } from '../../support/postgres-proxy';
import {
  describeWithPgBouncer,
  describeWithPostgres,
  usePgBouncer,
  usePostgres,
} from '../../support/postgres-server';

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

  // A loss is noticed at the next renewal, after a tenth of a lease.
  locksContract(() => ({ connect: () => connect({ leaseMs: 4_000 }), lose }));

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
    expect([await isGranted(connect(), 'a', 3_200), lock.lost.aborted]).toEqual([false, false]);
    await lock.release();
  });

  it('keep a key when every connection goes silent', async () => {
    const proxy = await startProxy(postgres.url);
    const pool = new Pool({ connectionString: proxy.url }).on('error', () => {});
    await Promise.all(Array.from({ length: 10 }, () => pool.query('SELECT 1')));
    const lock = await on(pool, { leaseMs: 6_000 }).acquire('a', NEVER);
    proxy.silence();
    const state = [await isGranted(connect(), 'a', 6_500), lock.lost.aborted];
    await lock.release();
    await proxy.close();
    await pool.end();
    expect([...state, await isGranted(connect(), 'a', 2_000)]).toEqual([false, false, true]);
  });

  it('keep a key while the tools take up the whole pool', async () => {
    const pool = newPool(1);
    const lock = await on(pool, { leaseMs: 3_000 }).acquire('a', NEVER);
    const taken = await pool.connect();
    expect([await isGranted(connect(), 'a', 3_200), lock.lost.aborted]).toEqual([false, false]);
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

  it('let the first write run at once on a Postgres that has just started', async () => {
    await postgres.crash().then(postgres.start);
    // Less than a lease, which is how long Redis has to wait.
    const { dispatch } = shop({ journal: new MemoryJournal(), locks: connect(), timeoutMs: 5_000 });
    expect(outcomes(await dispatch(callsTo('note'), { conversationId: 'c' }))).toEqual(['ok']);
  });

  describeWithPgBouncer('through PgBouncer in transaction mode', () => {
    const bouncer = usePgBouncer(postgres);

    it('serve eight users at once, and leave no lock or setting in any session', async () => {
      const db = new Database({ connectionString: bouncer.url });
      pools.push(db.pool);
      const [journal, transactions] = [new PostgresJournal(db.pool), transactionsOf(db)];
      await Promise.all([journal.createTables(), transactions.createTables()]);
      const info = new ToolInfo('note', 'Takes a note, in a transaction.', { type: 'object' });
      const options = { lock: ['notes'], transactional: true };
      const registry = ToolRegistry.of().register(info, () => 'noted', options);
      // A table of its own: a waiter of an earlier test may have been granted a key as its pool ended.
      const locks = () => on(db.pool, { table: 'pooled_locks' });
      const shops = [0, 1].map(() => shop({ registry, journal, transactions, locks: locks() }));
      const send = (_, n) =>
        shops[n % 2].dispatch(callsTo('note'), {
          conversationId: `${n % 8}`,
          idempotencyKey: `p${n}`,
        });
      const results = await Promise.all(Array.from({ length: 40 }, send));
      expect(outcomes(results.flat())).toEqual(Array(40).fill('ok'));

      await Promise.all(shops.map(({ dispatcher }) => dispatcher.drain()));
      const leftovers = `SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'
        UNION ALL SELECT holder::text FROM pooled_locks`;
      const sessions = await Promise.all(Array.from({ length: 16 }, () => db.query(leftovers)));
      expect(sessions.flat()).toEqual([]);
    });
  });

  describe.each([
    ['a journal', (pool) => new PostgresJournal(pool)],
    ['locks', (pool) => on(pool)],
    ['transactions', (pool) => transactionsOf(Object.assign(new Database({}), { pool }))],
  ])('createTables() of %s, with nothing missing,', (_, storeOn) => {
    it('needs no ownership, and waits for no VACUUM', async () => {
      await storeOn(newPool()).createTables();
      const vacuum = await postgres.pool.connect();
      await vacuum.query('DROP ROLE IF EXISTS app; CREATE ROLE app LOGIN');
      const { rows } = await vacuum.query(
        `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`,
      );
      // This is the lock that a VACUUM holds.
      await vacuum.query(
        `BEGIN; LOCK ${rows.map((row) => row.tablename)} IN SHARE UPDATE EXCLUSIVE MODE`,
      );
      try {
        for (const role of ['app', 'postgres']) {
          const connectionString = postgres.url.replace('postgres@', `${role}@`);
          pools.push(new Pool({ connectionString, lock_timeout: 1_000 }));
          await expect(storeOn(pools.at(-1)).createTables()).resolves.toBeUndefined();
        }
      } finally {
        await vacuum.query('ROLLBACK').finally(() => vacuum.release());
      }
    });
  });

  it('name the mistake in a wrong pool', () => {
    for (const wrong of [postgres.url, new Client(postgres.url), undefined]) {
      expect(() => new PostgresLocks(wrong)).toThrow('PostgresLocks needs a Pool');
    }
  });
});
