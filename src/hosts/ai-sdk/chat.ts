import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ModelMessage } from 'ai';
import { generatedId, isRecord, tryParseJson } from '../../extend';
import {
  type Decision,
  type Dispatcher,
  type DispatchOptions,
  ExecutionMode,
  type Pause,
  type PausedCall,
  Refusal,
  type ToolCall,
  type ToolResult,
} from '../../index';
import {
  denyingInnerPauses,
  dispatchOne,
  type HostOptions,
  keyOf,
  mayPause,
  resumeOne,
  toolBehind,
  turnAfter,
  type TurnMark,
} from '../hosted-call';

type Messages = readonly ModelMessage[];

/** The id of each step's first write. The calls of one step get one array of messages. */
const firstWrites = new WeakMap<Messages, string | undefined>();

/** Takes the SDK's calls to a dispatcher, in the two steps that the SDK has: ask, then run. */
export class Chat {
  readonly #runOf = runIds();

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly options: HostOptions,
  ) {}

  /** What the SDK should ask the user about a call. Nothing if `approve` is there to decide. */
  async ask(call: ToolCall, messages: Messages): Promise<Pause | undefined> {
    const { dispatcher } = this;
    // The SDK asks again just before it runs an approved call. The user sees nothing of that, so it
    // must not record a new pause.
    if (consentTo(call, messages)) return {};
    const isWrite = toolBehind(dispatcher, call)?.info.executionMode !== ExecutionMode.Parallel;
    if (isWrite && !firstWrites.has(messages)) firstWrites.set(messages, call.id);
    const afterWrite = firstWrites.has(messages) && firstWrites.get(messages) !== call.id;
    if (!mayPause(dispatcher, call)) return undefined;

    const { state, resolve } = this.options;
    const place = this.#placeOf(call, messages);
    const result = await dispatcher.inspect(call, { state, resolve, ...place, afterWrite });
    if (result?.status !== 'pending' || result.external) return undefined;
    const { approval, question } = result;
    if (this.options.idempotencyKey === undefined && showsMore(result)) return undefined;
    return question ? { question } : { approval };
  }

  /**
   * Runs a call. That the SDK calls this does not mean that the user approved: its `toolApproval`
   * setting can skip the question. So the approval is looked for in the messages.
   */
  async run(call: ToolCall, messages: Messages, more: DispatchOptions): Promise<ToolResult> {
    const dispatcher = denyingInnerPauses(this.dispatcher, call);
    const consent = consentTo(call, messages);
    const options = { ...this.options, ...more, ...this.#placeOf(call, messages) };
    if (this.options.idempotencyKey === undefined) {
      const approve = (paused: PausedCall) => decideWithoutKey(paused, consent);
      return dispatchOne(dispatcher.with({ approve }), call, options);
    }
    if (!consent || !mayPause(dispatcher, call)) return dispatchOne(dispatcher, call, options);

    const result = await resumeOne(dispatcher, call, consent.decision, options);
    // The SDK asks once for each call. The yes that came with an answer covers the arguments too.
    const isCovered =
      result.status === 'pending' && result.approval && !result.problems && !showsMore(result);
    return isCovered ? resumeOne(dispatcher, call, true, options) : result;
  }

  /** The conversation and the key under which a call is ordered and journalled. */
  #placeOf(call: ToolCall, messages: Messages) {
    const { conversationId, idempotencyKey: chat } = this.options;
    const consent = consentTo(call, messages);
    if (chat !== undefined) {
      return {
        conversationId: conversationId ?? chat,
        idempotencyKey: keyOf([chat, turnOf(consent?.before ?? messages)], call),
      };
    }
    // Two chats may have equal messages. Only an approval has an id that tells them apart.
    return {
      conversationId: conversationId ?? this.#runOf(messages, consent?.replyId),
      idempotencyKey: consent && keyOf([consent.approvalId], call),
    };
  }
}

/** Whether a pause shows more than the call, so that only a journal can tell what a yes covers. */
function showsMore({ approval, question }: Pause): boolean {
  return question !== undefined || approval?.preview !== undefined;
}

function decideWithoutKey(paused: PausedCall, consent: Consent | undefined) {
  if (!showsMore(paused)) return paused.approval && consent?.decision;
  const fix =
    `${paused.name} has a preview or a question, which must be remembered while the user is ` +
    'asked. Write aiSdkTools(dispatcher, { idempotencyKey: chatId }).';
  const needs = paused.question ? `an answer to "${paused.question.message}"` : 'approval';
  throw new Refusal('denied', `The call did not run. It needs ${needs}, and nobody can be asked.`, {
    cause: new Error(fix),
  });
}

// What the messages that the SDK hands a tool say about its call. They may come from a browser.

/** The user's yes to an approval request. */
interface Consent {
  approvalId: string;
  decision: Decision;
  /** The messages before the reply that made the call. */
  before: readonly ModelMessage[];
  /** The id of that reply's first request, which all of its approved calls have in common. */
  replyId: string;
}

/** Some providers repeat call ids, so a yes holds only for the very call it was asked for. */
function consentTo(call: ToolCall, messages: readonly ModelMessage[]): Consent | undefined {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return undefined;
  if (last.content.some((part) => part.type === 'tool-result' && part.toolCallId === call.id)) {
    return undefined;
  }
  const [asked, request] = messages
    .flatMap(callParts)
    .filter((part) => part.toolCallId === call.id)
    .slice(-2);
  if (asked?.type !== 'tool-call' || request?.type !== 'tool-approval-request') return undefined;
  if (asked.toolName !== call.name || !isDeepStrictEqual(asked.input, call.arguments)) {
    return undefined;
  }
  const response = last.content
    .filter((part) => part.type === 'tool-approval-response')
    .find((part) => part.approvalId === request.approvalId);
  if (response?.approved !== true) return undefined;

  const reply = messages.findLastIndex((message) => callParts(message).includes(asked));
  const first = callParts(messages[reply]!).find((part) => part.type === 'tool-approval-request');
  return {
    approvalId: request.approvalId,
    decision: decisionIn(response.reason),
    before: messages.slice(0, reply),
    replyId: (first ?? request).approvalId,
  };
}

/** The same before and after the messages have been to a browser and back. */
function turnOf(messages: readonly ModelMessage[]): unknown {
  return turnAfter(messages.map(markOf));
}

function markOf(message: ModelMessage): TurnMark {
  if (message.role !== 'user') {
    const calls = callParts(message).filter((part) => part.type === 'tool-call');
    return { callIds: calls.map((part) => part.toolCallId) };
  }
  const { content } = message;
  if (typeof content === 'string') return { said: content };
  return { said: content.map((part) => (part.type === 'text' ? part.text : '')).join('') };
}

function callParts({ role, content }: ModelMessage) {
  if (role !== 'assistant' || typeof content === 'string') return [];
  return content.filter(
    (part) => part.type === 'tool-call' || part.type === 'tool-approval-request',
  );
}

/** A response has room for nothing but a reason, so an edit or an answer comes as JSON in that. */
function decisionIn(reason: string | undefined): Decision {
  const sent = tryParseJson(reason ?? '');
  if (!isRecord(sent)) return true;
  if ('answer' in sent) return { answer: sent.answer };
  return 'arguments' in sent ? { arguments: sent.arguments } : true;
}

/** Not kept per set of tools, since one step may call tools of several sets. */
const bySteps = new WeakMap<object, string>();

/**
 * Names the run that a call belongs to, which the SDK does not tell a tool. The calls of one step
 * get the same array of messages, and the steps of one run end in the same user message.
 * A run that starts with approved calls is given its `name`, so that a repeat of it has the same.
 */
function runIds(): (messages: readonly ModelMessage[], name?: string) => string {
  const byPrompts = new WeakMap<object, string>();
  return (messages, name) => {
    const prompt = messages.findLast(({ role }) => role === 'user') ?? messages[0] ?? messages;
    const known = name === undefined ? (bySteps.get(messages) ?? byPrompts.get(prompt)) : undefined;
    const id = known ?? generatedId(name ?? randomUUID());
    bySteps.set(messages, id);
    byPrompts.set(prompt, id);
    return id;
  };
}
