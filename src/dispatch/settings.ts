import { DEFAULT_LIMITS, type Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { ToolCall } from '../core/tool-call';
import { constructOnce } from './construct-once';
import type { Journal } from './journal/journal';
import { MemoryJournal } from './journal/memory-journal';
import type { DispatcherOptions, Hooks } from './options';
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
  readonly timeoutMs: number;
  readonly limits: Limits;
  /** The journal and the schedule are shared with every view. */
  readonly journal: () => Journal;
  readonly schedule: Schedule;
}

export function settingsOf(options: DispatcherOptions): Settings {
  const givenLimits = Object.entries(options.limits ?? {}).filter(([, value]) => value != null);
  let { journal } = options;
  // An eviction concerns no call in progress, so it goes to the dispatcher's own `onError`.
  const onEviction = options.onError && ((error: Error) => report(settings, error, { name: '' }));
  const withoutHooks: Settings = {
    resolve: constructOnce(),
    authorize: [],
    approve: [],
    middleware: [],
    mapError: [],
    onError: [],
    onEvent: [],
    host: undefined,
    timeoutMs: options.timeoutMs ?? 60_000,
    limits: Object.freeze({ ...DEFAULT_LIMITS, ...Object.fromEntries(givenLimits) }),
    journal: () => (journal ??= new MemoryJournal({ onEviction })),
    schedule: new Schedule(options.maxConcurrency ?? 8, options.locks),
  };
  const settings = addHooks(withoutHooks, options);
  return settings;
}

/** A view can add to its dispatcher's rules but not lift them, so the dispatcher's come first. */
export function addHooks(settings: Settings, hooks: Hooks): Settings {
  return {
    ...settings,
    host: hooks.host ?? settings.host,
    resolve: hooks.resolve ?? settings.resolve,
    authorize: settings.authorize.concat(hooks.authorize ?? []),
    approve: settings.approve.concat(hooks.approve ?? []),
    mapError: settings.mapError.concat(hooks.mapError ?? []),
    onError: settings.onError.concat(hooks.onError ?? []),
    onEvent: settings.onEvent.concat(hooks.onEvent ?? []),
    // Around the dispatcher's own, whose last may send the call elsewhere and never call `next`.
    middleware: [hooks.middleware ?? [], settings.middleware].flat().filter(Boolean),
  };
}

/** Tells `onError` of an exception that the model does not read. Never throws. */
export function report({ onError }: Settings, error: unknown, call: ToolCall): void {
  const log = () => console.error('toolbind: the call to %j failed:', call.name, error);
  if (onError.length === 0) log();
  for (const listener of onError) {
    new Promise((resolve) => resolve(listener(error, call))).catch(log);
  }
}
