import { DEFAULT_LIMITS } from '../core/limits';
import { isTimeout, TIMEOUT_RULE } from '../registry/check-tool';
import { wrongArgument } from '../runtime/messages';
import { nearMissCheck } from './near-misses';
import type { DispatcherOptions, DispatchOptions, Hooks } from './options';
import { isDecision } from './pauses/decision';

const HOOKS: (keyof Hooks)[] = [
  'resolve',
  'authorize',
  'approve',
  'middleware',
  'mapError',
  'onError',
  'onEvent',
  'host',
];

const warnAboutDispatcher = nearMissCheck('new Dispatcher()', [
  ...HOOKS,
  ...(['registry', 'maxConcurrency', 'timeoutMs', 'limits', 'journal', 'locks'] as const),
] satisfies (keyof DispatcherOptions)[]);

const warnAboutDispatch = nearMissCheck('dispatch()', [
  ...(['state', 'signal', 'resolve', 'onEvent', 'onProgress', 'stopOnError'] as const),
  ...(['conversationId', 'idempotencyKey', 'decisions', 'handover'] as const),
] satisfies (keyof DispatchOptions)[]);

/** Reading arguments recurses once per level, and the stack is finite. */
const DEEPEST = 512;

export function checkDispatcherOptions(options: DispatcherOptions): void {
  warnAboutDispatcher(options);
  const { maxConcurrency, timeoutMs, limits, locks } = options;
  const stray = Object.keys(limits ?? {}).find((name) => !(name in DEFAULT_LIMITS));
  if (stray !== undefined) {
    throw new TypeError(`limits.${stray} is not one of ${Object.keys(DEFAULT_LIMITS).join(', ')}.`);
  }
  for (const [name, value] of Object.entries({ maxConcurrency, ...limits })) {
    if (value == null || value === Infinity || (Number.isInteger(value) && value >= 1)) continue;
    throw new RangeError(`${name} must be a whole number of at least 1.`);
  }
  if ((limits?.maxDepth ?? 0) > DEEPEST)
    throw new RangeError(`maxDepth must be at most ${DEEPEST}.`);
  if (timeoutMs !== undefined && !isTimeout(timeoutMs)) throw new RangeError(TIMEOUT_RULE);
  if (locks !== undefined && typeof locks?.acquire !== 'function') {
    throw wrongArgument('"locks" must be locks, such as new RedisLocks(redis)', locks);
  }
}

/** A view often guards a request, so an option that would do nothing there is refused. */
export function checkHooks(hooks: Hooks): void {
  const stray = Object.keys(hooks).find((name) => !(HOOKS as string[]).includes(name));
  if (stray !== undefined) {
    throw new TypeError(`with() has no option "${stray}". It has ${HOOKS.join(', ')}.`);
  }
}

export function checkDispatchOptions(options: DispatchOptions): void {
  warnAboutDispatch(options);
  const { idempotencyKey, decisions } = options;
  if ('authorize' in options && typeof options.authorize === 'function') {
    throw new TypeError('dispatch() takes no "authorize". Use dispatcher.with({ authorize }).');
  }
  if (idempotencyKey !== undefined && (typeof idempotencyKey !== 'string' || !idempotencyKey)) {
    throw new TypeError('idempotencyKey must be a string that is not empty.');
  }
  if (decisions === undefined) return;
  if (idempotencyKey === undefined) {
    throw new TypeError('decisions need the idempotencyKey under which the batch was paused.');
  }
  if (!Object.values(decisions).every(isDecision)) {
    throw new TypeError(
      'Each of the decisions must be true or false, or one of { deny: "Why." }, { arguments }, ' +
        '{ answer }, { result } and { error: "Why." }.',
    );
  }
}
