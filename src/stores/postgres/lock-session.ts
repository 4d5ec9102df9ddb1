import { randomUUID } from 'node:crypto';
import type { PooledConnection, PostgresPool } from './pool';

/** The sessions that keep one of a pool's connections. */
const sessionsByPool = new WeakMap<PostgresPool, Set<LockSession>>();

/** The session is marked, so that it shows if a pooler swaps it or shares it. */
const MARK = `coalesce(current_setting('toolbind.lock_session', true), '')`;

const NOT_OUR_SESSION =
  'PostgresLocks needs a session of its own, and this one was swapped, shared or reset. ' +
  'Connect its pool directly, or through a pooler in session mode.';

/** Throws unless the journal and the tools would still have a connection beside `sessions`. */
export function assertRoom(pool: PostgresPool, sessions: number): void {
  const max = pool.options?.max ?? Infinity;
  if (sessions < max) return;
  throw new RangeError(
    'Each PostgresLocks keeps one connection while it has a lock, which would leave none for ' +
      `the journal and the tools. Raise the pool's max from ${max} to at least ${sessions + 1}.`,
  );
}

/**
 * A connection borrowed from the pool to hold advisory locks. Any failure closes it, since only that
 * makes it certain which locks it holds: none.
 */
export class LockSession {
  readonly #connection: Promise<PooledConnection>;
  readonly #mark = randomUUID();
  /** The ids of the locks held, each with whom to tell of its loss. */
  readonly #held = new Map<string, () => void>();
  /** A connection takes one query at a time. */
  #lastQuery: Promise<unknown>;
  #ended: Error | undefined;
  readonly #onError = (error: Error) => this.#end(error, true);

  constructor(
    private readonly pool: PostgresPool,
    private readonly leaseMs: number,
  ) {
    const sessions = sessionsByPool.get(pool) ?? new Set();
    assertRoom(pool, sessions.size + 1);
    sessionsByPool.set(pool, sessions.add(this));
    this.#connection = pool.connect();
    this.#lastQuery = this.#connection.then(
      (connection) => connection.on('error', this.#onError),
      this.#onError,
    );
    // The server ends a silent session, or a host that vanished would keep its locks for hours.
    const setUp = `set_config('idle_session_timeout', $2, false)
      || set_config('toolbind.lock_session', $3, false) IS NOT NULL`;
    // A failure ends the session, and the next query rejects with it.
    this.#ask(setUp, [String(leaseMs), this.#mark], '').catch(() => {});
  }

  get isOpen(): boolean {
    return this.#ended === undefined;
  }

  holds(id: string): boolean {
    return this.#held.has(id);
  }

  /** Takes a lock if it is free and the server has been up for `graceMs`. Renews one that we hold. */
  async take(id: string, graceMs: number, onLost: () => void): Promise<boolean> {
    if (this.holds(id)) return this.#ask('true', []);
    const take = `CASE
      WHEN $3::int = 0 OR now() >= pg_postmaster_start_time() + $3::int * interval '1 millisecond'
      THEN pg_try_advisory_lock($2::bigint) ELSE false END`;
    const isOurs = await this.#ask(take, [id, graceMs]);
    if (this.#ended) throw this.#ended;
    if (isOurs) this.#held.set(id, onLost);
    return isOurs;
  }

  /** Never rejects: a failure closes the connection, which frees the lock as well. */
  async free(id: string): Promise<void> {
    if (!this.#held.delete(id)) return;
    await this.#ask('pg_advisory_unlock($2::bigint)', [id]).catch(() => {});
  }

  /** Gives the connection back as it was. Never rejects. */
  async close(): Promise<void> {
    // NULL stands for the value that the connection started with.
    const reset = `set_config('idle_session_timeout', NULL, false)
      || set_config('toolbind.lock_session', '', false) IS NOT NULL`;
    // The next session may open before this one's last query is answered.
    sessionsByPool.get(this.pool)!.delete(this);
    await this.#ask(reset, []).catch(() => {});
    this.#end(new Error('The session for locks is closed.'), false);
  }

  /** Evaluates a condition, if the session has the expected mark. `values` start at `$2`. */
  #ask(condition: string, values: unknown[], mark: string = this.#mark): Promise<boolean> {
    const text = `SELECT CASE WHEN ${MARK} = $1 THEN (${condition})::text END AS answer`;
    const answered = this.#lastQuery.then(() => this.#send(text, [mark, ...values]));
    this.#lastQuery = answered.catch(this.#onError);
    return answered;
  }

  async #send(text: string, values: unknown[]): Promise<boolean> {
    if (this.#ended) throw this.#ended;
    const connection = await this.#connection;
    const tooSlow = () => this.#onError(new Error(`Postgres was silent for ${this.leaseMs} ms.`));
    const timer = setTimeout(tooSlow, this.leaseMs);
    try {
      const { rows } = await connection.query(text, values);
      if (rows[0]?.answer == null) throw new Error(NOT_OUR_SESSION);
      return rows[0].answer === 'true';
    } catch (error) {
      throw this.#ended ?? error;
    } finally {
      clearTimeout(timer);
    }
  }

  #end(reason: Error, isBroken: boolean): void {
    if (this.#ended) return;
    this.#ended = reason;
    sessionsByPool.get(this.pool)!.delete(this);
    for (const onLost of this.#held.values()) onLost();
    this.#held.clear();
    const giveBack = (connection: PooledConnection) => {
      connection.release(isBroken);
      if (!isBroken) connection.off('error', this.#onError);
    };
    this.#connection.then(giveBack, () => {});
  }
}
