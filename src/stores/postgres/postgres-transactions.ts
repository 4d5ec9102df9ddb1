// A receipt is one row, which whoever comes first inserts: the call as the last statement of its
// transaction, or a reader who finds the call lost and voids it. The primary key decides.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transactions } from '../../extend';
import { checkStoreOptions, retentionOf } from '../store-options';
import { fromNow, type Relations, type Row, sqlOf, tableNamed } from './pool';

/**
 * Begins a new transaction in which the application's own queries take part, and runs `work` in it.
 * It commits if `work` resolves, and otherwise rolls back and rejects. `query` runs one statement
 * in that transaction, which it should find as the application's services do, and gives its rows.
 */
export type OpenTransaction = (
  work: (query: (sql: string, values: unknown[]) => PromiseLike<unknown>) => Promise<void>,
) => PromiseLike<unknown>;

/** Options of `PostgresTransactions`. */
export interface PostgresTransactionsOptions {
  /** How long a receipt is kept. Give all processes the same. Default: 30 days. */
  retentionMs?: number;
  /** `name` or `schema.name`. Default: `toolbind_receipts`. */
  table?: string;
}

type Query = (sql: string, ...values: unknown[]) => Promise<Row[]>;

/** The format of a receipt's row, and of the result in it. Every later release must still read it. */
const VERSION = 1;

const MONTH_MS = 30 * 24 * 60 * 60 * 1000;
/** A missing receipt counts only within this share of the retention, since the journal has another clock. */
const TRUSTED_SHARE = 0.9;
/** After this many runs, expired receipts are dropped. */
const SWEEP_EVERY = 200;
const SWEPT_AT_ONCE = 1_000;

/** Postgres ends a session that holds a receipt and stays silent for this long, since readers wait for it. */
const SILENCE_MS = 5_000;
const LONGEST_SETTING_MS = 2 ** 31 - 1;
/** The pause before each try to settle. One can meet a dead connection, or a serialization failure. */
const PAUSES_MS = [0, 50, 500];

const IDLE = 'idle_in_transaction_session_timeout';
/** A setting that lasts as long as the transaction, and so shows whether it is still the same. */
const MARK = 'toolbind.receipt';

/** How long the transaction has been open. */
const AGE = '(extract(epoch FROM statement_timestamp() - now()) * 1000)::text AS age_ms';
const CLOCK_SLACK_MS = 20;

const voided = () =>
  new Error('The call was given up before it could commit, so its transaction is rolled back.');

/** Runs `transactional` tools exactly once, by committing a receipt together with their changes. */
export class PostgresTransactions implements Transactions {
  readonly #open: OpenTransaction;
  readonly #retentionMs: number;
  readonly #table: string;
  readonly #tables: Relations;
  /** This process's runs that have not begun to commit. Taking one out voids it. */
  readonly #uncommitted = new Set<string>();
  #isChecked = false;
  #runs = 0;

  constructor(open: OpenTransaction, options: PostgresTransactionsOptions = {}) {
    if (typeof open !== 'function') {
      throw new TypeError(
        'PostgresTransactions needs a function that opens a transaction, not a pool: ' +
          '(work) => db.transaction((tx) => work((sql, values) => tx.query(sql, values))).',
      );
    }
    checkStoreOptions('PostgresTransactions', options, ['retentionMs', 'table']);
    const { table = 'toolbind_receipts', retentionMs = MONTH_MS } = options;
    const { name, inSchema } = tableNamed(table);
    this.#open = open;
    this.#retentionMs = retentionOf({ retentionMs });
    this.#table = inSchema(name);
    this.#tables = {
      [this.#table]: `CREATE TABLE IF NOT EXISTS ${this.#table} (
  id text COLLATE "C" PRIMARY KEY,
  version smallint NOT NULL,
  result text,
  keep_until timestamptz NOT NULL
)`,
      [inSchema(`${name}_keep`)]:
        `CREATE INDEX IF NOT EXISTS "${name}_keep" ON ${this.#table} (keep_until)`,
    };
  }

  /** The statements that create the table of receipts, for a migration of your own. */
  get tablesSql(): string {
    return sqlOf(this.#tables);
  }

  /** Creates whatever is missing of it. Any number of processes may do so at once. */
  async createTables(): Promise<void> {
    await this.#inTransaction(async (query) => {
      for (const [name, create] of Object.entries(this.#tables)) {
        if (await exists(query, name)) continue;
        await query(`SELECT 1 FROM pg_advisory_xact_lock(hashtext('toolbind:createTables'))`);
        await query(create);
      }
      await this.#check(query);
    });
  }

  async run(
    receipt: string,
    work: (isInside: () => Promise<boolean>) => Promise<string>,
    timeoutMs: number,
  ): Promise<void> {
    const askedAt = performance.now();
    this.#uncommitted.add(receipt);
    try {
      await this.#inTransaction(async (query) => {
        if (!this.#isChecked) await this.#check(query);
        await this.#begin(query, receipt, timeoutMs, askedAt);
        const result = await work(() => isMarked(query, receipt));
        if (!this.#uncommitted.delete(receipt)) throw voided();
        await this.#insert(query, receipt, result);
      });
    } finally {
      this.#uncommitted.delete(receipt);
    }
    // No call waits for a sweep. One that fails is made up for by the next.
    if (this.#runs++ % SWEEP_EVERY === 0) this.#sweep().catch(() => {});
  }

  async settle(receipt: string, since = Date.now()): Promise<string | undefined> {
    // A run of this process is voided in memory: the tools that time out may hold every connection.
    if (this.#uncommitted.delete(receipt)) return undefined;
    let failure: unknown;
    for (const ms of PAUSES_MS) {
      if (ms > 0) await sleep(ms);
      const askedAt = performance.now();
      try {
        return await this.#inTransaction((query) => this.#settle(query, receipt, since, askedAt));
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  /** Marks the transaction, and has Postgres end it soon after the timeout, which frees a frozen process's rows. */
  async #begin(query: Query, receipt: string, timeoutMs: number, askedAt: number): Promise<void> {
    const idleMs = Math.min(Math.ceil(timeoutMs) + SILENCE_MS, LONGEST_SETTING_MS);
    const [row] = await query(
      `SELECT ${AGE}, set_config('${MARK}', $1, true),
        CASE current_setting('${IDLE}') WHEN '0' THEN set_config('${IDLE}', $2, true) END AS idle`,
      receipt,
      String(idleMs),
    );
    assertNew(row!, askedAt);
  }

  /** Inserts the receipt. It reads no row, so under SERIALIZABLE it makes no two calls conflict. */
  async #insert(query: Query, receipt: string, result: string): Promise<void> {
    const [row] = await query(
      `INSERT INTO ${this.#table} VALUES ($1, ${VERSION}, $2, ${fromNow('$3')}) ON CONFLICT DO NOTHING
       RETURNING current_setting('${MARK}', true) AS mark, set_config('${IDLE}', '${SILENCE_MS}', true)`,
      ...[receipt, result, this.#retentionMs],
    );
    if (!row) throw voided();
    if (row.mark === receipt) return;
    throw new Error(
      'A transactional tool has ended its transaction itself, so a crash could make it run twice. ' +
        'Let its own transactions join the one that is open, with no COMMIT or ROLLBACK.',
    );
  }

  /** Voids the receipt, or reads it. The insert waits for one that is about to commit, as a SELECT would not. */
  async #settle(
    query: Query,
    receipt: string,
    since: number,
    askedAt: number,
  ): Promise<string | undefined> {
    const [begun] = await query(
      `SELECT ${AGE}, set_config('${IDLE}', '${SILENCE_MS}', true) AS idle,
        set_config('lock_timeout', '${2 * SILENCE_MS}', true)`,
    );
    assertNew(begun!, askedAt);
    const [row] = await query(
      `INSERT INTO ${this.#table} AS receipt VALUES ($1, ${VERSION}, NULL, ${fromNow('$2')})
       ON CONFLICT (id) DO UPDATE SET version = receipt.version RETURNING version, result`,
      ...[receipt, this.#retentionMs],
    );
    if (Number(row!.version) !== VERSION) {
      throw new Error(
        `The receipt ${receipt} is of version ${String(row!.version)}, which this toolbind cannot ` +
          'read. If a later toolbind wrote it, upgrade.',
      );
    }
    if (row!.result !== null) return row!.result as string;
    if (Date.now() - since <= TRUSTED_SHARE * this.#retentionMs) return undefined;
    throw new Error(
      'The call is older than receipts are kept, so a missing one does not show that it did not ' +
        'run. Find out what became of it, and use calls.resolve().',
    );
  }

  async #sweep(): Promise<void> {
    await this.#inTransaction((query) =>
      query(`WITH swept AS (DELETE FROM ${this.#table} WHERE id = ANY (ARRAY(
        SELECT id FROM ${this.#table} WHERE keep_until <= now()
        ORDER BY keep_until LIMIT ${SWEPT_AT_ONCE} FOR UPDATE SKIP LOCKED))) SELECT 1`),
    );
  }

  /** Finds a wrong setup before any tool has run on it. */
  async #check(query: Query): Promise<void> {
    await query(`SELECT set_config('${MARK}', 'check', true)`);
    if (!(await isMarked(query, 'check'))) {
      throw new TypeError(
        'The "query" that PostgresTransactions is given runs outside a transaction. Use the ' +
          "transaction's own client, after BEGIN, and not the pool.",
      );
    }
    if (!(await exists(query, this.#table))) {
      throw new Error(
        `The table ${this.#table} is missing. Call createTables() on the PostgresTransactions, or ` +
          'run its tablesSql in a migration.',
      );
    }
    this.#isChecked = true;
  }

  /** Resolves only if `work` has run once, to its end, and `open` has then resolved. */
  async #inTransaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    let working: Promise<T> | undefined;
    let hasEnded = false;
    await this.#open(async (query) => {
      // A wrapper that retries is given the first failure again: that try may have committed.
      if (working) {
        await working;
        throw new Error('The commit failed, and PostgresTransactions does not repeat its work.');
      }
      working = work(async (sql, ...values) => rowsOf(await query(sql, values)));
      await working.finally(() => (hasEnded = true));
    });
    if (hasEnded) return working!;
    await working?.catch(() => {});
    throw new TypeError(
      'The function that PostgresTransactions is given must call "work", and await or return it.',
    );
  }
}

/** Refuses a transaction that is older than the request for it: its owner may yet roll it back. */
function assertNew({ age_ms }: Row, askedAt: number): void {
  if (Number(age_ms) <= performance.now() - askedAt + CLOCK_SLACK_MS) return;
  throw new TypeError(
    'The function that PostgresTransactions is given has joined a transaction that was open ' +
      'already. Make it begin a new one, as Propagation.RequiresNew does, or dispatch outside it.',
  );
}

async function isMarked(query: Query, mark: string): Promise<boolean> {
  return (await query(`SELECT 1 WHERE current_setting('${MARK}', true) = $1`, mark)).length > 0;
}

async function exists(query: Query, relation: string): Promise<boolean> {
  return (await query('SELECT 1 WHERE to_regclass($1) IS NOT NULL', relation)).length > 0;
}

function rowsOf(answer: unknown): Row[] {
  if (Array.isArray(answer)) return answer as Row[];
  throw new TypeError(
    'The "query" that PostgresTransactions is given must give an array of rows. With pg, that ' +
      'is (await client.query(sql, values)).rows.',
  );
}
