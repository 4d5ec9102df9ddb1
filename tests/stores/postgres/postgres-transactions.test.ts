import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Dispatcher, MemoryJournal, ToolError, ToolInfo, ToolRegistry } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { PostgresJournal, PostgresTransactions } from 'toolbind/postgres';
import { RedisJournal } from 'toolbind/redis';
import { Database } from '../../../samples/transactions/pg';
import { gate, through } from '../../dispatch/journal/shop';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { describeWithRedis, useRedis } from '../../support/redis-server';
import { until, useManualTimeout } from '../../support/waiting';

const PAY = [{ id: 'pay', name: 'pay', arguments: {} }];
const KEY = { idempotencyKey: 'k' };
const PAID = { status: 'ok', text: 'Paid.', ran: true };
const OPEN = { status: 'error', ran: false, retryable: true };
const NEVER = new Promise(() => {});

describeWithPostgres('PostgresTransactions', () => {
  const postgres = usePostgres();
  const sql = async (text, values) => (await postgres.pool.query(text, values)).rows;
  const count = async (table = 'payments') => (await sql(`SELECT FROM ${table}`)).length;
  const closers = [];
  const { timeoutMs, runOut } = useManualTimeout();

  /** One process's database. `around` stands between toolbind and each of its transactions. */
  function connect({ around = (open, work) => open(work), pool, ...options } = {}) {
    const db = new Database({ connectionString: postgres.url, ...pool });
    closers.push(() => db.pool.end());
    const open = (work) => db.transaction(() => work((text, values) => db.query(text, values)));
    return { db, transactions: new PostgresTransactions((work) => around(open, work), options) };
  }

  /** A process whose tool `pay` inserts a row, and then does `then`. */
  function bank({ then = () => 'Paid.', tool, database, ...options } = {}) {
    const { db, transactions } = connect(database);
    const [errors, registry] = [[], ToolRegistry.of()];
    const add = (name, body, own) =>
      registry.register(
        new ToolInfo(name, 'Pays an amount to a supplier.', { type: 'object' }),
        body,
        own,
      );
    const insert = () => db.query('INSERT INTO payments VALUES (1)');
    const pay = (args, context) => insert().then(() => then(args, context, db));
    add('pay', pay, { transactional: true, ...tool });
    add('tip', insert);
    add('fee', insert, { transactional: true });
    const onError = (error) => errors.push(error.message);
    const journal = new MemoryJournal();
    const dispatcher = new Dispatcher({ registry, journal, transactions, onError, ...options });
    return { dispatcher, errors, send: async () => (await dispatcher.dispatch(PAY, KEY))[0] };
  }

  /** Fails the first transaction, before or after its COMMIT. */
  function failingOnce(when) {
    let isFirst = true;
    const around = async (open, work) => {
      if (!isFirst) return open(work);
      isFirst = false;
      const lose = () => Promise.reject(new Error('Connection lost.'));
      return when === 'before' ? open((query) => work(query).then(lose)) : open(work).then(lose);
    };
    return { around };
  }

  /** The journal of a process that dies once it has started a call. It is soon found silent. */
  const dying = (journal) =>
    through(journal, async (method, operation, entries) => {
      if (method !== 'add') return NEVER;
      return journal.add(entries.map((entry) => ({ ...entry, dueInMs: 1 })));
    });

  beforeAll(async () => {
    await sql('CREATE TABLE payments (n integer)');
    await connect().transactions.createTables();
    await new PostgresJournal(postgres.pool).createTables();
  });
  beforeEach(() => sql('DELETE FROM payments; DELETE FROM toolbind_receipts'));
  afterEach(async () => {
    for (const close of closers.splice(0).reverse()) await close();
  });

  describe('in one process', () => {
    it.each([
      ['throws', () => Promise.reject(new ToolError('No funds.'))],
      ['returns', () => new Error('No funds.')],
    ])('rolls back a tool that %s its refusal, which stands', async (_, refuse) => {
      const then = jest.fn(refuse);
      const { send } = bank({ then });
      const refusal = { error: { code: 'tool_error' }, text: 'No funds.', ran: true };
      expect([await send(), await send()]).toMatchObject([refusal, refusal]);
      expect([await count(), then.mock.calls.length]).toEqual([0, 1]);
    });

    it.each([
      ['a bug', () => Promise.reject(new TypeError('A bug.'))],
      [
        'a failed query that it catches',
        (_, __, db) => db.query('SELECT 1/0').catch(() => 'Paid.'),
      ],
    ])('rolls back a tool with %s, and runs its retry', async (_, fail) => {
      const { send, errors } = bank({ then: jest.fn(() => 'Paid.').mockImplementationOnce(fail) });
      expect([await send(), await count(), errors.length]).toMatchObject([OPEN, 0, 1]);
      expect([await send(), await count()]).toMatchObject([PAID, 1]);
    });

    it.each([
      ['before', OPEN],
      ['after', PAID],
    ])('tells the truth about a connection lost just %s COMMIT', async (when, told) => {
      const { send, errors } = bank({ database: failingOnce(when) });
      expect([await send(), errors]).toMatchObject([told, ['Connection lost.']]);
      expect([await send(), await count()]).toMatchObject([PAID, 1]);
    });

    it('enters no tool twice for a wrapper that retries its transactions', async () => {
      const [{ around }, then] = [failingOnce('after'), jest.fn(() => 'Paid.')];
      const retrying = (open, work) => around(open, work).catch(() => open(work));
      expect(await bank({ then, database: { around: retrying } }).send()).toMatchObject(PAID);
      expect([await count(), then.mock.calls.length]).toEqual([1, 1]);
    });

    it('says that a call which timed out did not run, though it holds the only connection', async () => {
      const slow = gate();
      const then = jest.fn(() => 'Paid.').mockImplementationOnce(slow.body);
      const { send } = bank({ then, tool: { timeoutMs }, database: { pool: { max: 1 } } });
      const first = send();
      await slow.entered.then(runOut);
      expect(await first).toMatchObject({ ...OPEN, error: { code: 'timeout' } });
      slow.open('Too late.');
      expect([await send(), await count()]).toMatchObject([PAID, 1]);
    });

    it('lets serializable calls commit side by side', async () => {
      const { transactions } = connect({
        pool: { options: '-c default_transaction_isolation=serializable' },
      });
      const all = gate();
      let entered = 0;
      const work = () => (++entered === 8 && all.open('{}'), all.body());
      await Promise.all([...'12345678'].map((id) => transactions.run(id, work, 60_000)));
      expect(await count('toolbind_receipts')).toBe(8);
    });

    it('rolls back what a tool dispatches, and refuses what would have a record of its own', async () => {
      let inner;
      const { send, errors } = bank({
        async then(_, context) {
          inner = await context.dispatch([{ name: 'tip' }, { name: 'fee' }]);
          await context.step('tip', { name: 'tip' });
        },
      });
      expect([await send(), await count()]).toMatchObject([OPEN, 0]);
      expect(inner).toMatchObject([{ ran: true }, { ran: false }]);
      expect(errors.join()).toMatch(/dispatches "fee".*cannot make steps/);
    });

    it('runs nothing in a transaction that was open already', async () => {
      const { db } = connect();
      const around = (_, work) => work((text, values) => db.query(text, values));
      const { send, errors } = bank({ database: { around } });
      await db.transaction(async () => {
        await db.query('SELECT pg_sleep(0.1)');
        // The clock stands, since the time that the request takes is allowed for.
        const clock = jest.spyOn(performance, 'now').mockReturnValue(performance.now());
        const result = await send().finally(() => clock.mockRestore());
        expect([result, await count()]).toMatchObject([OPEN, 0]);
      });
      expect(errors).toEqual([expect.stringContaining('open already')]);
    });

    it.each([
      ['COMMIT', 'returns', 1],
      ['COMMIT', 'throws', 1],
      ['ROLLBACK', 'returns', 0],
    ])('does not know the outcome of a tool that sends %s and %s', async (statement, end, rows) => {
      const ending = () => (end === 'throws' ? Promise.reject(new Error('Broken.')) : 'Paid.');
      const { send, errors } = bank({ then: (_, __, db) => db.query(statement).then(ending) });
      const UNKNOWN = { ran: 'unknown' };
      expect([await send(), await send(), await count()]).toMatchObject([UNKNOWN, UNKNOWN, rows]);
      expect(errors).toEqual([expect.stringContaining('ended its transaction itself')]);
    });

    it.each([
      ['{ transactions }', { transactions: undefined }],
      ['{ journal }', { journal: undefined }],
      ['createTables()', { database: { table: 'missing' } }],
      ['outside a transaction', { database: { around: (_, work) => work(sql) } }],
      ['array of rows', { database: { around: (_, work) => work((s) => postgres.pool.query(s)) } }],
      ['must call "work"', { database: { around: (open) => open(async () => {}) } }],
    ])('runs nothing on a wrong setup, and says %p', async (fix, options) => {
      const { send, errors } = bank(options);
      expect([await send(), await count()]).toMatchObject([OPEN, 0]);
      expect(errors).toEqual([expect.stringContaining(fix)]);
    });
  });

  function afterACrash(newJournal) {
    it('gives the result of a call that committed, and runs nothing', async () => {
      const journal = await newJournal();
      void bank({ journal: dying(journal), timeoutMs: Infinity }).send();
      await until(count);
      expect([await bank({ journal }).send(), await count()]).toMatchObject([PAID, 1]);
    });

    it('runs a call whose process froze inside it, and lets that one commit nothing', async () => {
      const [journal, frozen] = [await newJournal(), gate()];
      const first = bank({ journal: dying(journal), then: frozen.body, timeoutMs: Infinity });
      void first.send();
      await frozen.entered;
      expect(await bank({ journal }).send()).toMatchObject(PAID);
      frozen.open('Paid late.');
      await until(() => first.errors.length);
      expect([await count(), first.errors]).toEqual([1, [expect.stringContaining('given up')]]);
    });
  }

  describe('with a journal on Postgres', () => {
    afterACrash(async () => {
      await sql('DELETE FROM toolbind_journal_calls');
      return new PostgresJournal(postgres.pool);
    });
  });

  describeWithRedis('with Redis', () => {
    const redis = useRedis();
    beforeEach(() => redis.client.flushall());
    afterACrash(() => new RedisJournal(redis.client));

    /** A caller, and a worker with these options. */
    function fleet(workerOptions, callerOptions) {
      const connection = { url: redis.url };
      const queue = new ToolQueue('tools', { connection });
      const worker = bank(workerOptions);
      const bull = createToolWorker('tools', worker.dispatcher, { connection });
      closers.push(() => Promise.all([queue.close(), bull.close()]));
      return { worker, ...bank({ middleware: queue.middleware, ...callerOptions }) };
    }

    it("gives a worker's result, and keeps it from a receipt that the caller's middleware has not seen", async () => {
      const { send } = fleet({ tool: { transactional: false } });
      expect([await send(), await count()]).toMatchObject([PAID, 1]);
      const [{ result }] = await sql('SELECT result FROM toolbind_receipts');
      expect([result.includes('succeeded'), result.includes('Paid')]).toEqual([true, false]);
    });

    it('lets a worker commit nothing once its caller has timed out', async () => {
      const slow = gate();
      const then = jest.fn(() => 'Paid.').mockImplementationOnce(slow.body);
      const { send } = fleet({ then }, { tool: { timeoutMs } });
      const first = send();
      await slow.entered.then(runOut);
      expect(await first).toMatchObject(OPEN);
      slow.open('Too late.');
      expect([await send(), await count()]).toMatchObject([PAID, 1]);
    });

    it("needs no journal on the worker, even for a call that the worker's tool makes", async () => {
      const tool = { transactional: false };
      const then = async (_args, context) => (await context.dispatch([{ name: 'fee' }]))[0].status;
      const { send } = fleet({ journal: undefined, tool, then }, { tool });
      expect([await send(), await count()]).toMatchObject([{ text: 'ok' }, 2]);
    });

    it('hands nothing over from a caller that could not read the receipt', async () => {
      const { send, errors } = fleet({}, { transactions: undefined });
      expect([await send(), await count()]).toMatchObject([OPEN, 0]);
      expect(errors).toEqual([expect.stringContaining('{ transactions }')]);
    });
  });

  describe('its table', () => {
    it.each(['read committed', 'serializable'])(
      'makes a %s reader wait for a receipt that is about to commit',
      async (level) => {
        const commit = gate();
        const around = (open, work) => open((query) => work(query).then(commit.body));
        const running = connect({ around }).transactions.run('r', async () => 'Paid.', 60_000);
        await commit.entered;
        const options = `-c default_transaction_isolation=${level.replace(' ', '\\ ')}`;
        const settled = connect({ pool: { options } }).transactions.settle('r');
        await until(() => count('pg_locks WHERE NOT granted'));
        commit.open();
        expect([await settled, await running]).toEqual(['Paid.', undefined]);
      },
    );

    it("ends a transaction that idles past its call's timeout, unless the session has a limit", async () => {
      const limits = [];
      for (const options of ['', '-c idle_in_transaction_session_timeout=1h']) {
        const { db, transactions } = connect({ pool: { options } });
        const show = async () =>
          limits.push(
            ...Object.values((await db.query('SHOW idle_in_transaction_session_timeout'))[0]),
          );
        await transactions.run(`r${options}`, () => show().then(String), 55_000);
        await show();
      }
      expect(limits).toEqual(['1min', '0', '1h', '1h']);
    });

    it('drops expired receipts as new ones come', async () => {
      const { transactions } = connect({ retentionMs: 1 });
      await connect().transactions.run('kept', async () => '{}', 1_000);
      for (let n = 0; n < 210; n++) await transactions.run(`${n}`, async () => '{}', 1_000);
      await until(async () => (await count('toolbind_receipts')) < 50);
      expect(await transactions.settle('kept')).toBe('{}');
    });

    it('leaves a call unknown whose receipt may have been dropped', async () => {
      const journal = new MemoryJournal();
      void bank({ journal: dying(journal), timeoutMs: Infinity }).send();
      await until(count);
      await sql('DELETE FROM toolbind_receipts');
      const { send, errors } = bank({ journal, database: { retentionMs: 1 } });
      expect([await send(), await count()]).toMatchObject([{ ran: 'unknown' }, 1]);
      expect(errors[0]).toContain('calls.resolve()');
    });

    it('reads format 1, and refuses a later one', async () => {
      await sql(readFileSync(join(__dirname, 'receipts-format-1.sql'), 'utf8'));
      await sql(`INSERT INTO receipts_1 VALUES ('later', 2, NULL, '2999-01-01')`);
      const { transactions } = connect({ table: 'receipts_1' });
      await transactions.createTables();
      expect(JSON.parse(await transactions.settle('committed')).text).toBe('Paid é.');
      await expect(transactions.run('voided', async () => '{}', 1_000)).rejects.toThrow('given up');
      await expect(transactions.settle('later')).rejects.toThrow('upgrade');
    });

    it('is created by many processes at once, in format 1', async () => {
      const all = Array.from(
        { length: 4 },
        () => connect({ table: 'public.at_once' }).transactions,
      );
      await Promise.all(all.map((transactions) => transactions.createTables()));
      const stored = readFileSync(join(__dirname, 'receipts-format-1.sql'), 'utf8');
      const { tablesSql } = connect({ table: 'receipts_1' }).transactions;
      const bare = (sql) => sql.replace(/IF NOT EXISTS |"/g, '');
      expect(bare(stored)).toContain(bare(tablesSql));
    });
  });

  it('names the mistake in being given a pool', () => {
    expect(() => new PostgresTransactions(postgres.pool)).toThrow('not a pool');
  });
});
