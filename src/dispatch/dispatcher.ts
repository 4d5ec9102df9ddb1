import { assertFormat, type Format } from '../core/format';
import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import { toolListOf } from '../core/tool-list';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import type { Narrowing } from '../registry/narrowing';
import type { ToolFilter } from '../registry/sources';
import { registry as globalRegistry, ToolRegistry } from '../registry/tool-registry';
import { brand } from '../runtime/classes';
import { wrongArgument } from '../runtime/messages';
import { checkDispatcherOptions, checkHooks } from './check-options';
import { inspectCall } from './inspect-call';
import { type Offering, offeringOf, type Presenter } from './offering';
import type { DispatcherOptions, DispatchOptions, Hooks } from './options';
import { runBatch } from './run-batch';
import type { View } from './scope';
import { addHooks, report, type Settings, settingsOf } from './settings';
import { viewWith } from './view';

// By name, so that another copy of the package can use this one's dispatchers.
const SETTINGS = Symbol.for('toolbind.settings.1');
const OFFERING = Symbol.for('toolbind.offering.1');

/** Runs a model's calls: validated, in order, and at most once. `State` types `context.state`. */
export class Dispatcher<State = unknown> {
  /** The tools that this dispatcher describes and runs. */
  readonly registry: ToolRegistry;
  /** @internal */
  private readonly [SETTINGS]: Settings;
  /**
   * Only a view has one.
   * @internal
   */
  private readonly [OFFERING]: Offering | undefined;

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
    const offering = this[OFFERING];
    if (!offering?.describe) return this.registry.describe(format, options);
    assertFormat(format, 'describe');
    return offering.describe(format, options) as Definitions;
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
    const results = await this.dispatch(format.parse(reply, toolListOf(this.registry)), options);
    assertAnswered(results);
    return format.reply(results);
  }

  /** A view that describes and runs fewer tools. It shares order, locks and the journal. */
  filter(filter: ToolFilter): Dispatcher<State> {
    const { own, presenters } = offeringIn(this);
    return createView(this, offeringOf(own.filter(filter), presenters), this[SETTINGS]);
  }

  /**
   * A view in which one tool has another description, or fewer allowed values. What is shown is
   * also enforced.
   *
   * @example dispatcher.narrow('pay', { allow: { card: user.cards } })
   */
  narrow(name: string, narrowing: Narrowing): Dispatcher<State> {
    const { own, presenters } = offeringIn(this);
    return createView(this, offeringOf(own.narrow(name, narrowing), presenters), this[SETTINGS]);
  }

  /** A view with further hooks, such as one request's. It shares order, locks and the journal. */
  with(hooks: Hooks<State>): Dispatcher<State> {
    checkHooks(hooks as Hooks);
    return createView(this, offeringIn(this), addHooks(this[SETTINGS], hooks as Hooks));
  }

  /**
   * Lets a conversation's writes start again behind one whose outcome is unknown, without waiting
   * for that one to end. Says whether this process had such a write.
   */
  releaseConversation(conversationId: string): boolean {
    return this[SETTINGS].schedule.release(conversationId);
  }

  // What follows is for integrations with hosts that call tools.

  /** A view that offers its tools to the model in another way, as `withSearch` and `withCode` do. */
  present(presenter: Presenter): this {
    const { own, presenters } = offeringIn(this);
    return createView(this, offeringOf(own, [...presenters, presenter]), this[SETTINGS]);
  }

  /** Every tool that a call can reach. On a view from `present`, `registry` has only the described. */
  get runnable(): ToolRegistry {
    return this[OFFERING]?.all ?? this.registry;
  }

  /** The real call behind one to a stand-in, such as `call_tool`. Any other call is given back. */
  unwrap(call: ToolCall): ToolCall {
    return this[OFFERING]?.unwrap?.(call) ?? call;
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
  inspect(
    call: ToolCall,
    options: Pick<
      DispatchOptions<State>,
      'state' | 'signal' | 'resolve' | 'conversationId' | 'idempotencyKey'
    > & {
      /**
       * A write will run first and may make this call valid. An invalid call to a tool with
       * `approval: true` is then pending, with its arguments as they were sent.
       */
      afterWrite?: boolean;
    } = {},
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

const offeringIn = (dispatcher: Dispatcher) =>
  dispatcher[OFFERING] ?? offeringOf(dispatcher.registry, []);

function viewOf(dispatcher: Dispatcher): View {
  const offering = dispatcher[OFFERING];
  const { source } = offering?.all ?? dispatcher.registry;
  return { tools: source, unwrap: offering?.unwrap, settings: dispatcher[SETTINGS], dispatcher };
}

/** A view is the dispatcher itself, with other tools and settings. */
function createView<Original extends Dispatcher>(
  original: Original,
  offering: Offering,
  settings: Settings,
): Original {
  return viewWith(original, Dispatcher.prototype, {
    [SETTINGS]: settings,
    [OFFERING]: offering,
    registry: offering.described,
  });
}

function registryOf(options: DispatcherOptions): ToolRegistry {
  // Read as options, a registry would give a dispatcher over every tool in the process.
  if (options instanceof ToolRegistry) throw new TypeError('Write new Dispatcher({ registry }).');
  const { registry = globalRegistry } = options;
  if (registry instanceof ToolRegistry) return registry;
  throw wrongArgument('"registry" must be a registry, such as ToolRegistry.of(Orders)', registry);
}
