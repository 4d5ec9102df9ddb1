import { createHash } from 'node:crypto';
import type { Journal } from '../../extend';
import { retentionOf } from '../journal-retention';
import { journalSql } from './journal-sql';
import { assertPool, type PostgresPool, type Row } from './pool';

export interface PostgresJournalOptions {
  /** How long a batch is kept after its last change. Default: 7 days. */
  retentionMs?: number;
  /** `name` or `schema.name`. A second table ends in `_fields`. Default: `toolbind_journal`. */
  table?: string;
}

const UNDEFINED_TABLE = '42P01';
const SERIALIZATION_FAILURE = '40001';
const MOST_TRIES = 100;

/** A journal that processes share through Postgres. It never closes the pool. */
export class PostgresJournal implements Journal {
  readonly #pool: PostgresPool;
  readonly #sql: ReturnType<typeof journalSql>;
  readonly #retentionMs: number;

  /** `pool` is your `Pool` of `pg`. */
  constructor(pool: PostgresPool, options: PostgresJournalOptions = {}) {
    const { table = 'toolbind_journal' } = options;
    assertPool(pool, 'PostgresJournal');
    this.#pool = pool;
    this.#sql = journalSql(table);
    this.#retentionMs = retentionOf(options);
  }

  /** The statements that create the journal's tables, for a migration of your own. */
  get tablesSql(): string {
    return this.#sql.createTables;
  }

  /** Creates the tables unless they exist. Any number of processes may do so at once. */
  async createTables(): Promise<void> {
    // Without the lock, two that both find a table missing collide in the catalogue.
    const oneAtATime = `SELECT pg_advisory_xact_lock(hashtext('toolbind:createTables'));`;
    await this.#pool.query(oneAtATime + this.tablesSql);
  }

  async create(key: string, field: string, value: string): Promise<void> {
    await this.#query(this.#sql.sweep, []);
    await this.#query(this.#sql.deleteIfExpired, [idOf(key)]);
    await this.#store(this.#sql.create, key, field, value);
  }

  async read(key: string): Promise<Record<string, string> | undefined> {
    const rows = await this.#query(this.#sql.read, [idOf(key)]);
    return rows.length > 0 ? Object.fromEntries(rows.map(entryOf)) : undefined;
  }

  async readFields(key: string, fields: readonly string[]): Promise<(string | undefined)[]> {
    const names = fields.map((field) => Buffer.from(field));
    const rows = await this.#query(this.#sql.readFields, [idOf(key), names]);
    const found = new Map(rows.map(entryOf));
    return fields.map((field) => found.get(field));
  }

  async claim(key: string, field: string, value: string): Promise<string> {
    const [stored] = await this.#store(this.#sql.claim, key, field, value);
    if (!stored) throw forgotten(key);
    return String(stored.value);
  }

  async write(key: string, field: string, value: string): Promise<void> {
    const [stored] = await this.#store(this.#sql.write, key, field, value);
    if (!stored) throw forgotten(key);
  }

  #store(sql: string, key: string, field: string, value: string): Promise<Row[]> {
    return this.#query(sql, [idOf(key), Buffer.from(field), Buffer.from(value), this.#retentionMs]);
  }

  async #query(sql: string, values: unknown[]): Promise<Row[]> {
    for (let tries = 1; ; tries++) {
      try {
        return (await this.#pool.query(sql, values)).rows;
      } catch (cause) {
        const { code } = cause as { code?: string };
        // Above READ COMMITTED, the later of two changes to a batch is rolled back.
        if (code === SERIALIZATION_FAILURE && tries < MOST_TRIES) continue;
        if (code !== UNDEFINED_TABLE) throw cause;
        throw new Error(
          "The journal's tables are missing. Call createTables(), or run tablesSql in a migration.",
          { cause },
        );
      }
    }
  }
}

const idOf = (key: string) => createHash('sha256').update(key).digest();

const entryOf = ({ field, value }: Row) => [String(field), String(value)] as const;

const forgotten = (key: string) => new Error(`The journal has forgotten the batch ${key}.`);
