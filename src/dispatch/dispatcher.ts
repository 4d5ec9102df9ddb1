import { brand } from '../core/brand';
import { assertFormat, type Format } from '../core/format';
import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { wrongArgument } from '../core/wrong-argument';
import type { ToolFilter } from '../registry/tool-filter';
import { registry as globalRegistry, ToolRegistry } from '../registry/tool-registry';
import { checkDispatcherOptions, checkHooks } from './check-options';
import { inspectCall } from './inspect-call';
import type { DispatcherOptions, DispatchOptions, Hooks } from './options';
import { runBatch } from './run-batch';
import type { View } from './scope';
import { addHooks, report, type Settings, settingsOf } from './settings';

const SETTINGS = Symbol.for('toolbind.settings.1');

/** Runs a model's calls: validated, in order, and at most once. `State` types `context.state`. */
export class Dispatcher<State = unknown> {
  /** The tools that this dispatcher describes and runs. */
  readonly registry: ToolRegistry;
  /** @internal */
  private readonly [SETTINGS]: Settings;

  /** Throws a `ToolDefinitionError` if a tool is declared wrongly. */
  constructor(options: DispatcherOptions<State> = {}) {
    this.registry = registryOf(options as DispatcherOptions);
    checkDispatcherOptions(options as DispatcherOptions);
    this[SETTINGS] = settingsOf(options as DispatcherOptions);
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
  dispatch(
    calls: readonly ToolCall[] | AsyncIterable<ToolCall>,
    options: DispatchOptions<State> = {},
  ): Promise<ToolResult[]> {
    return runBatch(calls, viewOf(this), options);
  }

  /** Runs the calls in a reply, and gives what to append. Throws if a call is pending. */
  async respond<Reply, Messages>(
    format: Pick<Format<unknown, Reply, never, Messages>, 'parse' | 'reply'>,
    reply: NoInfer<Reply>,
    options?: DispatchOptions<State>,
  ): Promise<Messages> {
    assertFormat(format, 'parse');
    const results = await this.dispatch(format.parse(reply, this.registry.toolInfos()), options);
    assertAnswered(results);
    return format.reply(results);
  }

  /** A view that describes and runs fewer tools. It shares order, locks and the journal. */
  filter(filter: ToolFilter): Dispatcher<State> {
    return createView(this, this.registry.filter(filter), this[SETTINGS]);
  }

  /** A view with further hooks, such as one request's. It shares order, locks and the journal. */
  with(hooks: Hooks<State>): this {
    checkHooks(hooks as Hooks);
    return createView(this, this.registry, addHooks(this[SETTINGS], hooks as Hooks));
  }

  /**
   * Lets a conversation's writes start again behind one whose outcome is unknown, without waiting
   * for that one to end. Says whether this process had such a write.
   */
  releaseConversation(conversationId: string): boolean {
    return this[SETTINGS].schedule.release(conversationId);
  }

  // What follows is for integrations with hosts that call tools.

  /** The limits in force, with their defaults. */
  get limits(): Readonly<Limits> {
    return this[SETTINGS].limits;
  }

  /**
   * Says, without running it, what would stop a call: an error or a pending result. `undefined`
   * means that nothing would, or that a pause is left to `approve`. Under an `idempotencyKey`, what
   * the pause shows is recorded, as `dispatch([call])` would record it.
   */
  inspect(
    call: ToolCall,
    options: Pick<
      DispatchOptions<State>,
      'state' | 'signal' | 'resolve' | 'conversationId' | 'idempotencyKey'
    > = {},
  ): Promise<ToolResult | undefined> {
    return inspectCall(call, viewOf(this), options);
  }

  /** Whether both are views of one dispatcher, and so keep one order. */
  sharesOrderWith(other: Dispatcher): boolean {
    return other[SETTINGS].schedule === this[SETTINGS].schedule;
  }

  /** Passes an exception to `onError`. Never throws. */
  reportError(error: unknown, call: ToolCall): void {
    report(this[SETTINGS], error, call);
  }

  static {
    brand(this, 'Dispatcher');
  }
}

function viewOf(dispatcher: Dispatcher): View {
  return { tools: dispatcher.registry.source, settings: dispatcher[SETTINGS], dispatcher };
}

/**
 * A view is the dispatcher itself with two members replaced, so that a subclass's overrides and
 * fields hold in it too.
 */
function createView<Original extends Dispatcher>(
  original: Original,
  registry: ToolRegistry,
  settings: Settings,
): Original {
  return new Proxy(original, {
    get(target, key, view): unknown {
      if (key === SETTINGS) return settings;
      if (key === 'registry') return registry;
      // `this.dispatch = this.dispatch.bind(this)` would lead past the view's filter and hooks.
      const isOurs = Object.hasOwn(Dispatcher.prototype, key);
      return Reflect.get(isOurs ? (Object.getPrototypeOf(target) as object) : target, key, view);
    },
  });
}

function registryOf(options: DispatcherOptions): ToolRegistry {
  // Read as options, a registry would give a dispatcher over every tool in the process.
  if (options instanceof ToolRegistry) throw new TypeError('Write new Dispatcher({ registry }).');
  const { registry = globalRegistry } = options;
  if (registry instanceof ToolRegistry) return registry;
  throw wrongArgument('"registry" must be a registry, such as ToolRegistry.of(Orders)', registry);
}
