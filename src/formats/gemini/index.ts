import type { ProviderFormat } from '../../core/format';
import { isGeneratedId } from '../../core/tool-call';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import type { DescribeOptions } from '../definitions/define-tools';
import { IMAGE_LIMITS } from '../results/images';
import { resultContent, resultText } from '../results/result-parts';
import { describe } from './describe';
import { ending, parse, stream } from './read';
import type {
  GeminiFunctionResponse,
  GeminiResponse,
  GeminiResultContent,
  GeminiTool,
} from './types';

export const gemini: ProviderFormat<
  GeminiTool[],
  GeminiResponse,
  GeminiResponse,
  GeminiResultContent[],
  DescribeOptions
> = {
  describe,
  parse,
  stream,
  ending,
  reply(results) {
    assertAnswered(results);
    const parts = results.map((result) => ({ functionResponse: functionResponse(result) }));
    return parts.length > 0 ? [{ role: 'user', parts }] : [];
  },
};

/** The result goes as text: as an object, a `$ref` key in it would be read as a media pointer. */
function functionResponse(result: ToolResult): GeminiFunctionResponse {
  const call = { ...(!isGeneratedId(result.id) && { id: result.id }), name: result.name };
  if (result.status === 'error') return { ...call, response: { error: resultText(result) } };
  const parts = resultContent(result, IMAGE_LIMITS.gemini);
  if (typeof parts === 'string') return { ...call, response: { output: parts } };
  const lines = parts.map((part) => (part.type === 'text' ? part.text : '[image attached]'));
  return {
    ...call,
    response: { output: lines.join('\n') },
    parts: parts.flatMap((part) =>
      part.type === 'image' ? { inlineData: { mimeType: part.mimeType, data: part.data } } : [],
    ),
  };
}
