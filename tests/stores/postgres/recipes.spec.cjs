// The manual's recipes for transactions, as they are built, on the Postgres at DATABASE_URL.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { after, before, beforeEach, describe, it } = require('node:test');
const { NestFactory } = require('@nestjs/core');
const { ExpressAdapter } = require('@nestjs/platform-express');
const { FastifyAdapter } = require('@nestjs/platform-fastify');
const { Kysely, PostgresDialect } = require('kysely');
const { Pool } = require('pg');
const { Dispatcher, MemoryJournal, ToolError, ToolInfo, ToolRegistry } = require('toolbind');
const { NestDispatcher } = require('toolbind/nestjs');
const { DataSource, EntitySchema } = require('typeorm');

const sample = (name) => require.resolve(`../../../build/samples/transactions/${name}`);
const url = process.env.DATABASE_URL;
const pool = new Pool({ connectionString: url });
const Payment = new EntitySchema({
  name: 'payments',
  columns: { cents: { type: Number, primary: true } },
});
const source = new DataSource({ type: 'postgres', url, entities: [Payment] });

/** Each payment, and whether the transaction that wrote it also wrote a receipt. */
async function payments() {
  const { rows } = await pool.query(`SELECT cents, EXISTS (
    SELECT FROM toolbind_receipts AS receipt WHERE receipt.xmin = payment.xmin) AS joined
    FROM payments AS payment`);
  return rows;
}

before(() => source.initialize());
beforeEach(() =>
  pool.query('DROP TABLE IF EXISTS payments; CREATE TABLE payments (cents integer)'),
);
after(() => Promise.all([pool.end(), source.destroy()]));

it('the first example pays once', () => {
  const printed = execFileSync(process.execPath, [sample('main')], { encoding: 'utf8' });
  assert.equal(printed, 'first Paid. [ { cents: 500 } ]\nretry Paid. [ { cents: 500 } ]\n');
});

const RECIPES = {
  pg({ Database }) {
    const db = new Database({ connectionString: url, allowExitOnIdle: true });
    return [db, (cents) => db.query('INSERT INTO payments VALUES ($1)', [cents])];
  },
  typeorm: ({ managerOf }) => [
    source,
    (cents) => managerOf(source).getRepository(Payment).save({ cents }),
  ],
  kysely({ builderOf }) {
    const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
    return [db, (cents) => builderOf(db).insertInto('payments').values({ cents }).execute()];
  },
};

for (const [name, connect] of Object.entries(RECIPES)) {
  it(`${name} commits a call with its receipt, rolls back one that fails, and reads receipts`, async () => {
    const recipe = require(sample(name));
    const [db, insert] = connect(recipe);
    const transactions = recipe.transactionsOf(db);
    await pool.query('DROP TABLE IF EXISTS toolbind_receipts');
    await transactions.createTables();
    const parameters = { type: 'object', properties: { cents: { type: 'integer' } } };
    const pay = async ({ cents }) => {
      await insert(cents);
      if (cents > 100) throw new ToolError('Too much.');
      return 'Paid.';
    };
    const registry = ToolRegistry.of().register(
      new ToolInfo('pay', 'Pays an amount to a supplier.', parameters),
      pay,
      {
        transactional: true,
      },
    );
    const calls = [5, 500].map((cents) => ({ name: 'pay', arguments: { cents } }));
    const journal = new MemoryJournal();
    const results = await new Dispatcher({ registry, journal, transactions }).dispatch(calls);
    assert.deepEqual(
      results.map(({ text }) => text),
      ['Paid.', 'Too much.'],
    );
    assert.deepEqual(await payments(), [{ cents: 5, joined: true }]);

    const [{ id }] = (await pool.query('SELECT id FROM toolbind_receipts')).rows;
    assert.equal(JSON.parse(await transactions.settle(id)).text, 'Paid.');
    assert.equal(await transactions.settle('lost'), undefined);
    await assert.rejects(
      transactions.run('lost', () => insert(7).then(() => '{}'), 1_000),
      /given up/,
    );
    assert.equal((await payments()).length, 1);
  });
}

for (const Adapter of [ExpressAdapter, FastifyAdapter]) {
  describe(`@nestjs-cls/transactional with ${Adapter.name}`, () => {
    async function start(t, mounts) {
      const mounted = Object.fromEntries(mounts.map((name) => [name, { mount: true }]));
      const root = require(sample('nest')).appModule(source, pool, mounted);
      const options = { logger: false, abortOnError: false };
      const app = await (await NestFactory.create(root, new Adapter(), options)).init();
      t.after(() => app.close());
      await app.getHttpAdapter().getInstance().ready?.();
      return app.get(NestDispatcher).forRequest({ user: { id: 'ann' }, headers: {} });
    }

    it('pays once for a call that another application repeats', async (t) => {
      const calls = [{ name: 'pay', arguments: { cents: 5 } }];
      for (let started = 0; started < 2; started++) {
        const view = await start(t, ['middleware']);
        const [{ text }] = await view.dispatch(calls, { idempotencyKey: Adapter.name });
        assert.equal(text, 'Paid.');
      }
      assert.equal((await payments()).length, 1);
    });

    /** The texts for a payment by the route and by the provider, and for two over the budget. */
    async function payUnder(t, ...mounts) {
      const [view, errors] = [await start(t, mounts), []];
      const calls = [5, 50_000].flatMap((cents) =>
        ['pay', 'book'].map((name) => ({ name, arguments: { cents } })),
      );
      const results = await view.with({ onError: (error) => errors.push(error) }).dispatch(calls);
      return { results, errors };
    }

    for (const mounts of [['middleware'], ['middleware', 'guard', 'interceptor']]) {
      it(`takes a route and a provider into the call's transaction, under its ${mounts}`, async (t) => {
        const { results } = await payUnder(t, ...mounts);
        const refusal = 'That is over the budget.';
        assert.deepEqual(
          results.map(({ text }) => text),
          ['Paid.', 'Paid.', refusal, refusal],
        );
        assert.deepEqual(await payments(), Array(2).fill({ cents: 5, joined: true }));
      });
    }

    for (const mount of ['guard', 'interceptor']) {
      it(`refuses a route that its ${mount} alone would take out of the transaction`, async (t) => {
        const { results, errors } = await payUnder(t, mount);
        assert.deepEqual(
          results.map(({ ran }) => ran),
          [false, true, false, true],
        );
        assert.match(
          errors[0].message,
          /PaymentsController.pay is transactional.*mount its middleware/,
        );
        assert.deepEqual(await payments(), [{ cents: 5, joined: true }]);
      });
    }
  });
}
