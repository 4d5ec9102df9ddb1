import type { Format, ProviderFormat } from '../../core/format';
import { isGeneratedId } from '../../core/tool-call';
import { assertAnswered } from '../../core/tool-result';
import { defineTools, type DescribeOptions } from '../definitions/define-tools';
import { OPENAI } from '../definitions/openai-tools';
import { labelledText } from '../results/result-parts';
import { assistantMessage } from './assistant-message';
import { ending } from './ending';
import { parse } from './parse';
import { stream } from './stream';
import type {
  ChatAssistantMessage,
  ChatChunk,
  ChatCompletion,
  ChatTool,
  ChatToolMessage,
} from './types';

export interface OpenAIChatFormat extends Format<
  ChatTool[],
  ChatCompletion,
  ChatChunk,
  ChatToolMessage[],
  DescribeOptions
> {
  /**
   * The turn for the history, from a stream's chunks or a whole completion. Its calls are the ones
   * that `stream` or `parse` gives, also from a server whose ids and indexes the OpenAI SDK would join wrongly.
   */
  assistantMessage(reply: Iterable<ChatChunk> | ChatCompletion): ChatAssistantMessage;
}

export const openaiChat: OpenAIChatFormat &
  ProviderFormat<ChatTool[], ChatCompletion, ChatChunk, ChatToolMessage[], DescribeOptions> = {
  describe: (infos, options) =>
    defineTools(infos, OPENAI, options).map(({ heading, schema, strict }) => ({
      type: 'function',
      function: { ...heading, parameters: schema, ...(strict && { strict }) },
    })),
  parse,
  stream,
  ending,
  assistantMessage,
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      role: 'tool',
      // The id must match the assistant's turn, where a made-up one does not appear.
      tool_call_id: isGeneratedId(result.id) ? '' : result.id,
      content: labelledText(result),
    }));
  },
};
