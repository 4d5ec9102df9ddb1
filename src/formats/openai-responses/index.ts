import type { Format } from '../../core/format';
import { isGeneratedId } from '../../core/tool-call';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import type { DescribeOptions } from '../definitions/define-tools';
import { openaiTools } from '../definitions/openai-tools';
import { IMAGE_LIMITS } from '../results/images';
import { labelledText, resultContent, type ResultPart } from '../results/result-parts';
import { parse } from './parse';
import { stream } from './stream';
import type {
  ResponsesCallOutput,
  ResponsesEvent,
  ResponsesOutputPart,
  ResponsesReply,
  ResponsesTool,
} from './types';

export const openaiResponses: Format<
  ResponsesTool[],
  ResponsesReply,
  ResponsesEvent,
  ResponsesCallOutput[],
  DescribeOptions
> = {
  // `strict` is always sent: without it the server decides for itself.
  describe: (infos, { strict = false } = {}) =>
    openaiTools(infos, strict).map(({ heading, schema }) => ({
      type: 'function',
      ...heading,
      parameters: schema,
      strict,
    })),
  parse,
  stream,
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      type: 'function_call_output',
      call_id: isGeneratedId(result.id) ? '' : result.id,
      output: outputOf(result),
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
