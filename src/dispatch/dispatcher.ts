import { assertFormat, type Format } from '../core/format';
import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { isTimeout, TIMEOUT_RULE } from '../registry/check-tool';
import type { Narrowing } from '../registry/narrowing';
import type { ToolFilter } from '../registry/tool-sets';
import { registry as globalRegistry, ToolRegistry } from '../registry/tool-registry';
import { brand } from '../runtime/classes';
import { wrongArgument } from '../runtime/messages';
import type { View } from './batch';
import type { Calls } from './calls';
import {
  checkBatchOptions,
  checkDispatcherOptions,
  checkHooks,
  type DispatcherOptions,
  type DispatchOptions,
  type Hooks,
  type InspectOptions,
  type ResumeOptions,
  type SettleOptions,
} from './options';
import type { Settings } from './settings';
import { ViewTools, type Wrapper } from './view';

/** Loaded by the first `new Dispatcher()`. A process that only loads decorated services needs none of it. */
let engine: typeof import('./engine');

// Registered symbols, so that another copy of the package can use this one's dispatchers.
const SETTINGS = Symbol.for('toolbind.settings.2');
const TOOLS = Symbol.for('toolbind.tools.1');

/** Runs a model's calls: validated, in order, and at most once. `State` types `context.state`. */
export class Dispatcher<State = unknown> {
  /** The tools that this dispatcher describes and runs. */
  readonly registry: ToolRegistry;
  /** @internal */
  private readonly [SETTINGS]: Settings;
  /** @internal */
  private readonly [TOOLS]: ViewTools;

  /** Throws a `ToolDefinitionError` if a tool is declared wrongly. */
  constructor(options: DispatcherOptions<State> = {}) {
    engine ??= require('./engine') as typeof engine;
    assertNoOverride(this);
    this.registry = registryOf(options as DispatcherOptions);
    this[TOOLS] = new ViewTools(this.registry);
    checkDispatcherOptions(options as DispatcherOptions);
    this[SETTINGS] = engine.settingsOf(options as DispatcherOptions);
    this.registry.toolInfos();
  }

  /** The definitions to send to a model. */
  describe<Definitions, Options = never>(
    format: Pick<Format<Definitions, never, never, unknown, Options>, 'describe'>,
    options?: NoInfer<Options>,
  ): Definitions {
    return this.registry.describe(format, options);
  }

  /** Gives exactly one result for each call, in call order. A model's mistake never throws. */
  async dispatch(
    calls: readonly ToolCall[] | AsyncIterable<ToolCall>,
    options: DispatchOptions<State> = {},
  ): Promise<ToolResult[]> {
    checkBatchOptions('dispatch()', options);
    return await new engine.Batch(viewOf(this), options).run(calls);
  }

  /** Runs the calls in a reply, and gives what to append. Throws if a call is pending. */
  async respond<Reply, Messages>(
    format: Pick<Format<unknown, Reply, never, Messages>, 'parse' | 'reply'>,
    reply: NoInfer<Reply>,
    options?: DispatchOptions<State>,
  ): Promise<Messages> {
    assertFormat(format, 'parse');
    const results = await this.dispatch(format.parse(reply, this.runnable), options);
    assertAnswered(results);
    return format.reply(results);
  }

  /**
   * Dispatches the whole batch of the call `ref` again, from the stored calls, as after
   * `calls.decide`. Pass the `state` of the principal who sent it. After a retried turn, the results
   * have the ids of the request that `ref` is from.
   */
  async resume(ref: string, options: ResumeOptions<State> = {}): Promise<ToolResult[]> {
    checkBatchOptions('resume()', options);
    const { calls, lacksArguments, ...sent } = await engine.storedBatch(ref, this[SETTINGS].store);
    return new engine.Batch(viewOf(this), { ...options, ...sent }).resume(calls, lacksArguments);
  }

  /**
   * Answers the calls of a reply that was left open, so that the history is valid again. It gives
   * what is recorded, waits for what is running, and closes what has not started. It runs nothing.
   * Call it on the request's view from `forTurn`: if the reply is of an earlier turn, no late retry of
   * that turn makes its writes. If a result is `retryable`, the journal has failed: settle again.
   */
  async settle(calls: readonly ToolCall[], options: SettleOptions<State>): Promise<ToolResult[]> {
    checkBatchOptions('settle()', options ?? {});
    return new engine.Batch(viewOf(this), options).settle(calls, options);
  }

  /** The recorded calls of all principals, for an operator. It checks nobody's rights. */
  get calls(): Calls {
    return new engine.Calls(this[SETTINGS], this.runnable);
  }

  /**
   * Starts no more writes, and waits until the running ones, abandoned ones too, are recorded and have
   * freed their locks. After `timeoutMs`, by default the dispatcher's, it says how many have not.
   */
  async drain({ timeoutMs = this[SETTINGS].timeoutMs } = {}): Promise<{ unfinished: number }> {
    if (timeoutMs !== 0 && !isTimeout(timeoutMs)) throw new RangeError(TIMEOUT_RULE);
    const { running } = this[SETTINGS];
    running.isDraining = true;
    await engine.atMost(timeoutMs, running.idle(), () => {});
    return { unfinished: running.writes };
  }

  /**
   * A view for one request, which answers the user's message with this id. If the request is retried
   * and the model makes the same write again, under any call id, it does not run again.
   */
  forTurn(id: string): this {
    if (typeof id !== 'string' || id === '') {
      throw wrongArgument("forTurn() needs the id of the user's message, as text", id);
    }
    return createView(this, this[TOOLS], { ...this[SETTINGS], turn: new engine.Turn(id) });
  }

  /** A view that describes and runs fewer tools. It shares order, locks and the journal. */
  filter(filter: ToolFilter): Dispatcher<State> {
    const { own, wrappers } = this[TOOLS];
    return createView(this, new ViewTools(own.filter(filter), wrappers), this[SETTINGS]);
  }

  /**
   * A view in which one tool has another description, or fewer allowed values. What is shown is
   * also enforced.
   *
   * @example dispatcher.narrow('pay', { allow: { card: user.cards } })
   */
  narrow(name: string, narrowing: Narrowing): Dispatcher<State> {
    const { own, wrappers } = this[TOOLS];
    return createView(this, new ViewTools(own.narrow(name, narrowing), wrappers), this[SETTINGS]);
  }

  /**
   * A view with further hooks, such as one request's. They are asked after this dispatcher's, and its
   * middleware goes around this one's. It shares order, locks and the journal.
   */
  with(hooks: Hooks<State>): Dispatcher<State> {
    checkHooks(hooks as Hooks);
    return createView(this, this[TOOLS], engine.addHooks(this[SETTINGS], hooks as Hooks));
  }

  /**
   * Lets a conversation's writes start again behind one whose outcome is unknown, without waiting
   * for that one to end. Says whether this process had such a write.
   */
  releaseConversation(conversationId: string): boolean {
    return this[SETTINGS].schedule.release(conversationId);
  }

  // The rest is for integrations: hosts that call tools, and sets of tools that wrap others.

  /**
   * A view whose tools are made of this one's, as `withSearch` and `withCode` do. A later `filter`
   * or `narrow` acts on the tools inside, so `wrapper` never sees one that the view hides.
   */
  wrap(wrapper: Wrapper): this {
    const { own, wrappers } = this[TOOLS];
    return createView(this, new ViewTools(own, [...wrappers, wrapper]), this[SETTINGS]);
  }

  /** Every tool that a call can reach. On a view from `wrap`, `registry` has only the described. */
  get runnable(): ToolRegistry {
    return this[TOOLS].runnable;
  }

  /** The real call behind one to a stand-in, such as `call_tool`. Any other call is given back. */
  unwrap(call: ToolCall): ToolCall {
    return this[TOOLS].unwrap(call, this.limits);
  }

  /** The limits in force, with their defaults. */
  get limits(): Readonly<Limits> {
    return this[SETTINGS].limits;
  }

  /**
   * Says, without running it, what would stop a call: an error or a pending result. `undefined`
   * means that nothing would, or that a pause is left to `approve`. Under an `idempotencyKey`, what
   * the pause shows is recorded, as `dispatch([call])` would record it.
   */
  async inspect(
    call: ToolCall,
    options: InspectOptions<State> = {},
  ): Promise<ToolResult | undefined> {
    checkBatchOptions('inspect()', options);
    return new engine.Batch(viewOf(this), options).inspect(call, options.afterWrite === true);
  }

  /** Whether the view has such a hook. With `authorize` any call may pause, and `approve` may end a pause. */
  hasHook(name: 'authorize' | 'approve'): boolean {
    return this[SETTINGS][name].length > 0;
  }

  /** Whether both are views of one dispatcher, and so keep one order. */
  sharesOrderWith(other: Dispatcher): boolean {
    return other[SETTINGS].schedule === this[SETTINGS].schedule;
  }

  /** Passes an exception to `onError`. Never throws. */
  reportError(error: unknown, call: ToolCall): void {
    engine.report(this[SETTINGS], error, call);
  }

  static {
    brand(this, 'Dispatcher');
  }
}

function viewOf(dispatcher: Dispatcher): View {
  const unwrap = (call: ToolCall) => dispatcher.unwrap(call);
  return { tools: dispatcher.runnable, unwrap, settings: dispatcher[SETTINGS] };
}

/** A copy of a dispatcher with other tools and settings. */
function createView<Original extends Dispatcher>(
  original: Original,
  tools: ViewTools,
  settings: Settings,
): Original {
  // Leave out methods that a subclass has bound to the original: they would bypass the view.
  const fields = Object.entries(original).filter(([key]) => !(key in Dispatcher.prototype));
  const view = Object.create(Object.getPrototypeOf(original) as object) as Original;
  const own = { registry: tools.described, [TOOLS]: tools, [SETTINGS]: settings };
  return Object.assign(view, Object.fromEntries(fields), own);
}

/** Refuses an override of `dispatch` or `respond`: nested calls, steps and resumes would bypass it. */
function assertNoOverride(dispatcher: Dispatcher): void {
  for (const method of ['dispatch', 'respond'] as const) {
    if (dispatcher[method] === Dispatcher.prototype[method]) continue;
    throw new TypeError(
      `${dispatcher.constructor.name} overrides ${method}(), which not every call passes. ` +
        'Move that code to the hooks: authorize, middleware or onEvent.',
    );
  }
}

function registryOf(options: DispatcherOptions): ToolRegistry {
  // Refuse a bare registry: read as options, it would give a dispatcher over every tool in the process.
  if (options instanceof ToolRegistry) throw new TypeError('Write new Dispatcher({ registry }).');
  const { registry = globalRegistry } = options;
  if (registry instanceof ToolRegistry) return registry;
  throw wrongArgument('"registry" must be a registry, such as ToolRegistry.of(Orders)', registry);
}
