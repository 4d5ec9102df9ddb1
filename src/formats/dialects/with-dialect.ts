import { createHash } from 'node:crypto';
import type { ProviderFormat } from '../../core/format';
import type { CallStream, ToolCall } from '../../core/tool-call';
import type { ToolInfo } from '../../core/tool-info';
import { wrongArgument } from '../../core/wrong-argument';
import { UNFINISHED, withEnding } from '../calls/cut-off';
import { subscribe } from '../calls/events';
import type { DescribeOptions } from '../definitions/define-tools';
import type { openaiChat } from '../openai-chat';
import type {
  ChatAssistantMessage,
  ChatChunk,
  ChatCompletion,
  ChatTool,
  ChatToolMessage,
} from '../openai-chat/types';
import type { Dialect } from './dialect';
import { GRAMMARS } from './grammars';
import { ReplyText } from './reply-text';
import { scanReply } from './scan-reply';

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
    infos?: readonly ToolInfo[],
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

  function recover(reply: ReplyText, infos?: readonly ToolInfo[]) {
    const text = reply.text.toString();
    const { calls, prose } = scanReply(GRAMMARS[dialect.name], text, infos);
    const seed = calls.length > 0 ? digest([reply.id, text]) : '';
    // The same reply gives the same ids, of the nine letters and digits that Mistral demands.
    const withIds = calls.map((call, n) => ({
      ...call,
      id: call.id ?? digest([seed, n]).slice(0, 9),
    }));
    return { calls: withEnding(withIds, reply.ending ?? UNFINISHED), prose };
  }

  async function* orRecovered(native: CallStream, reply: ReplyText, infos?: readonly ToolInfo[]) {
    let hasNative = false;
    for await (const call of native) {
      hasNative = true;
      yield call;
    }
    if (!hasNative) yield* recover(reply, infos).calls;
  }

  return {
    ...format,
    parse(completion, infos) {
      const native = format.parse(completion, infos);
      return native.length > 0 ? native : recover(ReplyText.of(completion), infos).calls;
    },
    stream(chunks, infos) {
      const reply = new ReplyText();
      const native = format.stream(reply.following(subscribe('openaiChat', chunks)), infos);
      const watchArguments = native.watchArguments?.bind(native);
      return Object.assign(orRecovered(native, reply, infos), { watchArguments });
    },
    ending(given) {
      const native = format.ending(given);
      const reply = ReplyText.of(given);
      if (native.kind === 'calls' || reply.ending !== 'clean' || recover(reply).calls.length === 0)
        return native;
      return { kind: 'calls', reason: dialect.name };
    },
    assistantMessage(given, infos) {
      const reply = 'choices' in given ? given : [...given];
      const turn = format.assistantMessage(reply);
      if (turn.tool_calls) return turn;
      const { calls, prose } = recover(ReplyText.of(reply), infos);
      return calls.length > 0
        ? { ...turn, content: prose.trim() || null, tool_calls: calls.map(keptCall) }
        : turn;
    },
  };
}

const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex');

/** Servers refuse a history with a call that has no name, or whose arguments are not an object. */
function keptCall({ id = '', name, arguments: json }: ToolCall) {
  const isObject = typeof json === 'string' && json.startsWith('{');
  const kept = { name: name || 'unreadable_call', arguments: isObject ? json : '{}' };
  return { id, type: 'function', function: kept } as const;
}
