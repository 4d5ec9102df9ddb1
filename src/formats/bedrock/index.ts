import type { ProviderFormat } from '../../core/format';
import type { ToolInfo } from '../../core/tool-info';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import { defineTools, type DescribeOptions, type Target } from '../definitions/define-tools';
import { strictSchema } from '../definitions/strict-schema';
import { BEDROCK_SUBSET } from '../definitions/strict-subsets';
import { IMAGE_LIMITS } from '../results/images';
import { resultContent, type ResultPart } from '../results/result-parts';
import { ending, parse, stream } from './read';
import type {
  BedrockEvent,
  BedrockResponse,
  BedrockResultMessage,
  BedrockResultPart,
  BedrockTool,
  BedrockToolResult,
} from './types';

const BEDROCK: Target = {
  name: 'Bedrock',
  rewriteStrict: (schema, traits) => strictSchema(schema, traits, BEDROCK_SUBSET),
};

const IMAGE_FORMATS = {
  'image/png': 'png',
  'image/jpeg': 'jpeg',
  'image/gif': 'gif',
  'image/webp': 'webp',
} as const;

export const bedrock: ProviderFormat<
  BedrockTool[],
  BedrockResponse,
  BedrockEvent,
  BedrockResultMessage[],
  DescribeOptions
> = {
  describe,
  parse,
  stream,
  ending,
  reply(results) {
    assertAnswered(results);
    const content = results.map((result) => ({ toolResult: toolResult(result) }));
    return content.length > 0 ? [{ role: 'user', content }] : [];
  },
};

function describe(infos: readonly ToolInfo[], options?: DescribeOptions): BedrockTool[] {
  return defineTools(infos, BEDROCK, options).map(({ heading, schema, strict }) => ({
    toolSpec: { ...heading, inputSchema: { json: schema }, ...(strict && { strict }) },
  }));
}

function toolResult(result: ToolResult): BedrockToolResult {
  const content = resultContent(result, IMAGE_LIMITS.bedrock);
  return {
    toolUseId: result.id,
    content: typeof content === 'string' ? [{ text: content }] : content.map(resultPart),
    // Only some models know `status`, so a success goes without it.
    ...(result.status === 'error' && { status: 'error' }),
  };
}

function resultPart(part: ResultPart): BedrockResultPart {
  if (part.type === 'text') return { text: part.text };
  const source = { bytes: Buffer.from(part.data, 'base64') };
  return { image: { format: IMAGE_FORMATS[part.mimeType], source } };
}
