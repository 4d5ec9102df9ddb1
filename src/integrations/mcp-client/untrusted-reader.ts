import { createContext, Script } from 'node:vm';
import { DEFAULT_LIMITS } from '../../core/limits';
import { type JsonSchema, Refusal } from '../../index';
import { jsonSchemaType } from '../../schema/external';
import { type ArgumentReader, argumentReader } from '../../schema/read-arguments';

const TIME_LIMIT_MS = 2_000;

const runWork = new Script('work()');
let context: { work?: () => unknown } | undefined;

/**
 * Reads arguments by a server's schema, which is compiled at the first call. A `pattern` can take
 * years over a short text, so reading has a time limit. `onUnusable` hears of a schema that fails.
 */
export function untrustedReader(
  schema: JsonSchema,
  onUnusable: (reason: unknown) => void,
): ArgumentReader {
  let read: ArgumentReader | undefined;
  const unusable = (reason: unknown) => {
    onUnusable(reason);
    return new Refusal('internal_error', 'The call did not run: the tool has an unusable schema.');
  };
  return (raw, limits) => {
    try {
      read ??= argumentReader(jsonSchemaType(schema));
    } catch (error) {
      throw unusable(error);
    }
    try {
      return withinTimeLimit(() => read!(raw, limits));
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw unusable(`checking arguments by its schema took over ${TIME_LIMIT_MS} ms`);
    }
  };
}

/** `vm` is used only for its timeout, which is the one way to stop a regular expression. */
function withinTimeLimit(work: () => unknown): unknown {
  if (!context) loadReaders();
  context ??= createContext({});
  context.work = work;
  try {
    return runWork.runInContext(context, { timeout: TIME_LIMIT_MS });
  } finally {
    context.work = undefined;
  }
}

/** Much of the reader loads on first use. Stopped halfway, that would break it for all tools. */
function loadReaders(): void {
  try {
    argumentReader(jsonSchemaType({ type: 'object', required: ['a'] }))({}, DEFAULT_LIMITS);
  } catch {
    // The arguments are wrong on purpose, since the code that explains errors must load too.
  }
}
