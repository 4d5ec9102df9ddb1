import { randomUUID } from 'node:crypto';
import type { CallStream, Dispatcher, ToolCall, ToolResult } from 'toolbind';

/** What an application keeps for a conversation. */
export interface StoredChat<Message> {
  messages: Message[];
  /** The id of each message of the user so far. */
  turns: string[];
  /** A reply whose calls may have started, and have no results in `messages`. */
  open?: {
    reply: Message[];
    calls: ToolCall[];
    idempotencyKey: string;
    turn: string;
    /** The keys of the replies that its request had run before. */
    turnKeys: string[];
    repliedAt: number;
  };
}

export interface ChatRequest {
  dispatcher: Dispatcher;
  conversationId: string;
  /** Made by the client, and the same when it sends the message again. */
  messageId: string;
  load: () => Promise<unknown>;
  save: (chat: StoredChat<unknown>) => Promise<void>;
}

/** Loads a conversation for one request, and answers the calls that an earlier one left open. */
export async function openChat<Message>(
  format: { reply(results: ToolResult[]): NoInfer<Message>[] },
  { dispatcher, conversationId, messageId, load, save }: ChatRequest,
) {
  const {
    messages = [],
    turns = [],
    open,
  } = ((await load()) ?? {}) as Partial<StoredChat<Message>>;
  if (!turns.includes(messageId)) turns.push(messageId);
  // A retry that arrives this late would act on a wish that the user may have taken back.
  if (turns.at(-1) !== messageId) throw new Error('The user has sent a later message since.');
  const request = dispatcher.forTurn(messageId);
  if (open) {
    const { reply, calls, ...sent } = open;
    const results = await request.settle(calls, { conversationId, ...sent });
    messages.push(...reply, ...format.reply(results));
  }

  let turnKeys: string[] = [];

  /** Runs a reply's calls, and appends the reply and their answers. Says whether there were any. */
  async function run(
    source: ToolCall[] | CallStream,
    replyOf: () => Message[] | Promise<Message[]>,
  ) {
    const idempotencyKey = randomUUID();
    const sent = { idempotencyKey, turn: messageId, turnKeys, repliedAt: Date.now() };
    async function* stored() {
      const calls: ToolCall[] = [];
      for await (const call of source) {
        calls.push(call);
        yield call;
      }
      // No write starts before its stream has ended, so each has been saved by then.
      await save({ messages, turns, open: { reply: await replyOf(), calls, ...sent } });
    }
    const calls = Object.assign(stored(), {
      watchArguments: (source as CallStream).watchArguments,
    });
    const results = await request.dispatch(calls, { conversationId, idempotencyKey });
    turnKeys = [...turnKeys, idempotencyKey];
    messages.push(...(await replyOf()), ...format.reply(results));
    await save({ messages, turns });
    return results.length > 0;
  }
  return { messages, run };
}
