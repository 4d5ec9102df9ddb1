import { ToolDefinitionError } from '../core/errors';
import type { ProviderFormat } from '../core/format';
import type { ToolCall } from '../core/tool-call';
import type { JsonSchema, ToolInfo } from '../core/tool-info';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { propertiesOf } from '../json/json-schema';
import { quote } from '../runtime/messages';
import { type Maybe, readCall, refuseRenamed, wrongReply } from './calls/read-call';
import {
  type Ending,
  endingFrom,
  endingOf,
  FAILED,
  START_MISSED,
  UNFINISHED,
  withEnding,
} from './calls/reply-ending';
import { ContentBlocks, EventReader, type StreamedReply } from './calls/streamed-reply';
import {
  defineTools,
  type Definition,
  type DescribeOptions,
  type ObjectSchema,
  type Target,
} from './definitions/define-tools';
import { UnsendableSchema } from './definitions/reshape';
import { ANTHROPIC_SUBSET, measure, type Size, strictSchema } from './definitions/strict';
import { IMAGE_LIMITS, resultContent, type ResultPart, type WebImage } from './result-parts';

/** The fields of a tool that `toolOptions` can set, as Anthropic names them. */
export interface AnthropicToolOptions {
  cache_control?: { type: 'ephemeral'; ttl?: '5m' | '1h' };
  input_examples?: Record<string, unknown>[];
  allowed_callers?: (
    'direct' | 'code_execution_20250825' | 'code_execution_20260120' | 'code_execution_20260521'
  )[];
  defer_loading?: boolean;
  eager_input_streaming?: boolean;
}

/** One of a request's `tools`. */
export interface AnthropicTool extends AnthropicToolOptions {
  name: string;
  description?: string;
  input_schema: ObjectSchema;
  strict?: true;
}

export interface AnthropicBlock {
  type: string;
  id?: string;
  name?: string;
  input?: unknown;
  text?: string;
  toolset_name?: Maybe<string>;
}

/** What toolbind reads of a reply. The SDK's `Message` fits. */
export interface AnthropicMessage {
  content: readonly AnthropicBlock[];
  stop_reason?: Maybe<string>;
}

/** What toolbind reads of a stream's event. */
export interface AnthropicEvent {
  type: string;
  index?: number;
  message?: AnthropicMessage;
  content_block?: AnthropicBlock;
  delta?: { type?: string; text?: string; partial_json?: string; stop_reason?: Maybe<string> };
}

export type AnthropicResultPart =
  | { type: 'text'; text: string }
  | { type: 'image'; source: { type: 'base64'; media_type: WebImage; data: string } };

export interface AnthropicToolResult {
  type: 'tool_result';
  tool_use_id: string;
  content: string | AnthropicResultPart[];
  is_error?: true;
}

/** The message that answers all the calls of a reply. */
export interface AnthropicResultMessage {
  role: 'user';
  content: AnthropicToolResult[];
}

const PARAMETER_NAME = /^[A-Za-z0-9_.-]{1,64}$/;

/** Totals over all the strict tools of one request. */
const LIMITS: [(size: Size) => number, number, string][] = [
  [() => 1, 20, 'tools'],
  [(size) => size.optionalProperties, 24, 'optional parameters'],
  [(size) => size.unions, 16, 'parameters with a union or nullable type'],
];

function describe(
  infos: readonly ToolInfo[],
  options: DescribeOptions<AnthropicToolOptions> = {},
): AnthropicTool[] {
  // With `onNotStrict`, the first tools that fit the request's limits are strict. Without, too many throw.
  const admit = options.onNotStrict && requestBudget();
  const target: Target = {
    name: 'Anthropic',
    rewrite: withValidNames,
    rewriteStrict(root, traits) {
      const schema = strictSchema(withValidNames(root), traits, ANTHROPIC_SUBSET);
      admit?.(measure(schema));
      return schema;
    },
  };
  const definitions = defineTools(infos, target, options);
  assertWithinLimits(definitions.filter(({ strict }) => strict));
  return definitions.map(({ heading, schema, strict, extras }) => ({
    ...extras,
    ...heading,
    input_schema: schema,
    ...(strict && { strict }),
  }));
}

function withValidNames(schema: JsonSchema): JsonSchema {
  const name = Object.keys(propertiesOf(schema)).find((key) => !PARAMETER_NAME.test(key));
  if (name === undefined) return schema;
  throw new UnsendableSchema(
    `the parameter name ${quote(name)} must match ${PARAMETER_NAME.source}`,
  );
}

/** Counts one request's strict tools, and throws an `UnsendableSchema` for one that does not fit any more. */
function requestBudget(): (size: Size) => void {
  const admitted: Size[] = [];
  return (size) => {
    for (const [count, limit, unit] of LIMITS) {
      const total = admitted.reduce((sum, other) => sum + count(other), count(size));
      if (total > limit)
        throw new UnsendableSchema(`the request would have over ${limit} strict ${unit}`);
    }
    admitted.push(size);
  };
}

function assertWithinLimits(definitions: Definition<unknown>[]): void {
  const sizes = definitions.map(({ heading, schema }) => ({ ...heading, ...measure(schema) }));
  for (const [count, limit, unit] of LIMITS) {
    const total = sizes.reduce((sum, size) => sum + count(size), 0);
    if (total <= limit) continue;
    const shares = sizes
      .filter((size) => count(size) > 0)
      .map((size) => (count(size) > 1 ? `${size.name} (${count(size)})` : size.name));
    throw new ToolDefinitionError(
      `Anthropic in strict mode takes ${limit} ${unit} per request, and these are ${total}: ` +
        `${shares.join(', ')}. Describe some of the tools without { strict: true }.`,
    );
  }
}

export const CLEAN = ['tool_use', 'end_turn', 'stop_sequence', 'pause_turn', 'compaction'];

function endingOfReason(reason: Maybe<string>): Ending {
  return reason ? endingOf(reason, CLEAN) : UNFINISHED;
}

/** Skips a built-in toolset's calls, which are `tool_use` blocks too, with names such as `navigate`. */
function callOf(block: AnthropicBlock): ToolCall | undefined {
  if (block.type !== 'tool_use' || block.toolset_name) return undefined;
  return readCall(block.id, block.name, block.input);
}

/** What precedes such a block was written by a model that then declined. It gets no result. */
const isFallback = (block: AnthropicBlock) => block.type === 'fallback';

const isMessage = (message: AnthropicMessage) => Array.isArray(message?.content);

const afterFallback = (blocks: readonly AnthropicBlock[]) =>
  blocks.slice(blocks.findLastIndex(isFallback) + 1);

/** How a whole message ended. A null reason marks a stream's snapshot, whose input may be patched up. */
function endingOfMessage(message: AnthropicMessage): Ending {
  refuseRenamed('anthropic', message, ['stopReason']);
  return message.stop_reason === undefined ? 'clean' : endingOfReason(message.stop_reason);
}

function parse(message: AnthropicMessage): ToolCall[] {
  if (!isMessage(message))
    throw wrongReply('anthropic', 'a message, with its "content" blocks', message);
  const calls = afterFallback(message.content).flatMap((block) => callOf(block) ?? []);
  return withEnding(calls, endingOfMessage(message));
}

const EVENTS = new EventReader<AnthropicEvent>(
  'anthropic',
  ({ type }) => /^(?:message_|content_block_|ping$)/.test(type),
  readerFor,
);

function readerFor(reply: StreamedReply): (event: AnthropicEvent) => void {
  const blocks = new ContentBlocks(reply);
  let initial: readonly AnthropicBlock[] = [];
  let begun = false;
  let stopReason: Maybe<string>;

  function start(index: number | undefined, block: AnthropicBlock): void {
    if (isFallback(block)) blocks.withdraw('the model that began it declined');
    blocks.start(index, callOf(block));
  }

  // Calls made by code execution can come whole in `message_start`. The SDK's stream helper goes
  // on adding to that same list, so only what lies before the first streamed block counts.
  function readInitial(end?: number): void {
    initial.slice(0, end).forEach((block, index) => {
      start(index, block);
      blocks.stop(index);
    });
    initial = [];
  }

  return ({ type, index, message, content_block, delta }) => {
    switch (type) {
      case 'message_start':
        begun = true;
        initial = message?.content ?? [];
        stopReason = message?.stop_reason;
        break;
      case 'content_block_start':
        if (!begun && index) reply.end(START_MISSED);
        begun = true;
        readInitial(index);
        if (content_block) start(index, content_block);
        break;
      case 'content_block_delta':
        blocks.append(index, delta?.partial_json);
        break;
      case 'content_block_stop':
        blocks.stop(index);
        break;
      case 'message_delta':
        stopReason = delta?.stop_reason ?? stopReason;
        break;
      case 'message_stop':
        readInitial();
        blocks.end(endingOfReason(stopReason));
        break;
      case 'error':
        reply.end(FAILED);
    }
  };
}

const ending = endingFrom<AnthropicMessage, AnthropicEvent>({
  events: EVENTS,
  isReply: isMessage,
  ofReply: (message) => ({
    ending: endingOfMessage(message),
    reason: message.stop_reason ?? 'end_turn',
    ...contentOf(message.content),
  }),
  ofEvents: (events, { ending }) => ({
    ending,
    reason: events.map(({ delta, message }) => (delta ?? message)?.stop_reason).findLast(Boolean),
    ...contentOf(events.flatMap(blocksIn)),
  }),
});

/** A piece of text counts as a block of its own. */
function blocksIn({
  type,
  message,
  content_block,
  delta,
}: AnthropicEvent): readonly AnthropicBlock[] {
  if (delta?.text) return [{ type: 'text', text: delta.text }];
  if (content_block) return [content_block];
  // Only the calls count here: the SDK's stream helper adds to this list, so text would count twice.
  return type === 'message_start' ? (message?.content?.filter(isToolUse) ?? []) : [];
}

const isToolUse = ({ type }: AnthropicBlock) => type === 'tool_use';

function contentOf(all: readonly AnthropicBlock[]) {
  const blocks = afterFallback(all);
  return { hasCalls: blocks.some(isToolUse), text: blocks.map(({ text }) => text).join('') };
}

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

export const anthropic: ProviderFormat<
  AnthropicTool[],
  AnthropicMessage,
  AnthropicEvent,
  AnthropicResultMessage[],
  DescribeOptions<AnthropicToolOptions>
> = {
  describe,
  parse,
  stream: EVENTS.stream,
  ending,
  reply(results) {
    assertAnswered(results);
    return results.length > 0 ? [{ role: 'user', content: results.map(toolResult) }] : [];
  },
};
