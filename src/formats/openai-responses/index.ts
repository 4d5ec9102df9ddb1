import type { ProviderFormat } from '../../core/format';
import { isGeneratedId } from '../../core/tool-call';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import { defineTools, type DescribeOptions } from '../definitions/define-tools';
import { OPENAI } from '../definitions/openai-tools';
import { IMAGE_LIMITS } from '../results/images';
import { labelledText, resultContent, type ResultPart } from '../results/result-parts';
import { ending } from './ending';
import { parse } from './parse';
import { stream } from './stream';
import type {
  ResponsesCallOutput,
  ResponsesEvent,
  ResponsesOutputPart,
  ResponsesReply,
  ResponsesTool,
  ResponsesToolOptions,
} from './types';

export interface OpenAIResponsesFormat extends ProviderFormat<
  ResponsesTool[],
  ResponsesReply,
  ResponsesEvent,
  ResponsesCallOutput[],
  DescribeOptions<ResponsesToolOptions>
> {
  /**
   * The format for a request that puts the dispatcher's tools into these namespaces. A call in any
   * other namespace never runs a tool of the same name.
   */
  withNamespaces(...namespaces: string[]): OpenAIResponsesFormat;
}

export const openaiResponses: OpenAIResponsesFormat = {
  // `strict` is always sent: without it the server decides for itself.
  describe: (infos, options) =>
    defineTools(infos, OPENAI, options).map(({ heading, schema, strict, extras }) => ({
      ...extras,
      type: 'function',
      ...heading,
      parameters: schema,
      strict,
    })),
  parse: (response) => parse(response, []),
  stream: (events) => stream(events, []),
  ending,
  withNamespaces: (...namespaces) => ({
    ...openaiResponses,
    parse: (response) => parse(response, namespaces),
    stream: (events) => stream(events, namespaces),
  }),
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      type: 'function_call_output',
      call_id: isGeneratedId(result.id) ? '' : result.id,
      output: outputOf(result),
      ...(result.caller && { caller: { type: 'program', caller_id: result.caller.id } }),
    }));
  },
};

function outputOf(result: ToolResult): ResponsesCallOutput['output'] {
  const content = resultContent(result, IMAGE_LIMITS.openaiResponses, labelledText);
  return typeof content === 'string' ? content : content.map(outputPart);
}

function outputPart(part: ResultPart): ResponsesOutputPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  return { type: 'input_image', image_url: `data:${part.mimeType};base64,${part.data}` };
}
