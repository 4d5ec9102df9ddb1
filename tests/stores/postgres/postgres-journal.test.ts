import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Pool } from 'pg';
import { PostgresJournal } from 'toolbind/postgres';
import { journalContract } from '../../dispatch/journal/contract';
import { callsTo, outcomes, shop } from '../../dispatch/journal/shop';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';

describeWithPostgres('PostgresJournal', () => {
  const postgres = usePostgres();
  const sql = async (text) => (await postgres.pool.query(text)).rows;
  const open = (options) => new PostgresJournal(postgres.pool, options);
  const forget = () => sql('UPDATE toolbind_journal SET expires_at = now()').then(() => {});
  const count = async (table) => (await sql(`SELECT count(*)::int FROM ${table}`))[0].count;
  beforeAll(() => open().createTables());
  beforeEach(() => sql('DELETE FROM toolbind_journal'));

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

  it('keeps a batch for a week, or as told, from its last change', async () => {
    const hours = 'round(extract(epoch FROM expires_at - now()) / 3600)::int AS hours';
    const expiry = async () => (await sql(`SELECT ${hours} FROM toolbind_journal`))[0].hours;
    await open().create('k', 'a', '1');
    expect(await expiry()).toBe(7 * 24);
    for (const method of ['claim', 'write']) {
      await sql(`UPDATE toolbind_journal SET expires_at = now() + interval '10 minutes'`);
      await open({ retentionMs: 7_200_000 })[method]('k', 'b', '1');
      expect(await expiry()).toBe(2);
    }
  });

  it('deletes expired batches as new ones come, and no live one', async () => {
    const journal = open();
    for (let n = 0; n < 30; n++) await journal.create(`old ${n}`, 'a', '1');
    await forget();
    await journal.create('new 1', 'a', '1');
    await journal.create('new 2', 'a', '1');
    expect([await count('toolbind_journal'), await count('toolbind_journal_fields')]).toEqual([
      2, 2,
    ]);
  });

  it('starts afresh under an expired key that the sweep has not reached', async () => {
    const journal = open();
    for (let n = 0; n < 30; n++) await journal.create(`old ${n}`, 'a', '1');
    await forget();
    await journal.create('old 29', 'b', '2');
    expect(await journal.read('old 29')).toEqual({ b: '2' });
  });

  it('names the fix for missing tables, which many processes may create at once', async () => {
    await sql('CREATE SCHEMA shop');
    const journal = open({ table: 'shop.order' });
    await expect(journal.read('k')).rejects.toThrow('createTables()');
    await Promise.all(Array.from({ length: 8 }, () => journal.createTables()));
    await journal.create('k', 'a', '1');
    expect([await count('shop.order_fields'), await count('toolbind_journal')]).toEqual([1, 0]);
  });

  it('reads the tables of format 1', async () => {
    await sql(readFileSync(join(__dirname, 'tables-format-1.sql'), 'utf8'));
    const journal = open({ table: 'format_1' });
    await journal.createTables();
    expect(await journal.claim('[null,"turn-1"]', 'claim:0', 'second')).toBe('first é');
  });

  it('has the tables that the manual shows', () => {
    const manual = readFileSync(join(__dirname, '../../../docs/processes.md'), 'utf8');
    expect(manual).toContain(open().tablesSql);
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

  it('names the mistake in a wrong pool, retention or table', () => {
    expect(() => new PostgresJournal(new Client(postgres.url))).toThrow('needs a Pool');
    expect(() => open({ retentionMs: 0 })).toThrow('retentionMs');
    for (const table of ['', 'a"b', 'a.b.c', 'Journal', 'x'.repeat(51)]) {
      expect(() => open({ table })).toThrow('table must be');
    }
  });
});
