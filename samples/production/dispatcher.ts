import { Pool } from 'pg';
import { Context, Dispatcher, Param, Tool, ToolContext, UnknownOutcomeError } from 'toolbind';
import { PostgresJournal, PostgresLocks } from 'toolbind/postgres';

export interface User {
  id: string;
}

export class Orders {
  @Tool({ description: 'Refunds an order.', approval: true, lock: ({ order }) => `order:${order}` })
  refund(@Param('order') order: string, @Context() { state }: ToolContext<User>) {
    return `Refunded ${order} to ${state.id}.`;
  }

  @Tool('Books a courier to collect an order.')
  bookCourier(@Param('order') order: string): string {
    // This stands for a request that went out, and got no answer.
    throw new UnknownOutcomeError(`The courier did not confirm ${order}.`);
  }
}

export const pool = new Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', console.error); // or a restart of Postgres ends your process
export const journal = new PostgresJournal(pool);

export default new Dispatcher<User>({
  journal,
  locks: new PostgresLocks(pool),
  principal: (user) => user.id,
});
