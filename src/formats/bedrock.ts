import type { ProviderFormat } from '../core/format';
import type { ToolCall } from '../core/tool-call';
import type { ToolInfo } from '../core/tool-info';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { readCall, refuseRenamed, wrongReply } from './calls/read-call';
import { type Ending, endingFrom, endingOf, FAILED, withEnding } from './calls/reply-ending';
import { ContentBlocks, EventReader, type StreamedReply } from './calls/streamed-reply';
import {
  defineTools,
  type DescribeOptions,
  type ObjectSchema,
  type Target,
} from './definitions/define-tools';
import { BEDROCK_SUBSET, strictSchema } from './definitions/strict';
import { IMAGE_LIMITS, resultContent, type ResultPart } from './result-parts';

/** One of the `tools` in a request's `toolConfig`. */
export interface BedrockTool {
  toolSpec: {
    name: string;
    description?: string;
    inputSchema: { json: ObjectSchema };
    strict?: true;
  };
}

export interface BedrockToolUse {
  toolUseId?: string;
  name?: string;
  input?: unknown;
  type?: string;
}

/** What toolbind reads of the output of `ConverseCommand`. */
export interface BedrockResponse {
  output?: { message?: { content?: readonly { text?: string; toolUse?: BedrockToolUse }[] } };
  stopReason?: string;
}

/** What toolbind reads of an event of `ConverseStreamCommand`. */
export interface BedrockEvent {
  contentBlockStart?: { contentBlockIndex?: number; start?: { toolUse?: BedrockToolUse } };
  contentBlockDelta?: {
    contentBlockIndex?: number;
    delta?: { text?: string; toolUse?: { input?: string } };
  };
  contentBlockStop?: { contentBlockIndex?: number };
  messageStop?: { stopReason?: string };
}

export type BedrockImageFormat = 'png' | 'jpeg' | 'gif' | 'webp';

export type BedrockResultPart =
  { text: string } | { image: { format: BedrockImageFormat; source: { bytes: Uint8Array } } };

export interface BedrockToolResult {
  toolUseId: string;
  content: BedrockResultPart[];
  status?: 'error';
}

/** The message that answers all the calls of a reply. */
export interface BedrockResultMessage {
  role: 'user';
  content: { toolResult: BedrockToolResult }[];
}

const BEDROCK: Target = {
  name: 'Bedrock',
  rewriteStrict: (schema, traits) => strictSchema(schema, traits, BEDROCK_SUBSET),
};

function describe(infos: readonly ToolInfo[], options?: DescribeOptions): BedrockTool[] {
  return defineTools(infos, BEDROCK, options).map(({ heading, schema, strict }) => ({
    toolSpec: { ...heading, inputSchema: { json: schema }, ...(strict && { strict }) },
  }));
}

const CLEAN = ['tool_use', 'end_turn', 'stop_sequence'];

function callOf(toolUse: BedrockToolUse | undefined): ToolCall | undefined {
  if (!toolUse || (toolUse.type ?? 'tool_use') !== 'tool_use') return undefined;
  return readCall(toolUse.toolUseId, toolUse.name, toolUse.input);
}

const blocksOf = ({ output }: BedrockResponse) => output?.message?.content ?? [];

function responseEnding(response: BedrockResponse): Ending {
  refuseRenamed('bedrock', response, ['stop_reason']);
  const { stopReason = 'end_turn' } = response;
  return endingOf(stopReason, CLEAN);
}

function parse(response: BedrockResponse): ToolCall[] {
  if (!response?.output?.message)
    throw wrongReply('bedrock', 'a Converse response, with its "output"', response);
  const calls = blocksOf(response).flatMap((block) => callOf(block.toolUse) ?? []);
  return withEnding(calls, responseEnding(response));
}

const EVENTS = new EventReader<BedrockEvent>(
  'bedrock',
  (event) => Object.keys(event).some((key) => /^(?:messageSt|contentBlock)/.test(key)),
  readerFor,
);

function readerFor(reply: StreamedReply): (event: BedrockEvent) => void {
  const blocks = new ContentBlocks(reply);
  return (event) => {
    const { contentBlockStart: start, contentBlockDelta: delta, contentBlockStop: stop } = event;
    if (start) blocks.start(start.contentBlockIndex, callOf(start.start?.toolUse));
    if (delta) blocks.append(delta.contentBlockIndex, delta.delta?.toolUse?.input);
    if (stop) blocks.stop(stop.contentBlockIndex);
    if (event.messageStop) blocks.end(endingOf(event.messageStop.stopReason ?? '', CLEAN));
    if (Object.entries(event).some(isException)) reply.end(FAILED);
  };
}

/** Errors are members of the stream, such as `throttlingException`. */
const isException = ([key, value]: [string, unknown]) => key.endsWith('Exception') && !!value;

const ending = endingFrom<BedrockResponse, BedrockEvent>({
  events: EVENTS,
  isReply: (response) => Boolean(response?.output?.message ?? response?.stopReason),
  ofReply: (response) => ({
    ending: responseEnding(response),
    reason: response.stopReason ?? 'end_turn',
    hasCalls: blocksOf(response).some((block) => callOf(block.toolUse)),
    text: blocksOf(response)
      .map((block) => block.text)
      .join(''),
  }),
  ofEvents: (events, found) => ({
    ...found,
    reason: events.findLast((event) => event.messageStop)?.messageStop?.stopReason,
    text: events.map((event) => event.contentBlockDelta?.delta?.text).join(''),
  }),
});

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
  const format = part.mimeType.slice('image/'.length) as BedrockImageFormat;
  return { image: { format, source: { bytes: Buffer.from(part.data, 'base64') } } };
}

export const bedrock: ProviderFormat<
  BedrockTool[],
  BedrockResponse,
  BedrockEvent,
  BedrockResultMessage[],
  DescribeOptions
> = {
  describe,
  parse,
  stream: EVENTS.stream,
  ending,
  reply(results) {
    assertAnswered(results);
    const content = results.map((result) => ({ toolResult: toolResult(result) }));
    return content.length > 0 ? [{ role: 'user', content }] : [];
  },
};
