import { createHash } from 'node:crypto';

export type Row = Record<string, unknown>;

/** A `Pool` of `pg`, described by shape so that `pg` does not have to be installed. */
export interface PostgresPool {
  readonly totalCount: number;
  readonly idleCount: number;
  readonly waitingCount: number;
  readonly options?: { max?: number };
  query(text: string, values?: unknown[]): Promise<{ rows: Row[] }>;
  connect(): Promise<unknown>;
}

/** What it takes to make a second pool like the first. */
interface PgPool extends PostgresPool {
  constructor: new (options: object) => PgPool;
  readonly Client: unknown;
  readonly options: { max: number; password?: unknown };
  listeners(event: string): (() => void)[];
  on(event: string, listener: () => void): this;
}

const UNDEFINED_TABLE = '42P01';
/** A serialization failure and a deadlock. Postgres has rolled the statement back for another's sake. */
const GAVE_WAY: unknown[] = ['40001', '40P01'];
const MOST_TRIES = 100;
/** Longer than a heartbeat, so that the spare connection stays open while it is needed. */
const SPARE_IDLE_MS = 2_000;

/** Refuses a single client: it may be inside a transaction, whose rollback would take a record back. */
export function assertPool(pool: PostgresPool, user: string): void {
  if (typeof pool?.connect === 'function' && typeof pool.totalCount === 'number') return;
  throw new TypeError(`${user} needs a Pool of pg, not a Client, URL or promise.`);
}

/** Runs one statement, and again if it had to give way. It must keep no state in its session. */
export async function query(pool: PostgresPool, sql: string, values?: unknown[]): Promise<Row[]> {
  for (let tries = 1; ; tries++) {
    try {
      return (await pool.query(sql, values)).rows;
    } catch (error) {
      if (!GAVE_WAY.includes(codeOf(error)) || tries === MOST_TRIES) throw error;
    }
  }
}

const codeOf = (error: unknown) => (error as { code?: string } | undefined)?.code;

export const isMissingTable = (error: unknown) => codeOf(error) === UNDEFINED_TABLE;

/** A connection that takes longer over a few rows is taken for dead. */
const PROMPT_MS = 1_500;

/**
 * Runs a statement that a heartbeat or a lease depends on, and that may safely run twice. A wait would
 * make a healthy process look dead. So a spare connection is used if the tools have taken the whole pool,
 * or if the pool's does not answer soon: a network can drop one without a word.
 */
export async function queryPromptly(given: PostgresPool, sql: string, values: unknown[]) {
  const pool = given as PgPool;
  // pg takes an object in place of the text, and drops a connection whose query has timed out.
  const within = (ms: number, from: PostgresPool) =>
    query(from, { text: sql, query_timeout: ms } as unknown as string, values);
  const hasFree = pool.idleCount + pool.options.max - pool.totalCount > pool.waitingCount;
  try {
    return await within(PROMPT_MS, hasFree ? pool : spareOf(pool));
  } catch (error) {
    if ((error as Error).message !== 'Query read timeout') throw error;
    return within(3 * PROMPT_MS, spareOf(pool));
  }
}

const spares = new WeakMap<PostgresPool, PostgresPool>();

/** A pool of one connection, with the same settings. */
function spareOf(pool: PgPool): PostgresPool {
  if (!spares.has(pool)) {
    const spare = new pool.constructor({
      ...pool.options,
      // pg hides the password from spreading.
      ...('password' in pool.options && { password: pool.options.password }),
      ...{ Client: pool.Client, min: 0, max: 1 },
      ...{ idleTimeoutMillis: SPARE_IDLE_MS, allowExitOnIdle: true },
    });
    // The `connect` listeners are copied, since an application sets its role or search_path there.
    for (const listener of pool.listeners('connect')) spare.on('connect', listener);
    // An idle connection that breaks is simply replaced.
    spare.on('error', () => {});
    spares.set(pool, spare);
  }
  return spares.get(pool)!;
}

/** A table's name has at most 50 characters, since it gets suffixes and Postgres cuts at 63. */
const TABLE_NAME = /^(?:([a-z_][a-z0-9_]{0,62})\.)?([a-z_][a-z0-9_]{0,49})$/;

/** Reads a `table` option. Gives its own name, and the way to quote a name in its schema. */
export function tableNamed(table: string): { name: string; inSchema: (name: string) => string } {
  const [, schema, name] = TABLE_NAME.exec(table) ?? [];
  if (name)
    return { name, inSchema: (other) => (schema ? `"${schema}"."${other}"` : `"${other}"`) };
  throw new RangeError(
    'table must be "name" or "schema.name", in lower-case letters, digits and underscores, ' +
      'with a name of at most 50 characters.',
  );
}

/** Tables and indexes, each by its quoted name, with the statement that creates it. */
export type Relations = Record<string, string>;

export const sqlOf = (relations: Relations) => `${Object.values(relations).join(';\n')};\n`;

/** Creates what is missing. Even `IF NOT EXISTS` needs ownership, and waits behind a VACUUM. */
export async function createMissing(pool: PostgresPool, relations: Relations): Promise<void> {
  const lacking = 'SELECT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NULL';
  const missing = new Set(
    (await query(pool, lacking, [Object.keys(relations)])).map(({ name }) => name),
  );
  if (missing.size === 0) return;
  // One process creates at a time. Two that both find a table missing would collide in the catalogue.
  const oneAtATime = `SELECT pg_advisory_xact_lock(hashtext('toolbind:createTables'));`;
  const needed = Object.entries(relations).filter(([name]) => missing.has(name));
  await pool.query(oneAtATime + sqlOf(Object.fromEntries(needed)));
}

export const sha256 = (text: string) => createHash('sha256').update(text).digest();

/** SQL for the time that lies a number of milliseconds ahead. */
export const fromNow = (ms: string) => `now() + ${ms}::float8 * interval '1 millisecond'`;
