import { Pool } from 'pg';
import { describeIf } from './corpus';
import { bin, pgBouncer, startPgBouncer, startPostgres } from './postgres.cjs';

export const describeWithPostgres = describeIf(bin);
export const describeWithPgBouncer = describeIf(bin && pgBouncer);

/** A Postgres server on a free loopback port for the enclosing `describe`, with a pool of it. */
export function usePostgres(settings) {
  const postgres = {};
  beforeAll(async () => {
    Object.assign(postgres, await startPostgres(settings));
    postgres.pool = new Pool({ connectionString: postgres.url }).on('error', () => {});
  });
  afterAll(async () => {
    await postgres.pool?.end();
    await postgres.remove?.();
  });
  return postgres;
}

/** A PgBouncer in transaction mode, in front of a server from `usePostgres`. */
export function usePgBouncer(postgres) {
  const bouncer = {};
  beforeAll(async () => void Object.assign(bouncer, await startPgBouncer(postgres)));
  afterAll(() => bouncer.stop?.());
  return bouncer;
}
