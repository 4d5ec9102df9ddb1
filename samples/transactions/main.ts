// Pays once for a request that arrives twice. It makes the table "payments" at DATABASE_URL.
import { Dispatcher, Param, Tool, ToolRegistry } from 'toolbind';
import { PostgresJournal } from 'toolbind/postgres';
import { Database, transactionsOf } from './pg';

const db = new Database({ connectionString: process.env.DATABASE_URL });

class Payments {
  @Tool({ description: 'Pays an amount to the supplier.', transactional: true })
  async pay(@Param('cents') cents: number): Promise<string> {
    await db.query('INSERT INTO payments (cents) VALUES ($1)', [cents]);
    return 'Paid.';
  }
}

async function main() {
  await db.query('CREATE TABLE IF NOT EXISTS payments (cents integer)');
  const [journal, transactions] = [new PostgresJournal(db.pool), transactionsOf(db)];
  await journal.createTables();
  await transactions.createTables();
  const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Payments), journal, transactions });

  const calls = [{ id: 'call_1', name: 'pay', arguments: { cents: 500 } }];
  for (const attempt of ['first', 'retry']) {
    const [result] = await dispatcher.dispatch(calls, { idempotencyKey: 'reply-1' });
    console.log(attempt, result?.text, await db.query('SELECT cents FROM payments'));
  }
  await db.pool.end();
}

void main();
