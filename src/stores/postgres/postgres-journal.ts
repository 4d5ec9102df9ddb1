import {
  type Added,
  type Journal,
  type JournalEntry,
  type JournalQuery,
  STATUSES,
  type StoredEntry,
} from '../../extend';
import { checkStoreOptions, keepMsOf, retentionOf } from '../store-options';
import { grouped } from './grouped';
import {
  assertPool,
  createMissing,
  fromNow,
  isMissingTable,
  type PostgresPool,
  query,
  queryPromptly,
  type Relations,
  type Row,
  sha256,
  sqlOf,
  tableNamed,
} from './pool';
import { LOCKS_TABLE, locksTable } from './postgres-locks';

/** Options of a `PostgresJournal`. */
export interface PostgresJournalOptions {
  /** How long a batch is kept once its last call has ended. Default: 7 days. */
  retentionMs?: number;
  /** `name` or `schema.name`. The calls are in `name_calls`. Default: `toolbind_journal`. */
  table?: string;
}

/** After this many new entries, expired ones are dropped. A sweep drops more than that, so no job is needed. */
const SWEEP_EVERY = 200;
const SWEPT_AT_ONCE = 1_000;

const OPEN = `status IN ('waiting', 'pending', 'decided', 'running')`;
const COLUMNS = 'ref, status, tool, principal, conversation_id, due_at, keep_until, record';
const inMs = (time: string) => `floor(extract(epoch FROM ${time}) * 1000)::text`;
const ENTRY = `ref, revision, sequence, record::text AS body, ${inMs('created_at')} AS created,
  ${inMs('updated_at')} AS updated, ${inMs('due_at')} AS due, due_at <= now() AS is_due`;

/** The entries in a parameter that holds them as a JSON array. */
const entriesIn = (parameter: string) =>
  `json_to_recordset(${parameter}) AS entry (ref text, revision integer, status text, tool text,
    principal text, conversation text, due float8, keep float8, body text, older text, leader text)`;

/** The arguments of one `add`. */
interface Addition {
  entries: readonly JournalEntry[];
  olderKey: string | undefined;
}

/** Whether `row` is of the batch `id`. Those rows are one range of the primary key, since `/` follows `.`. */
const inBatch = (row: string, id: string) =>
  `${row}.ref >= ${id} AND ${row}.ref < ${id} || '/' AND split_part(${row}.ref, '.', 1) = ${id}`;

const isUnexpired = (row: string) => `(${row}.keep_until IS NULL OR ${row}.keep_until > now())`;

/** Version 2 of the tables. Every later release must still read them. */
function tablesOf(option: string): Relations {
  const { name, inSchema } = tableNamed(option);
  const calls = inSchema(`${name}_calls`);
  const index = (suffix: string, columns: string, where: string) => ({
    [inSchema(`${name}_${suffix}`)]:
      `CREATE INDEX IF NOT EXISTS "${name}_${suffix}" ON ${calls} (${columns})\n  WHERE ${where}`,
  });
  return {
    [calls]: `CREATE TABLE IF NOT EXISTS ${calls} (
  ref text COLLATE "C" PRIMARY KEY,
  sequence bigint GENERATED ALWAYS AS IDENTITY,
  revision integer NOT NULL DEFAULT 1,
  status text,
  tool text,
  principal text,
  conversation_id text,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now(),
  due_at timestamptz,
  keep_until timestamptz,
  record json NOT NULL
)`,
    ...index('status', 'status, sequence', 'status IS NOT NULL'),
    ...index('principal', 'principal, sequence', 'principal IS NOT NULL'),
    ...index('conversation', 'conversation_id, sequence', 'conversation_id IS NOT NULL'),
    ...index('waiting', 'conversation_id', `status = 'waiting'`),
    ...index('due', 'due_at', OPEN),
    ...index('keep', 'keep_until', 'keep_until IS NOT NULL'),
    ...locksTable(inSchema(LOCKS_TABLE)),
  };
}

/** A journal that processes share through Postgres, with one row for each call. It never closes the pool. */
export class PostgresJournal implements Journal {
  readonly #pool: PostgresPool;
  readonly #retentionMs: number;
  readonly #tables: Relations;
  readonly #calls: string;
  /** The tables of toolbind 0.2, which are only read. */
  readonly #older: { batches: string; fields: string };
  #hasOlder: boolean | undefined;
  readonly #add = grouped((additions: Addition[]) =>
    this.#withOlder((hasOlder) => this.#addAll(additions, hasOlder)),
  );
  readonly #replace = grouped((entries: JournalEntry[]) => this.#replaceAll(entries));

  /** `pool` is your `Pool` of `pg`. */
  constructor(pool: PostgresPool, options: PostgresJournalOptions = {}) {
    assertPool(pool, 'PostgresJournal');
    checkStoreOptions('PostgresJournal', options, ['retentionMs', 'table']);
    const { table = 'toolbind_journal' } = options;
    const { name, inSchema } = tableNamed(table);
    this.#pool = pool;
    this.#retentionMs = retentionOf(options);
    this.#tables = tablesOf(table);
    this.#calls = inSchema(`${name}_calls`);
    this.#older = { batches: inSchema(name), fields: inSchema(`${name}_fields`) };
  }

  /** The statements that create the journal's table and that of the locks, for a migration of your own. */
  get tablesSql(): string {
    return sqlOf(this.#tables);
  }

  /** Creates whatever is missing of them. Any number of processes may do so at once. */
  async createTables(): Promise<void> {
    await createMissing(this.#pool, this.#tables);
    await this.#findOlder();
  }

  async add(entries: readonly JournalEntry[], olderKey?: string): Promise<Added | undefined> {
    const chars = entries.reduce((sum, { body }) => sum + body.length, 0);
    const added = await this.#add(entries[0]!.ref, { entries, olderKey }, chars);
    if (added && (added.sequence % SWEEP_EVERY) + entries.length >= SWEEP_EVERY) {
      // No call waits for a sweep. One that fails is made up for by the next.
      this.#sweep('skip').catch(() => {});
    }
    return added;
  }

  async replace(entry: JournalEntry): Promise<boolean> {
    return (await this.#replace(entry.ref, entry, entry.body.length)) === true;
  }

  async get(ref: string): Promise<StoredEntry | undefined> {
    const rows = await this.#query(`SELECT ${ENTRY} FROM ${this.#calls} WHERE ref = $1`, [ref]);
    return rows.map(entryOf)[0];
  }

  async read(batch: string): Promise<StoredEntry[]> {
    const rows = await this.#query(
      `SELECT ${ENTRY}, keep_until <= now() AS is_over
       FROM ${this.#calls} AS entry WHERE ${inBatch('entry', '$1')}`,
      [batch],
    );
    if (rows.length === 0 || !rows.every(({ is_over }) => is_over)) return rows.map(entryOf);
    await this.#query(`WITH expired AS (SELECT $1::text AS id), ${this.#dropExpired()}`, [batch]);
    return this.read(batch);
  }

  async list(asked: JournalQuery): Promise<StoredEntry[]> {
    const { status, tool, principal, conversationId, isDue, after = 0, limit } = asked;
    const values: unknown[] = [after, limit];
    const given = Object.entries({ status, tool, principal, conversation_id: conversationId });
    const conditions = given
      .filter(([, value]) => value !== undefined)
      .map(([column, value]) => `${column} = $${values.push(value)}`);
    const select = (where: string, order = 'sequence') =>
      `SELECT ${ENTRY} FROM ${this.#calls} WHERE ${['sequence > $1', where, ...conditions].join(' AND ')}
       ORDER BY ${order} LIMIT $2`;

    let sql = select('status IS NOT NULL');
    if (isDue) {
      // An operator is about to look, and should not see what has outlived its retention.
      await this.#sweep('wait');
      sql = select(`${OPEN} AND due_at <= now()`, 'due_at');
    } else if ((status ?? principal ?? conversationId) === undefined) {
      // Each status is read by its own index. One on `sequence` alone would slow every write.
      const pages = STATUSES.map((each) => `(${select(`status = '${each}'`)})`);
      sql = `${pages.join(' UNION ALL ')} ORDER BY sequence LIMIT $2`;
    }
    return (await this.#query(sql, values)).map(entryOf);
  }

  async renew(refs: readonly string[], dueInMs: number): Promise<void> {
    // Locked rows are skipped: they are being changed anyway, and no heartbeat may wait for another.
    const sql = `UPDATE ${this.#calls} SET due_at = ${fromNow('$2')} WHERE ref IN (
      SELECT ref FROM ${this.#calls} WHERE ref = ANY ($1) AND status IN ('running', 'unknown')
      FOR UPDATE SKIP LOCKED)`;
    await queryPromptly(this.#pool, sql, [refs, dueInMs]);
  }

  async remembersSince(): Promise<number> {
    const [row] = await this.#query(`SELECT ${inMs('now()')} AS now`, []);
    return Number(row!.now) - this.#retentionMs;
  }

  async readOlder(olderKey: string): Promise<Record<string, string> | undefined> {
    const { batches, fields } = this.#older;
    const sql = `SELECT field, value FROM ${batches} JOIN ${fields} ON batch = id WHERE id = $1 AND expires_at > now()`;
    const rows = await this.#withOlder(async (hasOlder) =>
      hasOlder ? this.#query(sql, [sha256(olderKey)]) : [],
    );
    return rows.length > 0
      ? Object.fromEntries(rows.map(({ field, value }) => [String(field), String(value)]))
      : undefined;
  }

  /** The first entry of each addition decides whether its others are added. */
  async #addAll(additions: Addition[], hasOlder: boolean): Promise<Map<string, Added>> {
    const values: unknown[] = [];
    const insert = (rows: object[], where: string) =>
      `INSERT INTO ${this.#calls} AS added (${COLUMNS})
       SELECT ref, status, tool, principal, conversation, ${fromNow('due')}, ${fromNow('keep')}, body::json
       FROM ${entriesIn(`$${values.push(JSON.stringify(rows))}`)} WHERE ${where}`;

    const firsts = additions.map(({ entries, olderKey }) => ({
      ...this.#rowOf(entries[0]!),
      older: hasOlder && olderKey ? sha256(olderKey).toString('hex') : undefined,
    }));
    const isNew = `(SELECT true FROM ${this.#older.batches} WHERE id = decode(older, 'hex') AND expires_at > now()) IS NULL`;
    let sql = `${insert(firsts, hasOlder ? isNew : 'true')} ON CONFLICT DO NOTHING
      RETURNING ref, sequence, (SELECT true FROM ${this.#calls}
        WHERE conversation_id = added.conversation_id AND status = 'waiting' LIMIT 1) AS others_wait`;

    const others = additions.flatMap(({ entries: [first, ...rest] }) =>
      rest.map((entry) => ({ ...this.#rowOf(entry), leader: first!.ref })),
    );
    if (others.length > 0) {
      const rest = insert(others, 'leader = ANY (ARRAY(SELECT ref FROM first))');
      sql = `WITH first AS (${sql}), rest AS (${rest}) SELECT * FROM first`;
    }
    const rows = await this.#query(sql, values);
    return new Map(
      rows.map((row) => [
        row.ref as string,
        { sequence: Number(row.sequence), othersWait: row.others_wait === true },
      ]),
    );
  }

  async #replaceAll(entries: JournalEntry[]): Promise<Map<string, true>> {
    const rows = await this.#query(
      `UPDATE ${this.#calls} AS old SET revision = entry.revision, status = entry.status, updated_at = now(),
         due_at = ${fromNow('due')}, keep_until = ${fromNow('keep')}, record = body::json
       FROM ${entriesIn('$1')}
       WHERE old.ref = ANY ($2) AND old.ref = entry.ref AND old.revision = entry.revision - 1
       RETURNING old.ref`,
      [JSON.stringify(entries.map((entry) => this.#rowOf(entry))), entries.map(({ ref }) => ref)],
    );
    return new Map(rows.map(({ ref }) => [ref as string, true]));
  }

  /** Tells `work` whether the tables of 0.2 exist. An operator may drop them at any time. */
  async #withOlder<T>(work: (hasOlder: boolean) => Promise<T>): Promise<T> {
    if (!(this.#hasOlder ?? (await this.#findOlder()))) return work(false);
    return work(true).catch(async (error: Error) => {
      if (!isMissingTable(error.cause) || (await this.#findOlder())) throw error;
      return work(false);
    });
  }

  async #findOlder(): Promise<boolean> {
    const [row] = await query(this.#pool, 'SELECT to_regclass($1) IS NOT NULL AS found', [
      this.#older.fields,
    ]);
    return (this.#hasOlder = row!.found === true);
  }

  /**
   * Drops the batches that have expired. One process sweeps at a time, and `ifBusy` says what another
   * does. An expired row whose batch is still kept is put off, so that no later sweep has to pass it.
   */
  async #sweep(ifBusy: 'skip' | 'wait'): Promise<void> {
    const hasTurn =
      ifBusy === 'skip'
        ? 'SELECT pg_try_advisory_xact_lock(hashtext($2))'
        : 'SELECT true FROM pg_advisory_xact_lock(hashtext($2))';
    // The ids pass through an array, which the planner takes for short. Otherwise, on a large table,
    // it compiles the statement (JIT), which takes many times longer than running it.
    await this.#query(
      `WITH over AS (
        SELECT ref, split_part(ref, '.', 1) AS id FROM ${this.#calls}
        WHERE keep_until <= now() AND (${hasTurn})
        ORDER BY keep_until LIMIT ${SWEPT_AT_ONCE}
      ), batch AS (
        SELECT id, EXISTS (
          SELECT FROM ${this.#calls} AS kept WHERE ${inBatch('kept', 'id')} AND ${isUnexpired('kept')}
        ) AS is_kept FROM unnest(ARRAY(SELECT DISTINCT id FROM over)) AS id
      ), put_off AS (
        UPDATE ${this.#calls} SET keep_until = ${fromNow('$1')} WHERE keep_until <= now()
        AND ref = ANY (ARRAY(SELECT ref FROM over JOIN batch USING (id) WHERE is_kept))
      ), expired AS (SELECT id FROM batch WHERE NOT is_kept), ${this.#dropExpired()}`,
      [this.#retentionMs, `toolbind:sweep:${this.#calls}`],
    );
  }

  /**
   * The end of a statement that has the ids of batches in `expired`. It locks their rows and looks
   * again before it deletes them, since an entry may have been replaced after the statement began.
   */
  #dropExpired(): string {
    return `locked AS (
        SELECT id, array_agg(ref) AS refs FROM expired, LATERAL (
          SELECT ref, keep_until FROM ${this.#calls} AS entry
          WHERE ${inBatch('entry', 'expired.id')} ORDER BY ref FOR UPDATE
        ) AS member GROUP BY id HAVING NOT bool_or(${isUnexpired('member')})
      )
      DELETE FROM ${this.#calls} WHERE ref = ANY (ARRAY(SELECT unnest(refs) FROM locked))`;
  }

  /** An entry as `entriesIn` reads it. */
  #rowOf(entry: JournalEntry): object {
    const { conversationId: conversation, dueInMs: due, ...rest } = entry;
    return { ...rest, conversation, due, keep: keepMsOf(entry, this.#retentionMs) };
  }

  async #query(sql: string, values: unknown[]): Promise<Row[]> {
    try {
      return await query(this.#pool, sql, values);
    } catch (cause) {
      if (!isMissingTable(cause)) throw cause;
      throw new Error(
        "The journal's tables are missing. Call createTables(), or run tablesSql in a migration.",
        { cause },
      );
    }
  }
}

function entryOf(row: Row): StoredEntry {
  return {
    ref: row.ref as string,
    revision: Number(row.revision),
    body: row.body as string,
    sequence: Number(row.sequence),
    createdAt: Number(row.created),
    updatedAt: Number(row.updated),
    dueAt: row.due === null ? undefined : Number(row.due),
    isDue: row.is_due === true,
  };
}
