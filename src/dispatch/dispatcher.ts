import { brand } from '../core/brand';
import { assertFormat, type Format } from '../core/format';
import type { ToolCall } from '../core/tool-call';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { wrongArgument } from '../core/wrong-argument';
import type { ToolFilter } from '../registry/tool-filter';
import { registry as globalRegistry, ToolRegistry } from '../registry/tool-registry';
import type { DispatcherOptions, DispatchOptions } from './options';
import { runBatch } from './run-batch';
import { type Settings, settingsOf } from './settings';

/** Runs a model's calls: validated, in order, and at most once. */
export class Dispatcher {
  /** The tools that this dispatcher describes and runs. */
  readonly registry: ToolRegistry;
  /** @internal */
  readonly settings: Settings;

  /** Throws a `ToolDefinitionError` if a tool is declared wrongly. */
  constructor(options: DispatcherOptions = {}) {
    this.registry = registryOf(options);
    this.settings = settingsOf(options);
    this.registry.toolInfos();
  }

  /** The definitions to send to a model. */
  describe<Definitions, Options = never>(
    format: Pick<Format<Definitions, never, never, unknown, Options>, 'describe'>,
    options?: NoInfer<Options>,
  ): Definitions {
    return this.registry.describe(format, options);
  }

  /** A view that describes and runs fewer tools. It shares conversations and the journal. */
  filter(filter: ToolFilter): Dispatcher {
    return this.view(this.settings, this.registry.filter(filter));
  }

  /**
   * A view with other settings. It shares the tools, conversations and journal.
   * @internal
   */
  withSettings(changes: Partial<Settings>): Dispatcher {
    return this.view({ ...this.settings, ...changes }, this.registry);
  }

  /** Gives exactly one result for each call, in call order. A model's mistake never throws. */
  dispatch(
    calls: readonly ToolCall[] | AsyncIterable<ToolCall>,
    options: DispatchOptions = {},
  ): Promise<ToolResult[]> {
    return runBatch(calls, this.registry.source, this.settings, options);
  }

  /** Runs the calls in a reply, and gives what to append. Throws if a call waits for approval. */
  async respond<Reply, Messages>(
    format: Pick<Format<unknown, Reply, never, Messages>, 'parse' | 'reply'>,
    reply: NoInfer<Reply>,
    options?: DispatchOptions,
  ): Promise<Messages> {
    assertFormat(format, 'parse');
    const results = await this.dispatch(format.parse(reply, this.registry.toolInfos()), options);
    assertAnswered(results);
    return format.reply(results);
  }

  private view(settings: Settings, registry: ToolRegistry): Dispatcher {
    return Object.assign(Object.create(Dispatcher.prototype) as Dispatcher, { settings, registry });
  }

  static {
    brand(this, 'Dispatcher');
  }
}

function registryOf(options: DispatcherOptions): ToolRegistry {
  // Read as options, a registry would give a dispatcher over every tool in the process.
  if (options instanceof ToolRegistry) throw new TypeError('Write new Dispatcher({ registry }).');
  const { registry = globalRegistry } = options;
  if (registry instanceof ToolRegistry) return registry;
  throw wrongArgument('"registry" must be a registry, such as ToolRegistry.of(Orders)', registry);
}
