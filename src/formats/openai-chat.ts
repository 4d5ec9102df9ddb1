import type { Format, ProviderFormat } from '../core/format';
import {
  type CallStream,
  isGeneratedId,
  type ToolCall,
  withoutControlToken,
} from '../core/tool-call';
import { assertAnswered } from '../core/tool-result';
import { isRecord } from '../json/json-schema';
import { readWholeLiteral } from '../json/literal';
import { isWhole, type Maybe, readCall, refuseRenamed, wrongReply } from './calls/read-call';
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
import { type Draft, type Source, StreamedReply } from './calls/streamed-reply';
import { defineTools, type DescribeOptions, type ObjectSchema } from './definitions/define-tools';
import { OPENAI } from './definitions/openai-tools';
import { asText, CallDeltas } from './openai-chat-deltas';
import { labelledText } from './result-parts';

export interface ChatTool {
  type: 'function';
  function: { name: string; description?: string; parameters: ObjectSchema; strict?: true };
}

/** A call or a piece of one. Compatible servers leave out any of these fields. */
export interface ChatToolCall {
  index?: Maybe<number>;
  id?: Maybe<string>;
  type?: Maybe<string>;
  function?: Maybe<{ name?: Maybe<string>; arguments?: unknown }>;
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

export interface ChatCompletion {
  choices: readonly (ChatChoice & { message?: Maybe<ChatContent> })[];
  error?: unknown;
}

export interface ChatChunk {
  choices?: Maybe<readonly (ChatChoice & { delta?: Maybe<ChatContent> })[]>;
  error?: unknown;
}

export interface ChatAssistantMessage {
  role: 'assistant';
  content: string | null;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
}

export interface ChatToolMessage {
  role: 'tool';
  tool_call_id: string;
  content: string;
}

export interface OpenAIChatFormat extends Format<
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

/** A gateway may say `tool_calls` of a reply that the model behind it did not finish. */
export function choiceEnding(choice: ChatChoice, content: Maybe<ChatContent>): Ending {
  refuseRenamed('openaiChat', choice, ['finishReason']);
  refuseRenamed('openaiChat', content, ['toolCalls', 'functionCall']);
  if (choice.error) return FAILED;
  if (content?.refusal) return REFUSED;
  const reasons = [choice.finish_reason, choice.native_finish_reason];
  return worstOf(reasons.map((reason) => (reason ? endingOf(reason, CLEAN) : 'clean')));
}

/** Mistral leaves the type out. */
export const isFunctionCall = ({ type }: ChatToolCall) => !type || type === 'function';

const isCompletion = (completion: ChatCompletion) => Boolean(completion?.choices);

/** Some gateways spread one reply over several choices. A real alternative has its own index. */
export function ownChoices({ choices }: ChatCompletion): ChatCompletion['choices'] {
  return choices.filter(({ index }) => (index ?? 0) === (choices[0]?.index ?? 0));
}

/** Some servers fill in `function_call` beside `tool_calls`, blank or as a copy. */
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

const SOURCE: Source<ChatChunk> = {
  format: 'openaiChat',
  isOwn: (chunk) => 'choices' in chunk,
};

/** Choices with a further index are alternatives to the first, and never run. */
export const choicesOf = (chunk: ChatChunk) => chunk.choices?.filter(({ index }) => !index) ?? [];

function stream(chunks: AsyncIterable<ChatChunk> | Iterable<ChatChunk>): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, chunks, readerFor(reply));
}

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
  source: SOURCE,
  isReply: isCompletion,
  ofReply(completion) {
    const choices = ownChoices(completion);
    return summary(
      completionEnding(completion),
      choices,
      choices.map(({ message }) => message),
    );
  },
  ofEvents(chunks) {
    const reply = new StreamedReply();
    const choices = chunks.flatMap(choicesOf);
    return summary(
      reply.replay(chunks, readerFor(reply)),
      choices,
      choices.map(({ delta }) => delta),
    );
  },
});

function summary(
  ending: Ending,
  choices: readonly ChatChoice[],
  parts: readonly Maybe<ChatContent>[],
): Summary {
  const last = choices.findLast((choice) => choice.finish_reason);
  const said = parts.map((part) => textOf(part?.content)).join('');
  const thought = parts.map((part) => textOf(part?.reasoning_content ?? part?.reasoning)).join('');
  return {
    ending,
    // A gateway has no word of its own for a pause.
    reason: last?.native_finish_reason === 'pause_turn' ? 'pause_turn' : last?.finish_reason,
    hasCalls: parts.some((part) => callsIn(part).length > 0),
    // A model that calls a tool without closing its reasoning leaves the call there, and no text.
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

/** Servers add fields that they want back, such as thought signatures. */
function addedFields({ index, id, type, function: _, ...added }: ChatToolCall): object {
  return added;
}

function keptCall({ id = '', name, arguments: args }: ToolCall, added: object = {}): KeptCall {
  // Compatible servers parse the history's arguments, and refuse the request if they cannot.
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

/** Calls are joined elsewhere. The rest describes a piece, and Groq for one refuses it back. */
const LEFT_OUT = new Set(['tool_calls', 'function_call', 'channel', 'index', 'token_id']);

/** In these, a piece that equals all before it is still more text. */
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

/** OpenRouter streams an entry of `reasoning_details` in pieces. Its signature covers the whole. */
function joinReasoning(earlier: unknown, piece: unknown): object | undefined {
  if (!isRecord(earlier) || !isRecord(piece) || earlier.signature) return undefined;
  const key = /^reasoning\.(text|summary)$/.exec(String(piece.type))?.[1];
  if (!key || earlier.type !== piece.type || earlier.index !== piece.index) return undefined;
  return { ...earlier, ...piece, [key]: [earlier[key], piece[key]].join('') };
}

export const openaiChat: OpenAIChatFormat &
  ProviderFormat<ChatTool[], ChatCompletion, ChatChunk, ChatToolMessage[], DescribeOptions> = {
  describe: (infos, options) =>
    defineTools(infos, OPENAI, options).map(({ heading, schema, strict }) => ({
      type: 'function',
      function: { ...heading, parameters: schema, ...(strict && { strict }) },
    })),
  parse,
  stream,
  ending,
  assistantMessage,
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      role: 'tool',
      // The id must match the assistant's turn, where a made-up one does not appear.
      tool_call_id: isGeneratedId(result.id) ? '' : result.id,
      content: labelledText(result),
    }));
  },
};
