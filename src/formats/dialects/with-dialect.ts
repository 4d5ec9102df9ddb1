import { createHash } from 'node:crypto';
import type { ProviderFormat, ToolLookup } from '../../core/format';
import type { CallStream, ToolCall } from '../../core/tool-call';
import { isRecord } from '../../json/json-schema';
import { wrongArgument } from '../../runtime/messages';
import { ReplyBudget, TextBuffer } from '../calls/read-call';
import { type Ending, FAILED, UNFINISHED, withEnding } from '../calls/reply-ending';
import { type Events, subscribe } from '../calls/streamed-reply';
import type { DescribeOptions } from '../definitions/define-tools';
import {
  type ChatAssistantMessage,
  type ChatChunk,
  type ChatCompletion,
  type ChatTool,
  type ChatToolMessage,
  choiceEnding,
  choicesOf,
  completionEnding,
  type openaiChat,
  ownChoices,
} from '../openai-chat';
import { type Dialect, scanReply } from './dialect';
import { GRAMMARS } from './grammars';

/** Chat Completions, with the calls that a server left in a reply's text. */
export interface DialectFormat extends ProviderFormat<
  ChatTool[],
  ChatCompletion,
  ChatChunk,
  ChatToolMessage[],
  DescribeOptions
> {
  /** The turn for the history, with the calls moved from its text to its `tool_calls`. */
  assistantMessage(
    reply: Iterable<ChatChunk> | ChatCompletion,
    tools?: ToolLookup,
  ): ChatAssistantMessage;
}

/** Makes `formats.openaiChat` read a reply's text in this dialect, whenever the server read no call. */
export function withDialect(format: typeof openaiChat, dialect: Dialect): DialectFormat {
  if (!('assistantMessage' in Object(format))) {
    throw wrongArgument(
      'withDialect needs formats.openaiChat. For another API, pass its text to dialect.parse',
      format,
    );
  }
  if (!Object.hasOwn(GRAMMARS, dialect?.name)) {
    throw wrongArgument('withDialect needs a dialect, such as dialects.hermes', dialect);
  }

  function recover(reply: ReplyText, tools?: ToolLookup) {
    const text = reply.text.toString();
    const { calls, prose } = scanReply(GRAMMARS[dialect.name], text, tools);
    const seed = calls.length > 0 ? digest([reply.id, text]) : '';
    // The same reply gives the same ids, of the nine letters and digits that Mistral demands.
    const withIds = calls.map((call, n) => ({
      ...call,
      id: call.id ?? digest([seed, n]).slice(0, 9),
    }));
    return { calls: withEnding(withIds, reply.ending ?? UNFINISHED), prose };
  }

  async function* orRecovered(native: CallStream, reply: ReplyText, tools?: ToolLookup) {
    let hasNative = false;
    for await (const call of native) {
      hasNative = true;
      yield call;
    }
    if (!hasNative) yield* recover(reply, tools).calls;
  }

  return {
    ...format,
    parse(completion, tools) {
      const native = format.parse(completion, tools);
      return native.length > 0 ? native : recover(ReplyText.of(completion), tools).calls;
    },
    stream(chunks, tools) {
      const reply = new ReplyText();
      const native = format.stream(reply.following(subscribe('openaiChat', chunks)), tools);
      const watchArguments = native.watchArguments?.bind(native);
      return Object.assign(orRecovered(native, reply, tools), { watchArguments });
    },
    ending(given) {
      const native = format.ending(given);
      const reply = ReplyText.of(given);
      if (native.kind === 'calls' || reply.ending !== 'clean' || recover(reply).calls.length === 0)
        return native;
      return { kind: 'calls', reason: dialect.name };
    },
    assistantMessage(given, tools) {
      const reply = 'choices' in given ? given : [...given];
      const turn = format.assistantMessage(reply);
      if (turn.tool_calls) return turn;
      const { calls, prose } = recover(ReplyText.of(reply), tools);
      return calls.length > 0
        ? { ...turn, content: prose.trim() || null, tool_calls: calls.map(keptCall) }
        : turn;
    },
  };
}

const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex');

/** A call for the history. It always has a name and an object of arguments, or servers refuse it. */
function keptCall({ id = '', name, arguments: json }: ToolCall) {
  const isObject = typeof json === 'string' && json.startsWith('{');
  const kept = { name: name || 'unreadable_call', arguments: isObject ? json : '{}' };
  return { id, type: 'function', function: kept } as const;
}

/** What a Chat Completions reply says aloud, and how it ended. Reasoning comes in other fields or parts. */
class ReplyText {
  id: unknown;
  readonly text = new TextBuffer();
  ending: Ending | undefined;
  private readonly budget = new ReplyBudget();

  static of(given: ChatCompletion | readonly ChatChunk[]): ReplyText {
    const reply = new ReplyText();
    if (!('choices' in given)) {
      for (const chunk of given) reply.addChunk(chunk);
      return reply;
    }
    reply.id = (given as { id?: unknown }).id;
    reply.ending = completionEnding(given);
    // Only the first choice is read, since a further one may be an alternative to it.
    reply.addContent(ownChoices(given)[0]?.message?.content);
    return reply;
  }

  /** Passes a stream on, and takes note of it. */
  async *following(chunks: Events<ChatChunk>): AsyncGenerator<ChatChunk> {
    for await (const chunk of chunks) {
      yield chunk;
      this.addChunk(chunk);
      if (this.budget.excess) return;
    }
  }

  private addChunk(chunk: ChatChunk): void {
    this.id ||= (chunk as { id?: unknown }).id;
    if (chunk.error) this.end(FAILED);
    const choices = choicesOf(chunk);
    this.addContent(choices[0]?.delta?.content);
    for (const choice of choices) {
      const ending = choiceEnding(choice, choice.delta);
      if (choice.finish_reason || ending !== 'clean') this.end(ending);
    }
  }

  private addContent(content: unknown): void {
    for (const part of [content].flat()) {
      const text = isRecord(part) && part.type === 'text' ? part.text : part;
      if (typeof text !== 'string') continue;
      this.text.add(text);
      this.budget.add(text.length);
    }
  }

  /** The first bad ending stands. */
  private end(ending: Ending): void {
    if (typeof this.ending !== 'object') this.ending = ending;
  }
}
