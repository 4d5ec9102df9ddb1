import { ToolMessage } from '@langchain/core/messages';
import type { StructuredToolInterface } from '@langchain/core/tools';
import type * as esm from '@langchain/core/tools' with { 'resolution-mode': 'import' };
import type { ToolCall } from '../../core/tool-call';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { withEnding } from '../../formats/calls/cut-off';
import { defineTools, type DescribeOptions } from '../../formats/definitions/define-tools';
import { imageLimitsOf, type ImageOptions } from '../../formats/results/images';
import { labelledText, resultContent } from '../../formats/results/result-parts';
import { dispatchOne, type HostOptions, hostOptionsOf, keyOf, withoutPause } from '../hosted-call';
import { wholeValueOf } from '../whole-value';
import { imageLimitsOfReply } from './image-limits';
import { dispatchOrInterrupt, explainOwnInterrupt } from './interrupts';
import { endingOfReply } from './reply-ending';
import { type RunConfig, runIdOf, threadOf, turnOf } from './run-config';
import { UncheckedTool } from './unchecked-tool';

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
  const images = imageLimitsOf(options);
  const infos = dispatcher.registry.toolInfos();
  const definitions = defineTools(infos, { name: 'LangChain' }, { onSkip: options.onSkip });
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
    const [call] = withEnding([{ id, name, arguments: input }], endingOfReply(config));
    const result = withoutPause(await answer(call!, config));
    const limits = options.imagesFor ? images : (imageLimitsOfReply(config) ?? images);
    const content = resultContent(result, limits, labelledText);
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
