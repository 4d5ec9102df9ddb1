import { subscribe } from '../../extend';
import {
  type AnthropicEvent,
  type AnthropicMessage,
  type AnthropicResultMessage,
  type AnthropicTool,
  type AnthropicToolOptions,
  type DescribeOptions,
  type Format,
  formats,
  type JsonSchema,
  type ProviderFormat,
  type ResponsesCallOutput,
  type ResponsesEvent,
  type ResponsesReply,
  type ResponsesTool,
  type ResponsesToolOptions,
  ToolDefinitionError,
  type ToolInfo,
  type ToolResult,
} from '../../index';
import { CALL_TOOL, catalogOf, foundIn, nativeSearchTool, SEARCH_TOOLS } from './search-tool';

/**
 * Formats for a view from `withSearch`, in which the provider loads a found tool and the model
 * calls it directly. Each takes the options of `describe`.
 *
 * @example withSearch(dispatcher).describe(nativeSearch.anthropic())
 */
export const nativeSearch = { anthropic, openaiResponses };

/** A format's `describe`, from a function that is told which tools are deferred. */
function describing<Definitions>(
  describe: (kept: readonly ToolInfo[], deferred: readonly ToolInfo[]) => Definitions,
): Pick<Format<Definitions, never, never, unknown>, 'describe'> {
  return {
    describe(infos, options) {
      if (options !== undefined) throw new TypeError('Give the options to nativeSearch.');
      const catalog = catalogOf(infos);
      if (!catalog) {
        throw new TypeError('A format from nativeSearch needs withSearch(dispatcher).describe().');
      }
      const kept = infos.filter(({ name }) => name !== SEARCH_TOOLS && name !== CALL_TOOL);
      return describe(kept, catalog.toolInfos());
    },
  };
}

type AnthropicToolResult = AnthropicResultMessage['content'][number];
type ResponsesItem = ResponsesReply['output'][number];

type ReferencesResult = Omit<AnthropicToolResult, 'content'> & {
  content: { type: 'tool_reference'; tool_name: string }[];
};

/** Anthropic's message of results, in which a search answers with references to tools. */
export interface AnthropicSearchMessage {
  role: 'user';
  content: (AnthropicToolResult | ReferencesResult)[];
}

/** Every tool is sent, but the model reads a deferred one only once a search has referred to it. */
function anthropic(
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

  /** Whether `describe` sent the tool. A reference to one that it skipped would fail the whole request. */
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

/** Tells OpenAI that the application answers searches. */
export interface ResponsesSearchTool {
  type: 'tool_search';
  execution: 'client';
  description: string;
  parameters: JsonSchema;
}

/** The answer to a search: the definitions that it loads. */
export interface ResponsesSearchOutput {
  type: 'tool_search_output';
  execution: 'client';
  call_id: string;
  /** The item has no place for a message, so a search that failed is only `incomplete`. */
  status: 'completed' | 'incomplete';
  tools: ResponsesTool[];
}

/** Only the kept tools are sent. The answer to a search carries the definitions that it found. */
function openaiResponses(
  options: DescribeOptions<ResponsesToolOptions> = {},
): ProviderFormat<
  (ResponsesTool | ResponsesSearchTool)[],
  ResponsesReply,
  ResponsesEvent,
  (ResponsesCallOutput | ResponsesSearchOutput)[]
> {
  const plain = formats.openaiResponses;

  function describe(kept: readonly ToolInfo[], deferred: readonly ToolInfo[]) {
    // Deferred tools are checked now. A refused one would otherwise throw in `reply`, after calls have run.
    if (!options.onSkip)
      plain.describe(deferred, { ...options, ...(options.onNotStrict && QUIET) });
    const { description, parameters } = nativeSearchTool().clone();
    const search = { type: 'tool_search', execution: 'client', description, parameters } as const;
    return [...plain.describe(kept, options), search];
  }

  function searchOutput(result: ToolResult, call_id: string): ResponsesSearchOutput {
    const status = result.status === 'ok' ? 'completed' : 'incomplete';
    const tools = plain
      .describe(foundIn(result), options)
      .map((tool) => ({ ...tool, defer_loading: true }));
    return { type: 'tool_search_output', execution: 'client', call_id, status, tools };
  }

  return {
    ending: (reply) => plain.ending(reply),
    ...describing(describe),
    parse: (response, infos) => plain.parse(withSearchCalls(response), infos),
    stream: (events, infos) => plain.stream(translate(subscribe('openaiResponses', events)), infos),
    reply: (results) =>
      plain.reply(results).map((output, at) => {
        const result = results[at]!;
        return result.name === SEARCH_TOOLS ? searchOutput(result, output.call_id) : output;
      }),
  };
}

/** A deferred tool is reported when it is loaded, and not each time that it is checked. */
const QUIET = { onNotStrict() {} };

/** A search that is left to the client, as a call of `search_tools`. */
function asCall(item: ResponsesItem): ResponsesItem {
  const isOurs = item.type === 'tool_search_call' && item.execution === 'client';
  return isOurs ? { ...item, type: 'function_call', name: SEARCH_TOOLS } : item;
}

/** Anything of another shape is passed on as it is, for the plain format to refuse. */
function withSearchCalls<Reply extends Partial<ResponsesReply> | undefined>(reply: Reply): Reply {
  return reply?.output?.map ? { ...reply, output: reply.output.map(asCall) } : reply;
}

async function* translate(
  events: AsyncIterable<ResponsesEvent> | Iterable<ResponsesEvent>,
): AsyncGenerator<ResponsesEvent> {
  for await (const event of events) {
    if (event?.item) yield { ...event, item: asCall(event.item) };
    else if (event?.response) yield { ...event, response: withSearchCalls(event.response) };
    else yield event;
  }
}
