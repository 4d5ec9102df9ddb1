import { ToolMessage } from '@langchain/core/messages';
import { DynamicStructuredTool, type StructuredToolInterface } from '@langchain/core/tools';
import type * as esm from '@langchain/core/tools' with { 'resolution-mode': 'import' };
import {
  defineTools,
  imageLimitsOf,
  type ImageOptions,
  portableSchema,
  propertiesOf,
  withEnding,
} from '../../extend';
import type { DescribeOptions, Dispatcher, ToolCall } from '../../index';
import {
  dispatchOne,
  type HostOptions,
  hostOptionsOf,
  keyOf,
  wholeValueOf,
  withoutPause,
} from '../hosted-call';
import { dispatchOrInterrupt, explainOwnInterrupt } from './interrupts';
import { contentFor, endingFor } from './reply';
import { replyOf, type RunConfig, runIdOf, threadOf, turnOf } from './run-config';

/** LangChain's CommonJS and ES module types do not accept each other, though its code does. */
export type LangChainTool = StructuredToolInterface & esm.StructuredToolInterface;

export interface LangChainOptions<State = unknown>
  extends HostOptions<State>, ImageOptions, Pick<DescribeOptions, 'onSkip'> {}

/**
 * A dispatcher's tools, as the `tools` of `createAgent`, a `ToolNode` or `bindTools`. Unless the
 * options have a `state`, tools get the run's `context` as theirs.
 *
 * @example createAgent({ model, tools: langChainTools(dispatcher, { idempotencyKey: chatId }) })
 */
export function langChainTools<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: LangChainOptions<NoInfer<State>> = {},
): LangChainTool[] {
  // Refuses a wrong `imagesFor` now, and not at the first image.
  imageLimitsOf(options);
  const infos = dispatcher.registry.toolInfos();
  // A tool is not told which model it is bound to.
  const target = { name: 'LangChain', rewrite: portableSchema };
  const definitions = defineTools(infos, target, { onSkip: options.onSkip });
  const takesArguments = (name: string) =>
    !definitions.some(
      ({ heading, schema }) =>
        heading.name === name && Object.keys(propertiesOf(schema)).length === 0,
    );
  const { idempotencyKey: chat, ...host } = hostOptionsOf(options);
  const view: Dispatcher = dispatcher.with({ mapError: explainOwnInterrupt(dispatcher) });

  function answer(call: ToolCall, config: RunConfig) {
    const thread = threadOf(config);
    const given = {
      ...host,
      state: host.state ?? config.context,
      conversationId: host.conversationId ?? thread ?? chat ?? runIdOf(config, definitions),
      signal: config.signal,
    };
    // A call without an id comes from the program itself, and is never a repeat.
    if (chat === undefined || !call.id) return dispatchOne(view, call, given);
    const idempotencyKey = keyOf([chat, thread, turnOf(config)], call);
    return dispatchOrInterrupt(view, call, { ...given, idempotencyKey }, config);
  }

  async function run(name: string, input: unknown, config: RunConfig = {}) {
    const id = config.toolCall?.id;
    const reply = replyOf(config);
    const ending = endingFor(reply, id, takesArguments);
    const [call] = withEnding([{ id, name, arguments: input }], ending);
    const result = withoutPause(await answer(call!, config));
    const content = contentFor(result, reply, options);
    if (!id) return content;
    const status = result.status === 'ok' ? 'success' : 'error';
    const artifact = wholeValueOf(call!, result, view);
    return new ToolMessage({ tool_call_id: id, name, status, content, artifact });
  }

  const tools: StructuredToolInterface[] = definitions.map(
    ({ heading: { name, description = '' }, schema }) =>
      new UncheckedTool({
        name,
        description,
        schema,
        func: (input, _runManager, config) => run(name, input, config),
      }),
  );
  return tools as LangChainTool[];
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
