import type { ProviderFormat } from '../../core/format';
import { isGeneratedId } from '../../core/tool-call';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import type { DescribeOptions } from '../definitions/define-tools';
import { describe } from '../gemini/describe';
import { IMAGE_LIMITS } from '../results/images';
import { resultContent, type ResultPart } from '../results/result-parts';
import { ending } from './ending';
import { parse } from './parse';
import { stream } from './stream';
import type {
  InteractionEvent,
  InteractionReply,
  InteractionResult,
  InteractionResultPart,
  InteractionTool,
} from './types';

export const geminiInteractions: ProviderFormat<
  InteractionTool[],
  InteractionReply,
  InteractionEvent,
  InteractionResult[],
  DescribeOptions
> = {
  // The same models read the schemas, so they get the subset that `generateContent` documents.
  describe: (infos, options) =>
    describe(infos, options)
      .flatMap((tool) => tool.functionDeclarations)
      .map(({ parametersJsonSchema, ...heading }) => ({
        type: 'function',
        ...heading,
        parameters: parametersJsonSchema,
      })),
  parse,
  stream,
  ending,
  reply(results) {
    assertAnswered(results);
    return results.map(functionResult);
  },
};

function functionResult(result: ToolResult): InteractionResult {
  const content = resultContent(result, IMAGE_LIMITS.gemini);
  return {
    type: 'function_result',
    call_id: isGeneratedId(result.id) ? '' : result.id,
    name: result.name,
    result: typeof content === 'string' ? content : content.map(resultPart),
    ...(result.status === 'error' && { is_error: true }),
  };
}

function resultPart(part: ResultPart): InteractionResultPart {
  return part.type === 'text' ? part : { type: 'image', mime_type: part.mimeType, data: part.data };
}
