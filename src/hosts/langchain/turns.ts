// A graph keeps its state between requests, and its agent serves many. So each reply is stamped with
// its turn as it arrives, and whichever request runs or settles its calls reads the stamp.
import { randomUUID } from 'node:crypto';
import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  RemoveMessage,
  ToolMessage,
} from '@langchain/core/messages';
import { ensureConfig } from '@langchain/core/runnables';
import { canonicalJson, failure, isRecord, UNKNOWN_OUTCOME } from '../../extend';
import { type Dispatcher, type DispatchOptions, JournalError, type ToolCall } from '../../index';
import { isDoubtful, isWrite, keyOf, MOST_UNANSWERED } from '../hosted-call';
import type { Delivery } from './interrupts';
import {
  historyOf,
  isOfEarlierEntry,
  isOfEarlierStep,
  messagesOf,
  placeOf,
  replyOf,
  type RunConfig,
  type Task,
  threadOf,
} from './run-config';
import { GraphTools, type LangChainOptions, type LangChainTool } from './tools';
import { watchModels } from './watch-model';

/** A graph's state. Its messages are of your copy of LangChain, which may not be toolbind's. */
interface HasMessages {
  messages: readonly object[];
}

/** Middleware for `createAgent`, which brings its tools. A graph of your own uses `tools` and `askModel`. */
export interface LangChainTurns {
  readonly name: string;
  readonly tools: LangChainTool[];
  /**
   * The body of the node that asks the model, for a state with `MessagesAnnotation`'s `messages`.
   *
   * @example graph.addNode('model', (state) => turns.askModel(state, (messages) => model.invoke(messages)))
   */
  askModel<State extends HasMessages>(
    this: void,
    state: State,
    ask: (messages: State['messages']) => Promise<State['messages'][number]>,
  ): Promise<Pick<State, 'messages'>>;
  beforeAgent<State extends HasMessages>(
    this: void,
    state: State,
  ): Promise<Pick<State, 'messages'> | undefined>;
  wrapModelCall<Request extends { state: HasMessages }, Reply>(
    this: void,
    request: Request,
    handler: (request: Request) => Reply | Promise<Reply>,
  ): Promise<Reply>;
}

/**
 * A dispatcher's tools for a chat. A turn is named by the `id` of the user's message: if that is sent
 * or answered again, its writes do not run again. Calls that an earlier request left open are settled,
 * which rewrites the graph's `messages`: `streamMode: 'messages'` then gives a `remove` message.
 *
 * If a message is sent again in mid-turn, one equal call is refused for each write in the history, and
 * the model is asked whether it wants another. The same happens if a graph of your own resumes at a node
 * that neither asks the model nor runs toolbind's tools.
 *
 * @example createAgent({ model, checkpointer, middleware: [langChainTurns(dispatcher)] })
 */
export function langChainTurns<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: LangChainOptions<NoInfer<State>> = {},
): LangChainTurns {
  const turns = new TurnTools(dispatcher, options);
  return {
    name: 'toolbind',
    tools: turns.tools,
    async askModel(state, ask) {
      const settled = await turns.settle(state.messages as BaseMessage[]);
      const messages = (settled ?? state.messages) as BaseMessage[];
      const reply = await turns.ask(messages, () => ask(messages));
      return { messages: [...(settled ? inPlaceOfAll(settled) : []), reply] };
    },
    async beforeAgent(state) {
      const settled = await turns.settle(state.messages as BaseMessage[]);
      return settled && { messages: inPlaceOfAll(settled) };
    },
    wrapModelCall: (request, handler) =>
      turns.ask(request.state.messages as BaseMessage[], () => handler(request)),
  };
}

/** A reply's `response_metadata.toolbind`. Checkpoints store it, so every later release must read it. */
interface Stamp {
  version: 1;
  /** The id of the user's message, which may be pruned before the reply is. */
  turn: string;
  /** Names the reply, since a server may give its calls the same ids as another's. */
  reply: string;
  /** When the model was asked, in milliseconds since 1970. */
  askedAt: number;
}

async function stamped<Reply>(
  messages: readonly BaseMessage[],
  ask: () => Reply | Promise<Reply>,
): Promise<Reply> {
  const turn = resentLate(messages)?.id ?? turnOf(messages) ?? randomUUID();
  const toolbind: Stamp = { version: 1, turn, reply: randomUUID(), askedAt: Date.now() };
  watchModels();
  const said = messages.findLast(
    (message) => HumanMessage.isInstance(message) && message.id === turn,
  );
  // Marked in place, since an update would show the user's message again in the graph's streams.
  const mark = (key: string) => {
    if (said) said.response_metadata = { ...said.response_metadata, [key]: true };
  };
  let reply: Reply;
  try {
    reply = await ask();
  } catch (error) {
    mark(FAILED);
    throw error;
  }
  if (!AIMessage.isInstance(reply)) return reply;
  reply.response_metadata = { ...reply.response_metadata, toolbind };
  if (isAnswer(reply)) mark(ANSWERED);
  return reply;
}

/** In the `response_metadata` of a user's message, once the model has answered it. */
const ANSWERED = 'toolbindAnswered';

/** There too, once the model has failed. What follows may be the application's own apology. */
const FAILED = 'toolbindFailed';

const isAnswer = (message: BaseMessage | undefined) =>
  AIMessage.isInstance(message) && !message.tool_calls?.length;

/**
 * Whether the user's last message has come again after its answer. LangGraph then puts it in the
 * place of the stored one, which had the mark, and the history still ends in that answer.
 */
function isResent(messages: readonly BaseMessage[]): boolean {
  const said = messages.findLast((message) => HumanMessage.isInstance(message));
  const last = messages.at(-1);
  if (said?.id === undefined || ANSWERED in (said.response_metadata ?? {})) return false;
  return isAnswer(last) && stampOf(last)?.turn === said.id;
}

/** An older message of the user that has come again, after a later one was answered. */
function resentLate(messages: readonly BaseMessage[]): BaseMessage | undefined {
  if (!isAnswer(messages.at(-1))) return undefined;
  const turns = new Set(messages.map((message) => stampOf(message)?.turn));
  return messages.findLast(
    (message) =>
      HumanMessage.isInstance(message) &&
      message.id !== undefined &&
      turns.has(message.id) &&
      !(ANSWERED in (message.response_metadata ?? {})),
  );
}

function stampOf(message: BaseMessage | undefined): Stamp | undefined {
  const { toolbind } = (message?.response_metadata ?? {}) as { toolbind?: unknown };
  return isRecord(toolbind) && toolbind.version === 1 ? (toolbind as unknown as Stamp) : undefined;
}

/** The turn that these messages end in. A summary in place of the user's message starts no new one. */
function turnOf(messages: readonly BaseMessage[]): string | undefined {
  const last = messages.findLast((message) => HumanMessage.isInstance(message) || stampOf(message));
  return stampOf(last)?.turn ?? last?.id;
}

const turnOfReply = (config: RunConfig) =>
  stampOf(replyOf(config))?.turn ?? turnOf(historyOf(config));

/** LangGraph only appends, and a result must stand right after its call. */
const inPlaceOfAll = (messages: BaseMessage[]) => [
  new RemoveMessage({ id: '__remove_all__' }),
  ...messages,
];

/** What one run of a graph, which is one request, does in one turn. */
interface TurnRequest {
  /** It knows the writes that this request has seen. */
  readonly view: Dispatcher;
  /** It goes on from earlier replies. Any other has a new message, or is a retry and starts over. */
  readonly isResumed: boolean;
  /** What the history that it goes on from holds, and what that lacks. */
  history?: History;
  /** By their ids, the replies whose calls it has taken up. */
  readonly replies: Map<string, TakenReply>;
}

type History = Required<Pick<DispatchOptions, 'turnKeys' | 'doubtfulKeys' | 'unansweredTurns'>>;

interface TakenReply {
  /** The task that ran its calls. */
  readonly task: Task;
  /** Those of its writes. */
  readonly keys: Set<string>;
  /** Its agent has come to an end: the model's latest reply after it calls none of these tools. */
  isFinished?: boolean;
}

class TurnTools extends GraphTools {
  /** By run and turn. */
  readonly #requests = new WeakMap<object, Map<string | undefined, TurnRequest>>();

  /**
   * The history as an API takes it: with a result after each call that had none, and without the
   * answer to a message that is being answered again. Nothing if it needs no change.
   */
  async settle(history: readonly BaseMessage[]): Promise<BaseMessage[] | undefined> {
    const messages = isResent(history) ? history.slice(0, -1) : history;
    // A middleware's own `runtime` has only the part of the context that it declares.
    const config = ensureConfig<RunConfig>();
    this.#assertConversation(config);
    this.#begin(messages, config);
    const settled: BaseMessage[] = [];
    for (let at = 0; at < messages.length;) {
      const reply = messages[at++]!;
      settled.push(reply);
      if (!AIMessage.isInstance(reply)) continue;
      const end = at;
      const answered = new Set<unknown>();
      for (let next; ToolMessage.isInstance((next = messages[at])); at++) {
        answered.add(next.tool_call_id);
        settled.push(next);
      }
      // From the last call to the first, or a run that is still at work could go past a closed one.
      const results: ToolMessage[] = [];
      for (const { id, name, args } of (reply.tool_calls ?? []).toReversed()) {
        if (!id || answered.has(id)) continue;
        const then = { ...config, state: { messages: messages.slice(0, end) } };
        results.unshift(await this.#settleCall({ id, name, arguments: args }, then, messages));
      }
      settled.push(...results);
    }
    return messages !== history || settled.length > messages.length ? settled : undefined;
  }

  /** Asks the model, stamps its reply, and notes whether that ends its agent's work. */
  async ask<Reply>(messages: readonly BaseMessage[], ask: () => Reply | Promise<Reply>) {
    const request = this.#requests.get(runOf(ensureConfig<RunConfig>()))?.get(turnOf(messages));
    const reply = await stamped(messages, ask);
    const calls = AIMessage.isInstance(reply) ? (reply.tool_calls ?? []) : [];
    const isFinished = !calls.some((call) => this.tools.some(({ name }) => name === call.name));
    const held = repliesIn(messages);
    for (const [id, taken] of request?.replies ?? [])
      if (held.has(id)) taken.isFinished = isFinished;
    return reply;
  }

  protected override deliveryOf(sent: ToolCall, config: RunConfig): Delivery {
    const delivery = super.deliveryOf(sent, config);
    const reply = replyOf(config);
    const stamp = stampOf(reply);
    // A reply from before the switch to turns may have records under the key of `langChainTools`.
    if (!sent.id || (!stamp && delivery.options.idempotencyKey)) return delivery;
    this.#assertConversation(config);

    const place = this.#placeOf(stamp?.reply ?? reply?.id ?? placeOf(config), config);
    const idempotencyKey = keyOf(place, asInReply(sent, reply));
    const request = this.#requestFor(turnOfReply(config), config);
    // Found once, since the view sees the later writes itself.
    request.history ??= this.#historyFor(request, config);
    if (stamp && isWrite(this.view, sent)) {
      const keys = new Set(request.replies.get(stamp.reply)?.keys).add(idempotencyKey);
      request.replies.set(stamp.reply, { task: config.configurable ?? {}, keys });
    }
    return {
      view: request.view,
      call: delivery.call,
      options: { ...delivery.options, idempotencyKey, ...request.history },
      idPrefix: `${keyOf(place, { name: '' }).slice(0, 12)}:`,
    };
  }

  #placeOf(reply: unknown, config: RunConfig): unknown[] {
    return [this.host.idempotencyKey, threadOf(config), reply];
  }

  #historyFor({ isResumed, replies }: TurnRequest, config: RunConfig): History {
    const messages = messagesOf(config);
    const { turnKeys, doubtfulKeys } = this.#keysIn(sinceAnswer(messages), config, !isResumed);
    // The writes that it has from before a subgraph started over.
    for (const { keys } of replies.values()) turnKeys.push(...keys);
    const unansweredTurns = unansweredIn(messages).map((id) => this.#inChat(id, config)!);
    return { turnKeys, doubtfulKeys, unansweredTurns };
  }

  /** The keys of the writes that the messages hold for the turn of the reply in `config`. */
  #keysIn(messages: readonly BaseMessage[], config: RunConfig, isRetry = false) {
    const turn = turnOfReply(config);
    const keys = { turnKeys: [] as string[], doubtfulKeys: [] as string[] };
    messages.forEach((reply, at) => {
      const stamp = stampOf(reply);
      if (!AIMessage.isInstance(reply) || !stamp || stamp.turn !== turn) return;
      const calls = reply.tool_calls ?? [];
      const failed = messages
        .slice(at + 1, at + 1 + calls.length)
        .filter((next) => ToolMessage.isInstance(next))
        .flatMap((next) =>
          next.status === 'error' && isDoubtful(next.text) ? next.tool_call_id : [],
        );
      for (const { id, name, args } of calls) {
        const call = { id, name, arguments: args };
        if (!isWrite(this.view, call)) continue;
        const key = keyOf(this.#placeOf(stamp.reply, config), call);
        keys[isRetry || failed.includes(id!) ? 'doubtfulKeys' : 'turnKeys'].push(key);
      }
    });
    return keys;
  }

  /** `config` has the history up to the call's reply, and `messages` all of it. */
  async #settleCall(sent: ToolCall, config: RunConfig, messages: readonly BaseMessage[]) {
    const { call, options } = this.deliveryOf(sent, config);
    const text = `The call was interrupted. ${UNKNOWN_OUTCOME}`;
    const unknown = () =>
      this.messageFor(call, failure(call.id!, call.name, 'aborted', text), config);
    // The graph's other tools leave no record, so nobody can say that such a call did not run.
    if (!this.tools.some(({ name }) => name === call.name)) return unknown();
    try {
      const [result] = await this.#requestFor(turnOf(messages), config).view.settle([call], {
        ...options,
        turn: this.#inChat(turnOfReply(config), config),
        ...(stampOf(replyOf(config)) && this.#keysIn(messages, config)),
        idempotencyKey: options.idempotencyKey!,
        repliedAt: stampOf(replyOf(config))?.askedAt,
      });
      return this.messageFor(call, result!, config);
    } catch (error) {
      // The call is another user's in this thread, or middleware gave it other arguments.
      const isUnreadable =
        error instanceof JournalError && ['not_owner', 'key_reused'].includes(error.code);
      if (isUnreadable) return unknown();
      throw error;
    }
  }

  /** A turn's id for `forTurn`. A message's id may be unique only in its thread. */
  #inChat(turn: string | undefined, config: RunConfig): string | undefined {
    return turn === undefined
      ? turn
      : canonicalJson([this.host.idempotencyKey, threadOf(config), turn]);
  }

  /** Takes note of a request. A subgraph that starts over, without the replies that it had, is a new one. */
  #begin(messages: readonly BaseMessage[], config: RunConfig): void {
    const turn = turnOf(messages);
    const isResumed = config.configurable?.__pregel_resuming === true;
    const { replies } = this.#requestFor(turn, config, isResumed);
    const held = repliesIn(messages);
    const isOver = ({ task, isFinished }: TakenReply) =>
      isOfEarlierEntry(task, config) || (!isFinished && isOfEarlierStep(task, config));
    const kept = [...replies].filter(([id, taken]) => held.has(id) || !isOver(taken));
    if (kept.length === replies.size) return;
    this.#requests.get(runOf(config))!.delete(turn);
    const next = this.#requestFor(turn, config);
    for (const [id, taken] of kept) next.replies.set(id, taken);
  }

  /** A run with new input is first met in `settle`. So one that is first met at a call was resumed. */
  #requestFor(message: string | undefined, config: RunConfig, isResumed = true): TurnRequest {
    const requests =
      this.#requests.get(runOf(config)) ?? new Map<string | undefined, TurnRequest>();
    this.#requests.set(runOf(config), requests);
    if (!requests.has(message)) {
      const turn = this.#inChat(message, config);
      const view = turn === undefined ? this.view : this.view.forTurn(turn);
      requests.set(message, { view, isResumed, replies: new Map() });
    }
    return requests.get(message)!;
  }

  #assertConversation(config: RunConfig): void {
    const { conversationId, idempotencyKey } = this.host;
    if ((conversationId ?? threadOf(config) ?? idempotencyKey) !== undefined) return;
    throw new TypeError(
      'langChainTurns must know the chat. Run the graph with { configurable: { thread_id } }, ' +
        'or give it a conversationId.',
    );
  }
}

/** A run has no id, but a stream writer of its own. */
const runOf = (config: RunConfig): object => config.writer ?? config;

const repliesIn = (messages: readonly BaseMessage[]) =>
  new Set(messages.map((message) => stampOf(message)?.reply));

/** The ids of the user's latest earlier messages to which the history has no reply of the model. */
function unansweredIn(messages: readonly BaseMessage[]): string[] {
  const replied = new Set(messages.map((message) => stampOf(message)?.turn));
  const said = messages.filter((message) => HumanMessage.isInstance(message) || isAnswer(message));
  function isUnanswered(message: BaseMessage, at: number): boolean {
    const [marks, next] = [message.response_metadata ?? {}, said[at + 1]];
    // A summary takes over the id of the first message that it replaces.
    const isSummary = message.additional_kwargs.lc_source === 'summarization';
    if (!HumanMessage.isInstance(message) || isSummary || ANSWERED in marks) return false;
    // A worker reports back in a `HumanMessage` under its own name.
    return FAILED in marks || (HumanMessage.isInstance(next) && next.name === message.name);
  }
  return said
    .filter(isUnanswered)
    .flatMap(({ id }) => (id === undefined || replied.has(id) ? [] : id))
    .slice(-MOST_UNANSWERED);
}

const sinceAnswer = (messages: readonly BaseMessage[]) =>
  messages.slice(messages.findLastIndex(isAnswer) + 1);

/** The call as the model wrote it. Middleware may change its arguments, and `settle` needs its key. */
function asInReply(sent: ToolCall, reply: AIMessage | undefined): ToolCall {
  const [only, ...others] = reply?.tool_calls?.filter(({ id }) => id === sent.id) ?? [];
  return only && others.length === 0 ? { ...sent, arguments: only.args } : sent;
}
