import type { Handover } from '../core/handover';
import { DEFAULT_LIMITS, type Limits } from '../core/limits';
import type { Middleware } from '../core/middleware';
import type { Decision, PausedCall } from '../core/pause';
import type { ToolCall, ValidatedCall } from '../core/tool-call';
import type { Progress, ToolContext } from '../core/tool-context';
import type { ToolEvent } from '../core/tool-event';
import { isRecord } from '../json/json-schema';
import type { ToolRegistry } from '../registry/tool-registry';
import { EXPIRY_RULE, isExpiry, isTimeout, TIMEOUT_RULE } from '../registry/check-tool';
import { quote, wrongArgument } from '../runtime/messages';
import { isMisspelling } from '../runtime/nearest-name';
import type { Journal, Transactions } from './journal/journal';
import type { Locks } from './schedule/locks';

// Hooks that take a context are declared as methods. That makes a `Dispatcher<User>` assignable
// to a plain `Dispatcher`, which is what code that passes `state` through asks for.

/** What `authorize` says of a call. */
export type Verdict = boolean | string | { ask: string };

/** What a dispatcher takes, and what a view from `with` adds to it. */
export interface Hooks<State = unknown> {
  /**
   * Your container's look-up: gives the instance of a service class, or a promise of it. Asked once
   * per class per batch. Default: `new type()`, once.
   */
  resolve?(
    this: void,
    type: new (...args: unknown[]) => object,
    context: ToolContext<State>,
  ): unknown;
  /**
   * Says whether the caller may make a call, before anyone is asked to approve it. Only `true` lets
   * it go on. A string is the reason that the model reads. `{ ask }` holds the call for approval,
   * and gives the approver that reason.
   */
  authorize?(
    this: void,
    call: ValidatedCall,
    context: ToolContext<State>,
  ): Verdict | Promise<Verdict>;
  /**
   * Names the user behind a `state`, such as by their id. A batch belongs to the principal who first
   * sent it, and nobody else can repeat, resume or read it.
   */
  principal?(this: void, state: State): string | number | bigint;
  /** Decides a call that would otherwise pause. `undefined` leaves it undecided. */
  approve?(
    this: void,
    call: PausedCall,
    context: ToolContext<State>,
  ): Decision | undefined | Promise<Decision | undefined>;
  /** The first is the outermost. */
  middleware?: Middleware<State> | readonly Middleware<State>[];
  /** Gives what the model may read of a service's own exception. `undefined` leaves it masked. It cannot be async. */
  mapError?(this: void, error: unknown, context: ToolContext<State>): string | undefined;
  /** Gets the real exception behind an `internal_error`. Default: writes it to stderr. */
  onError?: (error: unknown, call: ToolCall) => unknown;
  /** Told what happens to each call. If it throws, `onError` hears of it and the batch goes on. */
  onEvent?: (event: ToolEvent) => unknown;
  /** For an integration: what its hooks and tools find as `context.host`, such as the request. */
  host?: unknown;
  /** For an integration: the view acts for one user, so what it stores needs a `principal`. */
  hasIdentity?: true;
}

/** What `new Dispatcher()` takes. */
export interface DispatcherOptions<State = unknown> extends Hooks<State> {
  /** Default: the global registry. */
  registry?: ToolRegistry;
  /** How many Parallel calls of one batch or conversation run at once. Default: 8. */
  maxConcurrency?: number;
  /** How long a call may run, unless its tool says otherwise. Default: 60,000. */
  timeoutMs?: number;
  /** Limits on the size of calls and results, in place of the defaults. */
  limits?: Partial<Limits>;
  /** Remembers the batches that have an `idempotencyKey`. Default: a `MemoryJournal`. */
  journal?: Journal;
  /** How long a pause waits for its decision, unless its tool says otherwise. Default: a week. */
  expiresInMs?: number;
  /** Runs the tools that are `transactional`, such as `PostgresTransactions` does. */
  transactions?: Transactions;
  /** Keeps locks, and each conversation's writes, apart among all dispatchers that share it. Needs a `journal`. */
  locks?: Locks;
}

/** What `dispatch` and `respond` take, for one batch. */
export interface DispatchOptions<State = unknown> extends Pick<
  Hooks<State>,
  'resolve' | 'onEvent'
> {
  /** Reaches tools as `context.state`. It is never stored or shown to the model. */
  state?: State;
  /** Finished calls keep their results, running ones get their signal, and none starts. */
  signal?: AbortSignal;
  /** Gets what tools report through `context.progress`. */
  onProgress?: (update: Progress & { callId: string; name: string }) => unknown;
  /** Batches with the same id keep one order, by arrival. */
  conversationId?: string;
  /** Names this batch, so that it can pause and its writes run at most once. */
  idempotencyKey?: string;
  /**
   * For a request that goes on with a stored turn: the `idempotencyKey` of each reply to the same
   * message that the history holds, unless it holds a `retryable` result for that reply. A write that
   * equals one of theirs is then a new one, and no repeat. Add the keys that it holds for `unansweredTurns`.
   */
  turnKeys?: readonly string[];
  /**
   * As `turnKeys`, for replies whose writes the model may also send again by mistake: the history
   * shows an error that may have been `retryable`, or the request is a retry. For each write that
   * has run, one equal call is refused with its result, so that the model says whether it wants another.
   */
  doubtfulKeys?: readonly string[];
  /**
   * The ids of earlier messages whose answers the history lacks, wholly or in part. If one of them has
   * made an equal write that is not under `turnKeys`, one call is refused, and the model is told why.
   * If that write has not started, it is closed when this one starts.
   */
  unansweredTurns?: readonly string[];
  /** Ends the pauses of a paused batch, by the ids of their results. */
  decisions?: Readonly<Record<string, Decision>>;
  /**
   * For a host that knows who calls: the principal, if the dispatcher has no `principal` or there
   * is no `state` to give it.
   */
  caller?: string;
  /**
   * For a host whose callers send a call again without a key. If the caller `hasLeft` when a write
   * ends, the next equal call for the same `to`, principal and conversation gets its result, for ten
   * minutes. Each request needs an `idempotencyKey` of its own.
   */
  redelivery?: { to: string; hasLeft(): Promise<boolean> };
  /** Once a write has failed or been denied, the batch's later writes are `aborted`. */
  stopOnError?: boolean;
  /**
   * Runs the one call that another dispatcher has handed over, and which that one has ordered and
   * locked. For a write, `dispatch` then resolves only when the call has really ended.
   */
  handover?: Handover;
}

/** What `resume` takes. The rest is in the batch's record. */
export type ResumeOptions<State = unknown> = Omit<
  DispatchOptions<State>,
  | 'conversationId'
  | 'idempotencyKey'
  | 'turnKeys'
  | 'doubtfulKeys'
  | 'unansweredTurns'
  | 'stopOnError'
  | 'handover'
  | 'redelivery'
>;

/** What `settle` takes. Pass the `state` and `conversationId` that `dispatch` got, or would have. */
export interface SettleOptions<State = unknown> extends Omit<
  DispatchOptions<State>,
  'decisions' | 'stopOnError' | 'handover' | 'redelivery'
> {
  /** The key under which the calls were, or would have been, dispatched. */
  idempotencyKey: string;
  /**
   * When the model sent the calls, or any time before. If the journal has forgotten nothing since,
   * a write without a record did not run. Without this, its outcome is unknown.
   */
  repliedAt?: Date | number | string;
  /**
   * The id of the user's message that the calls were to answer, as given to `forTurn`. A reply that
   * was never dispatched has no record of it, and another request of that turn may have made its writes.
   * `turnKeys` tells those from the writes that the history has already.
   */
  turn?: string;
  /**
   * The user's no to some of the calls, which is then recorded as such. Any other decision is left
   * out. With this, even if it is empty, a batch that has no record is a `JournalError`.
   */
  decisions?: Readonly<Record<string, Decision>>;
}

/** What `inspect` takes. */
export interface InspectOptions<State = unknown> extends Pick<
  DispatchOptions<State>,
  | 'state'
  | 'signal'
  | 'resolve'
  | 'conversationId'
  | 'idempotencyKey'
  | 'turnKeys'
  | 'doubtfulKeys'
  | 'unansweredTurns'
  | 'caller'
> {
  /**
   * A write will run first and may make this call valid. An invalid call to a tool with
   * `approval: true` is then pending, with its arguments as they were sent.
   */
  afterWrite?: boolean;
  /** The call is being resumed: if it has no record, that is a `JournalError`, and it gets none. */
  decisions?: Record<string, never>;
}

const HOOKS: (keyof Hooks)[] = [
  ...(['resolve', 'authorize', 'approve', 'middleware', 'mapError'] as const),
  ...(['onError', 'onEvent', 'principal', 'host', 'hasIdentity'] as const),
];
const OF_DISPATCHER: (keyof DispatcherOptions)[] = [
  ...HOOKS,
  ...(['registry', 'maxConcurrency', 'timeoutMs', 'limits'] as const),
  ...(['journal', 'locks', 'expiresInMs', 'transactions'] as const),
];
const OF_ANY_BATCH = ['state', 'signal', 'resolve', 'onEvent', 'onProgress', 'caller'] as const;
const OF_HISTORY = ['turnKeys', 'doubtfulKeys', 'unansweredTurns'] as const;
const KEYS = ['conversationId', 'idempotencyKey', ...OF_HISTORY] as const;

const OPTIONS = {
  'new Dispatcher()': new Set<string>(OF_DISPATCHER),
  'dispatch()': new Set<string>([
    ...OF_ANY_BATCH,
    ...KEYS,
    'decisions',
    'stopOnError',
    'handover',
    'redelivery',
  ]),
  'resume()': new Set<string>([...OF_ANY_BATCH, 'decisions']),
  'settle()': new Set<string>([...OF_ANY_BATCH, ...KEYS, 'decisions', 'repliedAt', 'turn']),
  'inspect()': new Set<string>([...OF_ANY_BATCH, ...KEYS, 'decisions', 'afterWrite']),
};
type Owner = keyof typeof OPTIONS;

/**
 * Throws for an option that is misspelt or belongs elsewhere: `{ authorise }` would let every call
 * through. Other keys are left alone, since programs pass objects with more than options in them.
 */
function checkNames(owner: Owner, options: object): void {
  const known = OPTIONS[owner];
  for (const name in options) {
    if (known.has(name) || Reflect.get(options, name) === undefined) continue;
    const problem = `${owner} has no option ${quote(name)}.`;
    const meant = [...known].find((option) => isMisspelling(name, option));
    if (meant && meant in options) continue;
    if (meant) throw new TypeError(`${problem} Did you mean "${meant}"?`);
    for (const [other, its] of Object.entries(OPTIONS)) {
      const there = [...its].find((option) => isMisspelling(name, option));
      if (!there) continue;
      const isHook = (HOOKS as string[]).includes(there);
      const fix = isHook ? `Use dispatcher.with({ ${there} }).` : `"${there}" is one of ${other}.`;
      throw new TypeError(`${problem} ${fix}`);
    }
  }
}

/** The most that `maxDepth` can be. Reading arguments recurses once per level, and the stack is finite. */
const DEEPEST = 512;

export function checkDispatcherOptions(options: DispatcherOptions): void {
  checkNames('new Dispatcher()', options);
  checkHookTypes(options);
  const { maxConcurrency, timeoutMs, expiresInMs, limits } = options;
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
  if (expiresInMs !== undefined && !isExpiry(expiresInMs)) throw new RangeError(EXPIRY_RULE);
  checkStores(options);
}

function checkStores({ journal, locks, transactions }: DispatcherOptions): void {
  if (locks !== undefined && typeof locks?.acquire !== 'function') {
    throw wrongArgument('"locks" must be locks, such as new RedisLocks(redis)', locks);
  }
  if (locks && !journal) {
    throw new TypeError(
      'Shared "locks" need a "journal" that the same dispatchers share. Otherwise a keyed write ' +
        'would run once in each of them.',
    );
  }
  if (journal !== undefined && typeof journal?.replace !== 'function') {
    throw wrongArgument(
      '"journal" must be a journal, such as new PostgresJournal(pool). One of your own needs the ' +
        'methods of Journal in toolbind/extend',
      journal,
    );
  }
  if (transactions !== undefined && typeof transactions?.settle !== 'function') {
    throw wrongArgument(
      '"transactions" must be such as new PostgresTransactions(open)',
      transactions,
    );
  }
}

/** Refuses any other key than a hook's. A view often guards a request, so none may be ignored. */
export function checkHooks(hooks: Hooks): void {
  const stray = Object.keys(hooks).find((name) => !(HOOKS as string[]).includes(name));
  if (stray !== undefined) {
    throw new TypeError(`with() has no option "${stray}". It has ${HOOKS.join(', ')}.`);
  }
  checkHookTypes(hooks);
}

function checkHookTypes({ principal }: Hooks): void {
  if (principal === undefined || typeof principal === 'function') return;
  throw wrongArgument('"principal" must be a function, such as (user) => user.id', principal);
}

export function checkBatchOptions(owner: Owner, options: DispatchOptions): void {
  checkNames(owner, options);
  const { idempotencyKey, conversationId, caller, decisions } = options;
  const needsKey = owner === 'settle()' || idempotencyKey !== undefined;
  if (needsKey && (typeof idempotencyKey !== 'string' || !idempotencyKey)) {
    throw new TypeError('idempotencyKey must be a string that is not empty.');
  }
  // 42 and "42", or two equal ObjectIds, would be two conversations.
  if (conversationId !== undefined && typeof conversationId !== 'string') {
    throw wrongArgument('conversationId must be a string, such as String(id)', conversationId);
  }
  if (caller !== undefined && typeof caller !== 'string') {
    throw wrongArgument('"caller" must be a string', caller);
  }
  const { turn } = options as SettleOptions;
  if (turn !== undefined && (typeof turn !== 'string' || !turn)) {
    throw wrongArgument('"turn" must be the id of the user\'s message, as text', turn);
  }
  for (const name of OF_HISTORY) {
    const keys = options[name];
    if (keys === undefined || (Array.isArray(keys) && keys.every((key) => typeof key === 'string')))
      continue;
    throw wrongArgument(`"${name}" must be an array of strings`, keys);
  }
  if (decisions === undefined) return;
  if (idempotencyKey === undefined && owner !== 'resume()') {
    throw new TypeError('decisions need the idempotencyKey under which the batch was paused.');
  }
  if (!Object.values(decisions).every(isDecision)) {
    throw new TypeError(`Each of the decisions ${NO_DECISION}`);
  }
}

/** Whether each form of decision is text, or may be anything. */
const FORMS: Record<string, 'text' | 'any' | undefined> = {
  deny: 'text',
  error: 'text',
  arguments: 'any',
  answer: 'any',
  result: 'any',
};

/** Whether a value has the shape of a decision. They often come straight from a request's body. */
export function isDecision(value: unknown): value is Decision {
  if (!isRecord(value)) return typeof value === 'boolean';
  const [key = '', ...others] = Object.keys(value);
  if (others.length > 0 || !Object.hasOwn(FORMS, key)) return false;
  return FORMS[key] === 'any' || typeof value[key] === 'string';
}

export const NO_DECISION =
  'must be true or false, or one of { deny: "Why." }, { arguments }, { answer }, { result } and ' +
  '{ error: "Why." }.';
