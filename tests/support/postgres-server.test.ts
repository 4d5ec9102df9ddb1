import { describeWithPostgres, usePostgres } from './postgres-server';

describeWithPostgres('the Postgres server of the tests', () => {
  const postgres = usePostgres();

  it('is gone after a crash, and has what was committed after a new start', async () => {
    await postgres.pool.query('create table kept as select 7 as n');
    await postgres.crash();
    await expect(postgres.pool.query('select 1')).rejects.toThrow();
    await postgres.start();
    expect((await postgres.pool.query('select n from kept')).rows).toEqual([{ n: 7 }]);
  });
});
