import { type Events, subscribe } from '../../formats/calls/events';
import type { ResponsesItem } from '../../formats/openai-responses/types';
import {
  type DescribeOptions,
  type ProviderFormat,
  formats,
  type JsonSchema,
  type ResponsesCallOutput,
  type ResponsesEvent,
  type ResponsesReply,
  type ResponsesTool,
  type ResponsesToolOptions,
  type ToolInfo,
  type ToolResult,
} from '../../index';
import { describing } from './native-format';
import { foundIn, nativeSearchTool, SEARCH_TOOLS } from './search-tool';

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
export function openaiResponses(
  options: DescribeOptions<ResponsesToolOptions> = {},
): ProviderFormat<
  (ResponsesTool | ResponsesSearchTool)[],
  ResponsesReply,
  ResponsesEvent,
  (ResponsesCallOutput | ResponsesSearchOutput)[]
> {
  const plain = formats.openaiResponses;

  function describe(kept: readonly ToolInfo[], deferred: readonly ToolInfo[]) {
    // Found only later, a tool that is refused would throw in `reply`, after other calls have run.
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

async function* translate(events: Events<ResponsesEvent>): AsyncGenerator<ResponsesEvent> {
  for await (const event of events) {
    if (event?.item) yield { ...event, item: asCall(event.item) };
    else if (event?.response) yield { ...event, response: withSearchCalls(event.response) };
    else yield event;
  }
}
