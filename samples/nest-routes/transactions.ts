import type { Middleware, ToolResult } from 'toolbind';
import type { Database } from './database';

class Rollback extends Error {
  constructor(readonly result: ToolResult) {
    super('The call failed.');
  }
}

/** Runs each call in a transaction, which commits only if the call succeeds. */
export function inTransaction(database: Database): Middleware {
  return async (_call, _context, next) => {
    try {
      return await database.transaction(async () => {
        const result = await next();
        if (result.status !== 'ok') throw new Rollback(result);
        return result;
      });
    } catch (error) {
      if (error instanceof Rollback) return error.result;
      throw error;
    }
  };
}
