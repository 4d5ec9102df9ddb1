import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Pool } from 'pg';
import { PostgresJournal } from 'toolbind/postgres';
import { journalContract, resumeFixture, retentionContract } from '../../dispatch/journal/contract';
import { olderFormats } from '../../dispatch/journal/older-formats';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { until } from '../../support/waiting';

describeWithPostgres('PostgresJournal', () => {
  const postgres = usePostgres();
  const sql = async (text) => (await postgres.pool.query(text)).rows;
  const open = (options) => new PostgresJournal(postgres.pool, options);
  const forget = () => sql('DELETE FROM toolbind_journal_calls').then(() => {});
  const count = async (table) => (await sql(`SELECT count(*)::int FROM ${table}`))[0].count;
  const sqlFile = (name) => sql(readFileSync(join(__dirname, name), 'utf8'));
  beforeAll(() => open().createTables());
  beforeEach(forget);

  describe.each([
    ['a usual pool', {}],
    ['one connection', { max: 1 }],
    ['serializable sessions', { options: '-c default_transaction_isolation=serializable' }],
  ])('on %s', (_, options) => {
    let pool;
    beforeAll(() => void (pool = new Pool({ connectionString: postgres.url, ...options })));
    afterAll(() => pool.end());
    journalContract(() => ({ journal: new PostgresJournal(pool), forget }));
  });

  retentionContract(open);

  it('deletes expired batches as new ones come', async () => {
    const { dispatch } = shop({ journal: open({ retentionMs: 1 }) });
    for (let n = 0; n < 450; n++) await dispatch(callsTo('note'), { idempotencyKey: `${n}` });
    // No call waits for a sweep.
    await until(async () => (await count('toolbind_journal_calls')) < 300);
    expect(await count('toolbind_journal_calls')).toBeGreaterThan(0);
  });

  describe('with a batch that has outlived its retention', () => {
    const entry = (ref) => ({ ref, revision: 1, body: '{}', keep: 'retention' });
    const isBlocked = () => count('pg_locks WHERE NOT granted');
    /** A session whose transaction stays open until the test commits it. */
    let session;
    beforeEach(async () => {
      await open().add([entry('old'), entry('old.1')]);
      await sql(`UPDATE toolbind_journal_calls SET keep_until = now() - interval '1 second'`);
      session = new Pool({ connectionString: postgres.url, max: 1, idleTimeoutMillis: 0 });
      await session.query('BEGIN');
    });
    afterEach(() => session.end());

    it.each([
      ['read', (journal) => journal.read('old')],
      ['sweep', (journal) => journal.list({ isDue: true, limit: 1 })],
    ])('a %s keeps it whole if an entry is changed at that moment', async (_, drop) => {
      await new PostgresJournal(session).replace({ ...entry('old.1'), revision: 2 });
      const dropping = drop(open());
      await until(isBlocked);
      await session.query('COMMIT');
      await dropping;
      expect(await count('toolbind_journal_calls')).toBe(2);
    });

    it("a list drops it even if another's sweep is under way, and then fails", async () => {
      await new PostgresJournal(session).list({ isDue: true, limit: 1 });
      let hasListed = false;
      const listing = open()
        .list({ isDue: true, limit: 1 })
        .then(() => (hasListed = true));
      await until(async () => hasListed || (await isBlocked()));
      await session.query('ROLLBACK');
      await listing;
      expect(await count('toolbind_journal_calls')).toBe(0);
    });
  });

  it('has one row for each call, which SQL can read', async () => {
    const options = { conversationId: 'chat', idempotencyKey: 'k' };
    await shop({ journal: open() }).dispatch(callsTo('note', 'refund'), options);
    const columns = 'status, tool, principal, conversation_id AS chat';
    expect(await sql(`SELECT ${columns} FROM toolbind_journal_calls ORDER BY sequence`)).toEqual([
      { status: 'done', tool: 'note', principal: 'ann', chat: 'chat' },
      { status: 'pending', tool: 'refund', principal: 'ann', chat: 'chat' },
    ]);
  });

  it('names the fix for missing tables, which many processes may create at once', async () => {
    await sql('CREATE SCHEMA shop');
    const journal = open({ table: 'shop.order' });
    await expect(journal.read('k')).rejects.toThrow('createTables()');
    await Promise.all(Array.from({ length: 8 }, () => journal.createTables()));
    await shop({ journal }).dispatch(callsTo('note'), { idempotencyKey: 'k' });
    expect([await count('shop.order_calls'), await count('toolbind_journal_calls')]).toEqual([
      1, 0,
    ]);
  });

  it('resumes a batch in the tables of format 2', async () => {
    await sqlFile('tables-format-2.sql');
    expect(await resumeFixture(open({ table: 'format_2' }))).toEqual(['refund']);
  });

  describe('beside the tables of format 1', () => {
    const table = 'format_1';
    beforeEach(async () => {
      await sql('DROP TABLE IF EXISTS format_1, format_1_fields, format_1_calls');
      await sqlFile('tables-format-1.sql');
      await open({ table }).createTables();
    });

    it('reads their fields', async () => {
      expect(await open({ table }).readOlder('[null,"turn-1"]')).toEqual({ 'claim:0': 'first é' });
    });

    it('goes on when they are dropped under it', async () => {
      const { dispatch, errors } = shop({ journal: open({ table }) });
      await dispatch(callsTo('note'), { idempotencyKey: 'before' });
      await sql('DROP TABLE format_1, format_1_fields');
      const results = await dispatch(callsTo('note'), { idempotencyKey: 'after' });
      expect([outcomes(results), errors]).toEqual([['ok'], []]);
    });

    olderFormats({
      open: () => open({ table }),
      async put(key, fields) {
        const id = createHash('sha256').update(key).digest();
        await postgres.pool.query(`INSERT INTO format_1 VALUES ($1, '2999-01-01')`, [id]);
        for (const entry of Object.entries(fields)) {
          const values = [id, ...entry.map((text) => Buffer.from(text))];
          await postgres.pool.query('INSERT INTO format_1_fields VALUES ($1, $2, $3)', values);
        }
      },
      olderJournals: {
        0.2: ({ load }) =>
          new (load('src/integrations/postgres').PostgresJournal)(postgres.pool, { table }),
      },
    });
  });

  it('gives a migration the same tables as format 2 has', () => {
    const stored = readFileSync(join(__dirname, 'tables-format-2.sql'), 'utf8');
    expect(stored).toContain(new PostgresJournal(postgres.pool, { table: 'format_2' }).tablesSql);
  });

  it('runs no write while Postgres is down, and remembers its batches after a crash', async () => {
    const { dispatch, ran } = shop({ journal: open() });
    const send = (decisions) =>
      dispatch(callsTo('note', 'refund'), { idempotencyKey: 'k', decisions });
    await send();
    await postgres.crash();
    const refused = await send({ refund: true });
    await postgres.start();
    expect([outcomes(refused), ran]).toEqual([['internal_error', 'internal_error'], ['note']]);
    expect(outcomes(await send({ refund: true }))).toEqual(['ok', 'ok']);
    expect(ran).toEqual(['note', 'refund']);
  });

  it('names the mistake in a wrong pool or table', () => {
    expect(() => new PostgresJournal(new Client(postgres.url))).toThrow('needs a Pool');
    for (const table of ['', 'a"b', 'a.b.c', 'Journal', 'x'.repeat(51)]) {
      expect(() => open({ table })).toThrow('table must be');
    }
  });
});
