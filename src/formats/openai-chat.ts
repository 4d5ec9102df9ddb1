import type { ProviderFormat } from '../core/format';
import { isGeneratedId, type ToolCall, withoutControlToken } from '../core/tool-call';
import { assertAnswered } from '../core/tool-result';
import { isRecord } from '../json/json-schema';
import { readWholeLiteral } from '../json/literal';
import {
  asText,
  isWhole,
  type Maybe,
  readCall,
  refuseRenamed,
  wrongReply,
} from './calls/read-call';
import {
  type Ending,
  endingFrom,
  endingOf,
  FAILED,
  REFUSED,
  type Summary,
  withEnding,
  worstOf,
} from './calls/reply-ending';
import { type Draft, EventReader, StreamedReply } from './calls/streamed-reply';
import { defineTools, type DescribeOptions, type ObjectSchema } from './definitions/define-tools';
import { OPENAI } from './definitions/strict';
import { CallDeltas, type ChatToolCall, isFunctionCall } from './openai-chat-deltas';
import { labelledText } from './result-parts';

/** One of a request's `tools`. */
export interface ChatTool {
  type: 'function';
  function: { name: string; description?: string; parameters: ObjectSchema; strict?: true };
}

export interface ChatContent {
  role?: Maybe<string>;
  content?: unknown;
  refusal?: Maybe<string>;
  tool_calls?: Maybe<readonly ChatToolCall[]>;
  /** The form that `tool_calls` replaced. */
  function_call?: ChatToolCall['function'];
  reasoning?: unknown;
  reasoning_content?: unknown;
}

export interface ChatChoice {
  index?: Maybe<number>;
  finish_reason?: Maybe<string>;
  /** What the model behind OpenRouter said, where `finish_reason` is the gateway's own word. */
  native_finish_reason?: Maybe<string>;
  /** OpenRouter reports a failure of the provider behind it here. */
  error?: unknown;
}

/** What toolbind reads of a whole reply. The SDK's type of this name fits. */
export interface ChatCompletion {
  choices: readonly (ChatChoice & { message?: Maybe<ChatContent> })[];
  error?: unknown;
}

/** What toolbind reads of a stream's chunk. */
export interface ChatChunk {
  choices?: Maybe<readonly (ChatChoice & { delta?: Maybe<ChatContent> })[]>;
  error?: unknown;
}

/** The model's turn, for the history. */
export interface ChatAssistantMessage {
  role: 'assistant';
  content: string | null;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
}

/** The message that answers one call. */
export interface ChatToolMessage {
  role: 'tool';
  tool_call_id: string;
  content: string;
}

/** The type of `formats.openaiChat`. */
export interface OpenAIChatFormat extends ProviderFormat<
  ChatTool[],
  ChatCompletion,
  ChatChunk,
  ChatToolMessage[],
  DescribeOptions
> {
  /**
   * The turn for the history, from a stream's chunks or a whole completion. Its calls are the ones
   * that `stream` or `parse` gives, also from a server whose ids and indexes the OpenAI SDK would join wrongly.
   */
  assistantMessage(reply: Iterable<ChatChunk> | ChatCompletion): ChatAssistantMessage;
}

export const CLEAN = [
  ...['stop', 'tool_calls', 'function_call'],
  // Compatible servers pass on the word of the model behind them.
  ...['tool_call', 'tool_use', 'end_turn', 'stop_sequence', 'eos', 'eos_token'],
  ...['completed', 'complete', 'pause_turn'],
];

const IN_FURTHER_CHOICE = {
  code: 'malformed_call',
  message:
    'This call came in a further choice, which may be an alternative to the first, so it did not ' +
    'run. If it is still needed, send it again.',
} as const;

/** Both finish reasons must be clean: a gateway may say `tool_calls` of a reply that was cut off. */
export function choiceEnding(choice: ChatChoice, content: Maybe<ChatContent>): Ending {
  refuseRenamed('openaiChat', choice, ['finishReason']);
  refuseRenamed('openaiChat', content, ['toolCalls', 'functionCall']);
  if (choice.error) return FAILED;
  if (content?.refusal) return REFUSED;
  const reasons = [choice.finish_reason, choice.native_finish_reason];
  return worstOf(reasons.map((reason) => (reason ? endingOf(reason, CLEAN) : 'clean')));
}

const isCompletion = (completion: ChatCompletion) => Boolean(completion?.choices);

/** The choices with the first one's index. Some gateways spread one reply over several of them. */
export function ownChoices({ choices }: ChatCompletion): ChatCompletion['choices'] {
  return choices.filter(({ index }) => (index ?? 0) === (choices[0]?.index ?? 0));
}

/** `function_call` counts only without `tool_calls`: some servers fill it in too, blank or as a copy. */
function callsIn(message: Maybe<ChatContent>): readonly ChatToolCall[] {
  const { tool_calls, function_call } = message ?? {};
  if (tool_calls?.length) return tool_calls;
  return function_call?.name || function_call?.arguments ? [{ function: function_call }] : [];
}

export function completionEnding(completion: ChatCompletion): Ending {
  if (completion.error || completion.choices.length === 0) return FAILED;
  return worstOf(ownChoices(completion).map((choice) => choiceEnding(choice, choice.message)));
}

function parse(completion: ChatCompletion): ToolCall[] {
  if (!isCompletion(completion))
    throw wrongReply('openaiChat', 'a completion, with its "choices"', completion);
  const [first = [], ...further] = ownChoices(completion)
    .map(({ message }) => callsIn(message).filter(isFunctionCall).map(callOf))
    .filter((calls) => calls.length > 0);
  const refused = further.flat().map((call) => ({ ...call, error: IN_FURTHER_CHOICE }));
  return withEnding([...first, ...refused], completionEnding(completion));
}

function callOf(call: ChatToolCall): ToolCall {
  return readCall(call.id, call.function?.name, call.function?.arguments);
}

const EVENTS = new EventReader<ChatChunk>('openaiChat', (chunk) => 'choices' in chunk, readerFor);

/** The choices of index 0. Others are alternatives to it, and never run. */
export const choicesOf = (chunk: ChatChunk) => chunk.choices?.filter(({ index }) => !index) ?? [];

function readerFor(reply: StreamedReply): (chunk: ChatChunk) => void {
  const deltas = new CallDeltas(reply);
  return (chunk) => {
    const choices = choicesOf(chunk);
    if (chunk.error) reply.end(FAILED);
    if (choices.filter(({ delta }) => delta?.tool_calls?.length).length > 1) {
      reply.end({ cause: 'several choices hold calls', reason: 'several_choices' });
    }
    for (const choice of choices) {
      for (const piece of choice.delta?.tool_calls ?? []) deltas.add(piece);
      deltas.holdLegacy(choice.delta?.function_call);
      if (choice.finish_reason) deltas.finish();
      const ending = choiceEnding(choice, choice.delta);
      if (choice.finish_reason || ending !== 'clean') reply.end(ending);
    }
  };
}

const ending = endingFrom<ChatCompletion, ChatChunk>({
  events: EVENTS,
  isReply: isCompletion,
  ofReply: (completion) => summary(completionEnding(completion), ownChoices(completion), 'message'),
  ofEvents: (chunks, { ending }) => summary(ending, chunks.flatMap(choicesOf), 'delta'),
});

function summary(
  ending: Ending,
  choices: readonly (ChatChoice & { message?: Maybe<ChatContent>; delta?: Maybe<ChatContent> })[],
  key: 'message' | 'delta',
): Summary {
  const parts = choices.map((choice) => choice[key]);
  const last = choices.findLast((choice) => choice.finish_reason);
  const said = parts.map((part) => textOf(part?.content)).join('');
  const thought = parts.map((part) => textOf(part?.reasoning_content ?? part?.reasoning)).join('');
  return {
    ending,
    // A pause shows only in the native reason, since a gateway has no word for it.
    reason: last?.native_finish_reason === 'pause_turn' ? 'pause_turn' : last?.finish_reason,
    hasCalls: parts.some((part) => callsIn(part).length > 0),
    // Without text, the reasoning is searched for calls: a model that never closes it leaves them there.
    text: said.trim() ? said : thought,
  };
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (isRecord(part) ? textOf(part.text) : '')).join('');
}

type KeptCall = NonNullable<ChatAssistantMessage['tool_calls']>[number];

function assistantMessage(reply: Iterable<ChatChunk> | ChatCompletion): ChatAssistantMessage {
  if ('choices' in reply) {
    const messages = ownChoices(reply).map(({ message }) => message ?? {});
    const calls = messages.flatMap(callsIn).filter(isFunctionCall);
    return turnOf(
      messages,
      calls.map((call) => keptCall(callOf(call), addedFields(call))),
    );
  }
  const deltas = [...reply].flatMap(choicesOf).map(({ delta }) => delta ?? {});
  return turnOf(deltas, streamedCalls(deltas));
}

function turnOf(parts: readonly ChatContent[], calls: KeptCall[]): ChatAssistantMessage {
  for (const part of parts) refuseRenamed('openaiChat', part, ['toolCalls', 'functionCall']);
  return {
    content: calls.length > 0 ? null : '',
    ...joinFields(parts),
    role: 'assistant',
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

function streamedCalls(parts: readonly ChatContent[]): KeptCall[] {
  const reply = new StreamedReply();
  const deltas = new CallDeltas(reply);
  const added = new Map<Draft, object>();
  for (const { tool_calls, function_call } of parts) {
    deltas.holdLegacy(function_call);
    for (const piece of tool_calls ?? []) {
      const draft = deltas.add(piece);
      if (draft) added.set(draft, { ...added.get(draft), ...addedFields(piece) });
    }
  }
  deltas.finish();
  return reply.drafts.map((draft) => keptCall(draft.call, added.get(draft)));
}

/** The fields that a server has added to a call and wants back, such as a thought signature. */
function addedFields({ index, id, type, function: _, ...added }: ChatToolCall): object {
  return added;
}

function keptCall({ id = '', name, arguments: args }: ToolCall, added: object = {}): KeptCall {
  // Unreadable arguments become `{}`: compatible servers refuse a history that they cannot parse.
  const text = isWhole(args) ? asText(args) : (readWholeLiteral(asText(args ?? '')).json ?? '');
  return {
    ...added,
    id,
    type: 'function',
    function: {
      name: withoutControlToken(name),
      arguments: text.trimStart().startsWith('{') ? text : '{}',
    },
  };
}

/** Not copied into the turn: calls are joined elsewhere, and Groq refuses the labels of a piece. */
const LEFT_OUT = new Set(['tool_calls', 'function_call', 'channel', 'index', 'token_id']);

/** The fields that hold text. In any other, a repeated value is a label and is kept once. */
const TEXT = /content|reasoning|refusal|thinking|text/;

/** What the pieces of a message add up to, with the fields that servers add and want back. */
function joinFields(parts: readonly ChatContent[]): Record<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const [key, piece] of parts.flatMap((part) => Object.entries<unknown>({ ...part }))) {
    const earlier = fields.get(key);
    const isRepeatedLabel = piece === earlier && !TEXT.test(key);
    if (piece == null || LEFT_OUT.has(key) || isRepeatedLabel) continue;
    fields.set(key, join(earlier, piece));
  }
  return Object.fromEntries(fields);
}

/** Text and lists arrive in pieces. Mistral mixes the two in `content`. */
function join(earlier: unknown, piece: unknown): unknown {
  if (typeof earlier === 'string' && typeof piece === 'string') return earlier + piece;
  if (!Array.isArray(earlier) && !Array.isArray(piece)) return piece;
  const list = asParts(earlier);
  for (const part of asParts(piece)) {
    const whole = joinReasoning(list.at(-1), part);
    if (whole) list[list.length - 1] = whole;
    else list.push(part);
  }
  return list;
}

function asParts(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value ? [{ type: 'text', text: value }] : [];
}

/** Joins the pieces of an entry in OpenRouter's `reasoning_details`, whose signature covers the whole. */
function joinReasoning(earlier: unknown, piece: unknown): object | undefined {
  if (!isRecord(earlier) || !isRecord(piece) || earlier.signature) return undefined;
  const key = /^reasoning\.(text|summary)$/.exec(String(piece.type))?.[1];
  if (!key || earlier.type !== piece.type || earlier.index !== piece.index) return undefined;
  return { ...earlier, ...piece, [key]: [earlier[key], piece[key]].join('') };
}

export const openaiChat: OpenAIChatFormat = {
  describe: (infos, options) =>
    defineTools(infos, OPENAI, options).map(({ heading, schema, strict }) => ({
      type: 'function',
      function: { ...heading, parameters: schema, ...(strict && { strict }) },
    })),
  parse,
  stream: EVENTS.stream,
  ending,
  assistantMessage,
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      role: 'tool',
      // A made-up id is sent as empty, to match the assistant's turn.
      tool_call_id: isGeneratedId(result.id) ? '' : result.id,
      content: labelledText(result),
    }));
  },
};
