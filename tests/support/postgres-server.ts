import { Pool } from 'pg';
import { describeIf } from './corpus';
import { bin, startPostgres } from './postgres.cjs';

export const describeWithPostgres = describeIf(bin);

/** A Postgres server on a free loopback port for the enclosing `describe`, with a pool of it. */
export function usePostgres() {
  const postgres = {};
  beforeAll(async () => {
    Object.assign(postgres, await startPostgres());
    postgres.pool = new Pool({ connectionString: postgres.url }).on('error', () => {});
  });
  afterAll(async () => {
    await postgres.pool?.end();
    await postgres.remove?.();
  });
  return postgres;
}
