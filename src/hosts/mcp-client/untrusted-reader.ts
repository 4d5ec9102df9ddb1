import { DEFAULT_LIMITS } from '../../core/limits';
import { type JsonSchema, Refusal } from '../../index';
import { withinTimeLimit } from '../../runtime/time-limit';
import { jsonSchemaType } from '../../schema/external';
import { argumentReader, type ArgumentReader } from '../../schema/read-arguments';

const TIME_LIMIT_MS = 2_000;

let areReadersLoaded = false;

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
    loadReaders();
    try {
      return withinTimeLimit(TIME_LIMIT_MS, () => read!(raw, limits));
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw unusable(`checking arguments by its schema took over ${TIME_LIMIT_MS} ms`);
    }
  };
}

/** Much of the reader loads on first use. Stopped halfway, that would break it for all tools. */
function loadReaders(): void {
  if (areReadersLoaded) return;
  areReadersLoaded = true;
  try {
    argumentReader(jsonSchemaType({ type: 'object', required: ['a'] }))({}, DEFAULT_LIMITS);
  } catch {
    // The arguments are wrong on purpose, since the code that explains errors must load too.
  }
}
