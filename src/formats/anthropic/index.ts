import type { ProviderFormat } from '../../core/format';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import type { DescribeOptions } from '../definitions/define-tools';
import { IMAGE_LIMITS } from '../results/images';
import { resultContent, type ResultPart } from '../results/result-parts';
import { describe } from './describe';
import { ending } from './ending';
import { parse } from './parse';
import { stream } from './stream';
import type {
  AnthropicEvent,
  AnthropicMessage,
  AnthropicResultMessage,
  AnthropicResultPart,
  AnthropicTool,
  AnthropicToolOptions,
  AnthropicToolResult,
} from './types';

export const anthropic: ProviderFormat<
  AnthropicTool[],
  AnthropicMessage,
  AnthropicEvent,
  AnthropicResultMessage[],
  DescribeOptions<AnthropicToolOptions>
> = {
  describe,
  parse,
  stream,
  ending,
  reply(results) {
    assertAnswered(results);
    return results.length > 0 ? [{ role: 'user', content: results.map(toolResult) }] : [];
  },
};

function toolResult(result: ToolResult): AnthropicToolResult {
  const content = resultContent(result, IMAGE_LIMITS.anthropic);
  return {
    type: 'tool_result',
    tool_use_id: result.id,
    content: typeof content === 'string' ? content : content.map(resultPart),
    ...(result.status === 'error' && { is_error: true }),
  };
}

function resultPart(part: ResultPart): AnthropicResultPart {
  if (part.type === 'text') return part;
  return { type: 'image', source: { type: 'base64', media_type: part.mimeType, data: part.data } };
}
