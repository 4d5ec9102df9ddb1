import { DEFAULT_LIMITS, type Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { ToolCall } from '../core/tool-call';
import { wrongArgument } from '../runtime/messages';
import { constructOnce } from './construct-once';
import type { Store } from './journal/batch-records';
import type { Journal } from './journal/journal';
import { MemoryJournal } from './journal/memory-journal';
import type { Turn } from './journal/names';
import { WEEK_MS } from './journal/record';
import { Running } from './journal/running';
import type { DispatcherOptions, DispatchOptions, Hooks } from './options';
import { atMost } from './schedule/interrupter';
import { Schedule } from './schedule/schedule';

type Hook<Name extends keyof Hooks> = NonNullable<Hooks[Name]>;

/** A dispatcher's options with their defaults. Each list of hooks is in the order of its use. */
export interface Settings {
  readonly resolve: Hook<'resolve'>;
  readonly authorize: readonly Hook<'authorize'>[];
  readonly approve: readonly Hook<'approve'>[];
  readonly middleware: readonly Middleware[];
  readonly mapError: readonly Hook<'mapError'>[];
  readonly onError: readonly Hook<'onError'>[];
  readonly onEvent: readonly Hook<'onEvent'>[];
  readonly host: unknown;
  readonly principal: Hooks['principal'];
  /** The view acts for one user, so whatever it stores needs a principal. */
  readonly hasIdentity: boolean;
  /** Only a view from `forTurn` has one. */
  readonly turn?: Turn;
  readonly timeoutMs: number;
  readonly expiresInMs: number;
  readonly limits: Limits;

  // The rest is shared with every view.
  readonly journal: Journal;
  /** The program has named no journal. */
  readonly hasDefaultJournal: boolean;
  /** The journal and the receipts, for work outside a batch. A batch uses its own `BatchStore`. */
  readonly store: Store;
  readonly running: Running;
  readonly schedule: Schedule;
  /** The conversations in which this process has left a call retryable, oldest first. */
  readonly leftRetryable: Set<string>;
}

export function settingsOf(options: DispatcherOptions): Settings {
  const { journal = new MemoryJournal(), transactions, timeoutMs = 60_000 } = options;
  const givenLimits = Object.entries(options.limits ?? {}).filter(([, value]) => value != null);
  const limits = Object.freeze({ ...DEFAULT_LIMITS, ...Object.fromEntries(givenLimits) });
  const store: Store = {
    limits,
    transactions: transactions && {
      run: (...given) => transactions.run(...given),
      // Bounded, since a pool that the tools have filled may never give it a connection.
      settle: (...given) =>
        atMost(timeoutMs, transactions.settle(...given), () => {
          throw new Error(`A receipt could not be read within ${timeoutMs} ms.`);
        }),
    },
    // A client that queues commands while it is offline would never fail, so the wait is bounded.
    ask: async (operation) =>
      atMost(timeoutMs, operation(journal), () => {
        throw journalTooSlow(timeoutMs);
      }),
    report: (error) => report(settings, error, { name: '' }),
  };
  const withoutHooks: Settings = {
    ...{ authorize: [], approve: [], middleware: [], mapError: [], onError: [], onEvent: [] },
    ...{ host: undefined, principal: undefined, hasIdentity: false },
    resolve: constructOnce(),
    expiresInMs: options.expiresInMs ?? WEEK_MS,
    ...{ timeoutMs, limits, journal, store },
    hasDefaultJournal: options.journal === undefined,
    running: new Running(store),
    schedule: new Schedule(options.maxConcurrency ?? 8, options.locks),
    leftRetryable: new Set(),
  };
  // Only a view's `resolve` stands for a user. The dispatcher's own serves everyone.
  const settings = { ...addHooks(withoutHooks, options), hasIdentity: !!options.hasIdentity };
  return settings;
}

export const journalTooSlow = (ms: number) =>
  new Error(`The journal did not answer within ${ms} ms.`);

/** A view's settings. It can add to its dispatcher's rules but not lift them, so those come first. */
export function addHooks(settings: Settings, hooks: Hooks): Settings {
  return {
    ...settings,
    host: hooks.host ?? settings.host,
    principal: hooks.principal ?? settings.principal,
    hasIdentity: settings.hasIdentity || Boolean(hooks.hasIdentity ?? hooks.resolve),
    resolve: hooks.resolve ?? settings.resolve,
    authorize: settings.authorize.concat(hooks.authorize ?? []),
    approve: settings.approve.concat(hooks.approve ?? []),
    mapError: settings.mapError.concat(hooks.mapError ?? []),
    onError: settings.onError.concat(hooks.onError ?? []),
    onEvent: settings.onEvent.concat(hooks.onEvent ?? []),
    // A view's middleware goes outside the dispatcher's, whose last may never call `next`.
    middleware: [hooks.middleware ?? [], settings.middleware]
      .flat()
      .filter(Boolean)
      .sort((a, b) => Number(b.isOutermost ?? 0) - Number(a.isOutermost ?? 0)),
  };
}

/** On whose behalf a batch runs. Throws if it has an identity that nothing names. */
export function principalOf(
  { principal, hasIdentity }: Settings,
  { state, resolve, caller }: DispatchOptions,
): string | undefined {
  if (caller !== undefined && (!principal || (state === undefined && !hasIdentity))) return caller;
  if (principal) {
    const named = nameOf(state, principal);
    const isId = typeof named === 'bigint' || Number.isFinite(named);
    if (isId || (typeof named === 'string' && named !== '')) return String(named);
    throw wrongArgument('"principal" must give text or a number, such as String(user.id)', named);
  }
  if (state === undefined && !resolve && !hasIdentity) return undefined;
  throw new TypeError(
    'This call is made for a user and has a record, so toolbind must know whose it is. Write ' +
      'new Dispatcher({ principal: (state) => state.id }) or, under Nest, ' +
      'ToolbindModule.forRoot({ principal: (request) => request.user.id }).',
  );
}

function nameOf(state: unknown, principal: Hook<'principal'>): unknown {
  try {
    return principal(state);
  } catch (cause) {
    if (state !== undefined || !(cause instanceof TypeError)) throw cause;
    throw new TypeError('"principal" found no user. Pass the `state` of whoever sent the batch.', {
      cause,
    });
  }
}

/** Tells `onError` of an exception that the model does not read. Never throws. */
export function report({ onError }: Settings, error: unknown, call: ToolCall): void {
  const log = () => console.error('toolbind: the call to %j failed:', call.name, error);
  if (onError.length === 0) log();
  for (const listener of onError) {
    new Promise((resolve) => resolve(listener(error, call))).catch(log);
  }
}
