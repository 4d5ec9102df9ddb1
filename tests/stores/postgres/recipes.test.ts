import { describeSpec } from '../../support/child-process';
import { describeWithPostgres } from '../../support/postgres-server';

describeWithPostgres('the recipes for transactions', () => {
  describeSpec(require.resolve('./recipes.spec.cjs'), {
    through: [require.resolve('../../support/postgres.cjs')],
  });
});
