// A process with one transactional tool, on the manual's recipe for pg.
const { AsyncLocalStorage } = require('node:async_hooks');
const { Redis } = require('ioredis');
const { Client, Pool } = require('pg');
const { Dispatcher, ToolInfo, ToolRegistry } = require('toolbind');
const { createToolWorker, ToolQueue } = require('toolbind/bullmq');
const { PostgresJournal } = require('toolbind/postgres');
const { RedisJournal } = require('toolbind/redis');
const { Database, transactionsOf } = require('../../../build/samples/transactions/pg');

/** By the id of a payment: the statement of it that gets a trap for the proxy, and those so far. */
const traps = new Map();
const current = new AsyncLocalStorage();

for (const { prototype } of [Pool, Client]) {
  const { query } = prototype;
  prototype.query = function (sql, values, callback) {
    const trap = current.getStore();
    // A pool passes a statement on with a callback. Heartbeats and sweeps belong to no one write.
    const isOwn = trap && !callback && !sql.includes('SKIP LOCKED');
    const isTrapped = isOwn && trap.statements.push(sql) === trap.position + 1;
    const comment = isTrapped ? ` /* hold ${trap.side} ${trap.id} */` : '';
    return query.call(this, sql + comment, values, callback);
  };
}

require('../serve.cjs')(async ({ url, isolation, redisUrl, role, timeoutMs }) => {
  const options = `-c default_transaction_isolation=${isolation.replace(' ', '\\ ')}`;
  const db = new Database({ connectionString: url, options, max: 40 });
  const transactions = transactionsOf(db);
  const parameters = { type: 'object', properties: { id: { type: 'string' } } };
  const pay = async ({ id }) => {
    await db.query('INSERT INTO payments VALUES ($1)', [id]);
    // This locks a row, which a second run of the same payment has to wait for.
    await db.query(
      'INSERT INTO totals VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET n = totals.n + 1',
      [id],
    );
    return `Paid ${id}.`;
  };
  const info = new ToolInfo('pay', 'Pays the invoice with this id.', parameters);
  const connection = { url: redisUrl };
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of().register(info, pay, { transactional: true, timeoutMs }),
    journal: redisUrl ? new RedisJournal(new Redis(redisUrl)) : new PostgresJournal(db.pool),
    transactions,
    middleware: role === 'caller' ? new ToolQueue('tools', { connection }).middleware : [],
    // The database is meant to fail, and the results say what came of it.
    onError: () => {},
  });
  if (role === 'worker') {
    const trapped = ({ conversationId }) =>
      dispatcher.with({
        middleware: (_, __, next) => current.run(traps.get(conversationId), next),
      });
    createToolWorker('tools', trapped, { connection, concurrency: 40, lockDuration: 3_000 });
  }

  const batchOf = (id) => [
    [{ id: 'call', name: 'pay', arguments: { id } }],
    { idempotencyKey: id, conversationId: id },
  ];
  return {
    trap: (trap) => void traps.set(trap.id, { ...trap, statements: [] }),
    statements: (id) => traps.get(id).statements,
    pay: async (id) =>
      (await current.run(traps.get(id), () => dispatcher.dispatch(...batchOf(id))))[0],
    async settle(id) {
      const [calls, options] = batchOf(id);
      return (await dispatcher.settle(calls, { ...options, repliedAt: new Date() }))[0];
    },
    drain: () => dispatcher.drain(),
    list: (query) => dispatcher.calls.list(query),
  };
});
