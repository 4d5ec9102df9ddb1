import type { AnthropicToolResult } from '../../formats/anthropic/types';
import {
  type AnthropicEvent,
  type AnthropicMessage,
  type AnthropicTool,
  type AnthropicToolOptions,
  type DescribeOptions,
  type ProviderFormat,
  formats,
  ToolDefinitionError,
  type ToolInfo,
} from '../../index';
import { describing } from './native-format';
import { foundIn, nativeSearchTool, SEARCH_TOOLS } from './search-tool';

type ReferencesResult = Omit<AnthropicToolResult, 'content'> & {
  content: { type: 'tool_reference'; tool_name: string }[];
};

/** Anthropic's message of results, in which a search answers with references to tools. */
export interface AnthropicSearchMessage {
  role: 'user';
  content: (AnthropicToolResult | ReferencesResult)[];
}

/** Every tool is sent, but the model reads a deferred one only once a search has referred to it. */
export function anthropic(
  options: DescribeOptions<AnthropicToolOptions> = {},
): ProviderFormat<AnthropicTool[], AnthropicMessage, AnthropicEvent, AnthropicSearchMessage[]> {
  const plain = formats.anthropic;

  function describe(kept: readonly ToolInfo[], deferred: readonly ToolInfo[]): AnthropicTool[] {
    const isDeferred = new Set(deferred);
    return plain.describe([...kept, nativeSearchTool(), ...deferred], {
      ...options,
      toolOptions(tool) {
        // The last tool that the model reads up front is where a cache breakpoint belongs.
        const extras = options.toolOptions?.(tool, { isLast: tool.name === SEARCH_TOOLS });
        if (!isDeferred.has(tool)) return extras;
        if (!extras?.cache_control) return { ...extras, defer_loading: true };
        throw new ToolDefinitionError(
          `${tool.name} is deferred, so Anthropic refuses cache_control on it. Set that where isLast.`,
        );
      },
    });
  }

  /** A reference to a tool that `describe` skipped would fail the whole request. */
  function wasSent(tool: ToolInfo): boolean {
    const strict = options.strict && !options.onNotStrict;
    return plain.describe([tool], { strict, onSkip() {} }).length > 0;
  }

  function withReferences(block: AnthropicToolResult, found: readonly ToolInfo[]) {
    if (found.length === 0) return block;
    const content = found
      .filter(wasSent)
      .map(({ name }) => ({ type: 'tool_reference' as const, tool_name: name }));
    if (content.length > 0) return { ...block, content };
    return { ...block, content: 'No tool that matches can be used here.' };
  }

  return {
    ...plain,
    ...describing(describe),
    reply: (results) =>
      plain.reply(results).map((message) => ({
        ...message,
        content: message.content.map((block, at) => withReferences(block, foundIn(results[at]!))),
      })),
  };
}
