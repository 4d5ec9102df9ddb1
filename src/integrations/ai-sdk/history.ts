// What the messages that the SDK hands a tool say about its call. They may come from a browser.
import { isDeepStrictEqual } from 'node:util';
import type { ModelMessage } from 'ai';
import { isRecord } from '../../core/json-schema';
import type { Decision } from '../../core/pause';
import type { ToolCall } from '../../core/tool-call';
import { turnAfter, type TurnMark } from '../hosted-call';
import { tryParseJson } from '../try-parse-json';

/** The user's yes to an approval request. */
export interface Consent {
  approvalId: string;
  decision: Decision;
  /** The messages before the reply that made the call. */
  before: readonly ModelMessage[];
  /** The id of that reply's first request, which all of its approved calls have in common. */
  replyId: string;
}

/** Some providers repeat call ids, so a yes holds only for the very call it was asked for. */
export function consentTo(call: ToolCall, messages: readonly ModelMessage[]): Consent | undefined {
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
export function turnOf(messages: readonly ModelMessage[]): unknown {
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
