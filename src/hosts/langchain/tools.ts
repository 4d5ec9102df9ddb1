import { type AIMessage, ToolMessage } from '@langchain/core/messages';
import { DynamicStructuredTool, type StructuredToolInterface } from '@langchain/core/tools';
import type * as esm from '@langchain/core/tools' with { 'resolution-mode': 'import' };
import {
  defineTools,
  failure,
  imageLimitsOf,
  type ImageOptions,
  portableSchema,
  propertiesOf,
  withEnding,
} from '../../extend';
import type { DescribeOptions, Dispatcher, ToolCall, ToolResult } from '../../index';
import {
  closePause,
  dispatchOne,
  type HostOptions,
  hostOptionsOf,
  isWrite,
  keyOf,
  wholeValueOf,
} from '../hosted-call';
import { type Delivery, dispatchOrInterrupt, explainOwnInterrupt, isInterrupt } from './interrupts';
import { contentFor, endingFor, hidesEnding } from './reply';
import { placeOf, replyOf, type RunConfig, runIdOf, threadOf } from './run-config';
import { watchWhenBound } from './watch-model';

const NOT_DISPATCHED = 'This attempt did not start the call, because of an internal error.';

const ENDING_HIDDEN =
  'The call did not run, because this application cannot tell whether the reply was cut off.';

const ENDING_HIDDEN_FIX =
  "A write was refused, because under streamMode 'messages' LangChain drops the stop reason of " +
  'Chat Completions. Call bindTools inside the node that asks the model, ask it through ' +
  "langChainTurns' askModel, or write new ChatOpenAI({ __includeRawResponse: true }).";

/** A tool in both of LangChain's types, since its CommonJS and ES module ones do not accept each other. */
export type LangChainTool = StructuredToolInterface & esm.StructuredToolInterface;

/** The options of `langChainTools` and `langChainTurns`. */
export interface LangChainOptions<State = unknown>
  extends HostOptions<State>, ImageOptions, Pick<DescribeOptions, 'onSkip'> {}

/**
 * A dispatcher's tools, as the `tools` of `createAgent`, a `ToolNode` or `bindTools`. Unless the
 * options have a `state`, tools get the run's `context` as theirs. For a chat, use `langChainTurns`.
 * Outside a graph, all calls to one set of tools keep one order, so make a set for each user.
 *
 * @example createAgent({ model, tools: langChainTools(dispatcher) })
 */
export function langChainTools<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: LangChainOptions<NoInfer<State>> = {},
): LangChainTool[] {
  return new GraphTools(dispatcher, options).tools;
}

/** A dispatcher's tools in LangChain's terms: how a graph's call is dispatched, and answered. */
export class GraphTools {
  readonly tools: LangChainTool[];
  protected readonly view: Dispatcher;
  protected readonly host: HostOptions;
  readonly #images: ImageOptions;
  readonly #withoutArguments = new Set<string>();

  constructor(dispatcher: Dispatcher, options: LangChainOptions) {
    // Refuses a wrong `imagesFor` now, and not at the first image.
    imageLimitsOf(options);
    this.#images = options;
    this.host = hostOptionsOf(options);
    this.view = dispatcher.with({ mapError: explainOwnInterrupt(dispatcher) });

    // Schemas are ones that any provider takes, since a tool is not told which model it is bound to.
    const target = { name: 'LangChain', rewrite: portableSchema };
    const infos = dispatcher.registry.toolInfos();
    const definitions = defineTools(infos, target, { onSkip: options.onSkip });
    const tools: StructuredToolInterface[] = definitions.map(({ heading, schema }) => {
      const { name, description = '' } = heading;
      if (Object.keys(propertiesOf(schema)).length === 0) this.#withoutArguments.add(name);
      const tool = new UncheckedTool({
        name,
        description,
        schema,
        func: (input, _runManager, config) => this.#run(name, input, config),
      });
      return watchWhenBound(tool);
    });
    this.tools = tools as LangChainTool[];
  }

  /** A call of the latest reply in `config`, as it is dispatched. */
  protected deliveryOf(sent: ToolCall, config: RunConfig): Delivery {
    const { view, host } = this;
    const ending = endingFor(replyOf(config), sent.id, (name) => !this.#withoutArguments.has(name));
    const [call] = withEnding([sent], ending) as [ToolCall];
    const [chat, thread] = [host.idempotencyKey, threadOf(config)];
    // A call without an id comes from the program itself, and is never a repeat.
    const isKeyed = chat !== undefined && call.id;
    const options = {
      ...host,
      state: host.state ?? config.context,
      conversationId: host.conversationId ?? thread ?? chat ?? runIdOf(config, this),
      idempotencyKey: isKeyed ? keyOf([chat, thread, placeOf(config)], call) : undefined,
      signal: config.signal,
    };
    return { view, call, options };
  }

  protected messageFor(call: ToolCall, result: ToolResult, config: RunConfig): ToolMessage {
    return new ToolMessage({
      tool_call_id: call.id!,
      name: call.name,
      status: result.status === 'ok' ? 'success' : 'error',
      content: contentFor(result, replyOf(config), this.#images),
      artifact: wholeValueOf(call, result, this.view),
    });
  }

  async #run(name: string, input: unknown, config: RunConfig = {}) {
    const delivery = this.deliveryOf({ id: config.toolCall?.id, name, arguments: input }, config);
    const { call, options } = delivery;
    const view = refusingBlindWrite(delivery, replyOf(config));
    const answering = options.idempotencyKey
      ? dispatchOrInterrupt({ ...delivery, view }, config)
      : dispatchOne(view, call, options);
    const closing = answering.then((result) => closePause(view, call, result, options));
    const result = await closing.catch((error: unknown) => {
      if (!call.id || isInterrupt(error)) throw error;
      // LangGraph would give the program's mistake to the model, and tell nobody else.
      view.reportError(error, { id: call.id, name });
      return failure(call.id, name, 'internal_error', NOT_DISPATCHED);
    });
    if (call.id) return this.messageFor(call, result, config);
    return contentFor(result, replyOf(config), this.#images);
  }
}

/**
 * The view for a call, which refuses it if it is a write of a reply whose ending is unknown. It does
 * so in `authorize`, so that a write that has run already still gets its recorded result.
 */
function refusingBlindWrite({ view, call }: Delivery, reply: AIMessage | undefined): Dispatcher {
  const isOfReply = reply?.tool_calls?.some(({ id }) => id === call.id);
  if (!isOfReply || !hidesEnding(reply!) || !isWrite(view, call)) return view;
  return view.with({
    authorize() {
      view.reportError(new Error(ENDING_HIDDEN_FIX), call);
      return ENDING_HIDDEN;
    },
  });
}

/**
 * Shows a model its JSON Schema, but leaves checking to its function. LangChain would refuse
 * `"42"` for a number, and would not tell the model what is wrong with a call.
 */
class UncheckedTool extends DynamicStructuredTool {
  override call: DynamicStructuredTool['call'] = (...args) => {
    const acceptsAnything = Object.create(this, { schema: { value: true } }) as this;
    return super.call.apply(acceptsAnything, args) as never;
  };
}
