export type Row = Record<string, unknown>;

interface Queryable {
  query(text: string, values?: unknown[]): Promise<{ rows: Row[] }>;
}

export interface PooledConnection extends Queryable {
  /** Gives the connection back to its pool, or closes it. */
  release(close?: boolean): void;
  on(event: 'error', listener: (error: Error) => void): unknown;
  off(event: 'error', listener: (error: Error) => void): unknown;
}

/** A `Pool` of `pg`, described by shape so that `pg` does not have to be installed. */
export interface PostgresPool extends Queryable {
  readonly totalCount: number;
  readonly options?: { max?: number };
  connect(): Promise<PooledConnection>;
}

/** A single client may be inside a transaction, whose rollback would take a claim back. */
export function assertPool(pool: PostgresPool, user: string): void {
  if (typeof pool?.connect === 'function' && typeof pool.totalCount === 'number') return;
  throw new TypeError(`${user} needs a Pool of pg, not a Client, URL or promise.`);
}
