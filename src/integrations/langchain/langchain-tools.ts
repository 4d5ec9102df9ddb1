import { ToolMessage } from '@langchain/core/messages';
import type { StructuredToolInterface } from '@langchain/core/tools';
import type * as esm from '@langchain/core/tools' with { 'resolution-mode': 'import' };
import type { Dispatcher } from '../../dispatch/dispatcher';
import { withEnding } from '../../formats/calls/cut-off';
import { defineTools } from '../../formats/definitions/define-tools';
import { imageLimitsOf, type ImageOptions } from '../../formats/results/images';
import { labelledText, resultContent } from '../../formats/results/result-parts';
import { dispatchOne, type HostOptions } from '../hosted-call';
import { imageLimitsOfReply } from './image-limits';
import { endingOfReply } from './reply-ending';
import { type RunConfig, runIdOf } from './run-config';
import { UncheckedTool } from './unchecked-tool';

/** LangChain's CommonJS and ES module types do not accept each other, though its code does. */
type LangChainTool = StructuredToolInterface & esm.StructuredToolInterface;

/**
 * A dispatcher's tools, as the `tools` of `createAgent`, a `ToolNode` or `bindTools`. Unless the
 * options have a `state`, tools get the run's `context` as theirs.
 *
 * @example createAgent({ model, tools: langChainTools(dispatcher) })
 */
export function langChainTools(
  dispatcher: Dispatcher,
  options: HostOptions & ImageOptions = {},
): LangChainTool[] {
  const images = imageLimitsOf(options);
  const definitions = defineTools(dispatcher.registry.toolInfos(), 'LangChain');

  async function run(name: string, input: unknown, config: RunConfig = {}) {
    const id = config.toolCall?.id;
    const [call] = withEnding([{ id, name, arguments: input }], endingOfReply(config));
    const result = await dispatchOne(dispatcher, call!, {
      ...options,
      state: options.state ?? config.context,
      conversationId: options.conversationId ?? runIdOf(config, definitions),
      signal: config.signal,
    });
    const limits = options.imagesFor ? images : (imageLimitsOfReply(config) ?? images);
    const content = resultContent(result, limits, labelledText);
    if (!id) return content;
    const status = result.status === 'ok' ? 'success' : 'error';
    return new ToolMessage({ tool_call_id: id, name, status, content });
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
