import { createContext, Script } from 'node:vm';

const runWork = new Script('work()');
let context: { work?: () => unknown } | undefined;

/**
 * Runs synchronous `work`, and stops it after `ms` with Node's `ERR_SCRIPT_EXECUTION_TIMEOUT`.
 * `vm` is no sandbox here: its timeout is the one way to interrupt a parser or a regular expression.
 */
export function withinTimeLimit<T>(ms: number, work: () => T): T {
  context ??= createContext({});
  context.work = work;
  try {
    return runWork.runInContext(context, { timeout: ms }) as T;
  } finally {
    context.work = undefined;
  }
}
