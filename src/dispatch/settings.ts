import { DEFAULT_LIMITS, type Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { ToolCall } from '../core/tool-call';
import { isTimeout, TIMEOUT_RULE } from '../registry/check-tool';
import type { Journal } from './journal/journal';
import { MemoryJournal } from './journal/memory-journal';
import type { DispatcherOptions, Resolve } from './options';
import { constructOnce } from './construct-once';
import { nearMissCheck } from './near-misses';
import { Conversations } from './schedule/conversations';

/** Reading arguments recurses once per level, and the stack is finite. */
const DEEPEST = 512;

/** A dispatcher's options with their defaults, and the state that it shares with its views. */
export interface Settings {
  resolve: Resolve;
  maxConcurrency: number;
  timeoutMs: number;
  middleware: readonly Middleware[];
  limits: Limits;
  approve: DispatcherOptions['approve'];
  journal: () => Journal;
  conversations: Conversations;
  /** Never throws. */
  report: (error: unknown, call: ToolCall) => void;
}

const warnOfNearMisses = nearMissCheck('new Dispatcher()', [
  'registry',
  'resolve',
  'maxConcurrency',
  'timeoutMs',
  'middleware',
  'onError',
  'limits',
  'approve',
  'journal',
]);

export function settingsOf(options: DispatcherOptions): Settings {
  warnOfNearMisses(options);
  const { maxConcurrency = 8, timeoutMs = 60_000, onError = logError } = options;
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(options.limits ?? {})) {
    if (!(name in limits))
      throw new TypeError(`limits.${name} is not one of ${Object.keys(limits).join(', ')}.`);
    limits[name as keyof Limits] = value ?? limits[name as keyof Limits];
  }
  for (const [name, value] of Object.entries({ maxConcurrency, ...limits })) {
    if (value === Infinity || (Number.isInteger(value) && value >= 1)) continue;
    throw new RangeError(`${name} must be a whole number of at least 1.`);
  }
  if (limits.maxDepth > DEEPEST) throw new RangeError(`maxDepth must be at most ${DEEPEST}.`);
  if (!isTimeout(timeoutMs)) throw new RangeError(TIMEOUT_RULE);

  let { journal } = options;
  return {
    resolve: options.resolve ?? constructOnce(),
    maxConcurrency,
    timeoutMs,
    middleware: [options.middleware ?? []].flat(),
    limits,
    approve: options.approve,
    journal: () => (journal ??= new MemoryJournal()),
    conversations: new Conversations(),
    report(error, call) {
      new Promise((resolve) => resolve(onError(error, call))).catch(() => logError(error, call));
    },
  };
}

function logError(error: unknown, call: ToolCall): void {
  console.error('toolbind: the call to %j failed:', call.name, error);
}
