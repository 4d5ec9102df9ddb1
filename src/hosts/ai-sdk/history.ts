// Reads the calls in a chat's messages, and puts results into them. They may come from a browser.
import type { ModelMessage, ToolModelMessage, ToolResultPart, UIMessage } from 'ai';
import { isRecord, tryParseJson } from '../../extend';
import type { Decision, ToolCall } from '../../index';
import { keyOf, MOST_UNANSWERED, turnAfter, type TurnMark } from '../hosted-call';
import type { ModelOutput } from './output';
import { type Stamp, stampIn } from './reply';

type Messages = readonly ModelMessage[];

/** A call in the messages, with all that they say about it. */
export interface PastCall {
  readonly call: ToolCall & { id: string };
  readonly stamp: Stamp | undefined;
  /** The keys of all the calls whose stamps name its turn, if its own names one. */
  readonly turnKeys: readonly string[] | undefined;
  /** Where its reply is in the messages. */
  readonly reply: number;
  /** No message of the user follows it. */
  readonly isOfLastTurn: boolean;
  /** Only tool messages follow it, so the SDK acts on its decision. */
  readonly isOfLastReply: boolean;
  /** Set if the user was asked. */
  approvalId?: string;
  decision?: Decision;
  output?: ModelOutput;
}

/** The calls that the provider does not run itself, in order. */
export function callsIn(messages: Messages): PastCall[] {
  const lastSaid = messages.findLastIndex(({ role }) => role === 'user');
  const lastReply = messages.findLastIndex(({ role }) => role !== 'tool');
  const calls: PastCall[] = [];
  // Some providers count ids from zero in each reply, so a part is about the latest call with its id.
  const [byId, byApproval] = [new Map<string, PastCall[]>(), new Map<string, PastCall>()];
  const keysByTurn = new Map<string | undefined, string[]>();
  messages.forEach(({ content }, at) => {
    for (const part of typeof content === 'string' ? [] : content) {
      if (part.type === 'tool-call' && !part.providerExecuted) {
        const stamp = stampIn(part.providerOptions);
        if (stamp?.turn && !keysByTurn.has(stamp.turn)) keysByTurn.set(stamp.turn, []);
        const turnKeys = keysByTurn.get(stamp?.turn);
        turnKeys?.push(stamp!.key);
        const past: PastCall = {
          call: { id: part.toolCallId, name: part.toolName, arguments: part.input },
          ...{ stamp, turnKeys },
          ...{ reply: at, isOfLastTurn: at > lastSaid, isOfLastReply: at === lastReply },
        };
        calls.push(past);
        const twins = byId.get(part.toolCallId);
        if (twins?.[0]!.reply === at) twins.push(past);
        else byId.set(part.toolCallId, [past]);
      } else if (part.type === 'tool-approval-request' && !part.isAutomatic) {
        const past = byId.get(part.toolCallId)?.at(-1);
        if (past) byApproval.set((past.approvalId = part.approvalId), past);
      } else if (part.type === 'tool-approval-response') {
        const past = byApproval.get(part.approvalId);
        if (past) past.decision ??= decisionIn(part);
      } else if (part.type === 'tool-result') {
        const past = byId.get(part.toolCallId)?.find(({ output }) => !output);
        if (past) past.output = part.output;
      }
    }
  });
  return calls;
}

/** Reads an approval response. An edit or an answer comes as JSON in its reason, its only free field. */
function decisionIn({ approved, reason }: { approved: unknown; reason?: unknown }): Decision {
  const text = typeof reason === 'string' ? reason : '';
  if (approved !== true) return { deny: text };
  const sent = tryParseJson(text);
  if (!isRecord(sent)) return true;
  if ('answer' in sent) return { answer: sent.answer };
  return 'arguments' in sent ? { arguments: sent.arguments } : true;
}

export const isNo = (decision: Decision | undefined) =>
  typeof decision === 'object' && 'deny' in decision;

/**
 * The messages with these results, in place of any that they had. The tool messages after such a
 * reply become one, and so do those after the last, since the SDK reads only the last message.
 */
export function withOutputs(
  messages: Messages,
  outputs: ReadonlyMap<PastCall, ModelOutput>,
): ModelMessage[] {
  const byReply = new Map<number, Map<string, ToolResultPart>>();
  for (const [{ call, reply }, output] of outputs) {
    const results = byReply.get(reply) ?? new Map<string, ToolResultPart>();
    results.set(call.id, { type: 'tool-result', toolCallId: call.id, toolName: call.name, output });
    byReply.set(reply, results);
  }
  const written: ModelMessage[] = [];
  for (let at = 0; at < messages.length;) {
    const results = byReply.get(at);
    written.push(messages[at++]!);
    const answers: ToolModelMessage[] = [];
    while (messages[at]?.role === 'tool') answers.push(messages[at++] as ToolModelMessage);
    if (results || (at === messages.length && answers.length > 1))
      written.push(merged(answers, new Map(results)));
    else written.push(...answers);
  }
  return written;
}

function merged(answers: ToolModelMessage[], results: Map<string, ToolResultPart>): ModelMessage {
  const content = answers
    .flatMap((message) => message.content)
    .map((part) => {
      const result = part.type === 'tool-result' && results.get(part.toolCallId);
      if (!result) return part;
      results.delete(result.toolCallId);
      return { ...part, ...result };
    });
  return { ...answers.at(-1), role: 'tool', content: [...content, ...results.values()] };
}

export const areUIMessages = (messages: readonly object[]): messages is readonly UIMessage[] =>
  messages.some((message) => 'parts' in message);

type Parts = UIMessage['parts'];

/**
 * The ids of the user's earlier messages whose writes the history may lack: those without a whole
 * answer, and the latest even with one, since that may be a retry's, or only look whole.
 */
export function unansweredIn(
  messages: readonly UIMessage[],
  isOurs: (name: string) => boolean,
): string[] {
  const turns: { id: unknown; replies: Parts }[] = [];
  for (const { id, role, parts } of messages) {
    if (role === 'user') turns.push({ id, replies: [] });
    else if (role === 'assistant') for (const part of parts) turns.at(-1)?.replies.push(part);
  }
  turns.pop();
  return turns
    .filter(
      (turn) => !isWhole(turn.replies) || (turn === turns.at(-1) && isAsSent(turn.replies, isOurs)),
    )
    .flatMap(({ id }) => (typeof id === 'string' ? id : []))
    .slice(-MOST_UNANSWERED);
}

/** Whether replies end in a finished text, and the model has no result left to read. */
function isWhole(parts: Parts): boolean {
  const last = parts.findLast((part) => /^(text|step-start)$/.test(part.type) || isCall(part));
  const lastStep = stepsOf(parts).at(-1);
  return last?.type === 'text' && last.state !== 'streaming' && !lastStep?.some(isCall);
}

/** False if the application has pruned calls or their stamps: each write would then look lost. */
function isAsSent(parts: Parts, isOurs: (name: string) => boolean): boolean {
  const steps = stepsOf(parts);
  const lacksStamp = (part: Parts[number]) =>
    'toolCallId' in part &&
    part.state !== 'input-streaming' &&
    isOurs(toolOf(part)) &&
    !stampIn(part.callProviderMetadata);
  const hasCalls = steps.slice(0, -1).every((step) => step.some(isCall));
  return steps.length > 0 && hasCalls && !parts.some(lacksStamp);
}

const toolOf = ({ type }: Parts[number]) => type.replace(/^tool-/, '');

function stepsOf(parts: Parts): Parts[] {
  const steps: Parts[] = [];
  for (const part of parts) {
    if (part.type === 'step-start') steps.push([]);
    else steps.at(-1)?.push(part);
  }
  return steps;
}

const isCall = (part: Parts[number]) => 'toolCallId' in part && !part.providerExecuted;

/**
 * Changes the state of each call whose approval the user ignored, so that `convertToModelMessages`
 * keeps it with its request. A call that was dropped would leave its record open.
 */
export function keepingIgnoredCalls(
  messages: readonly UIMessage[],
  isOurs: (name: string) => boolean,
): UIMessage[] {
  return messages.map((message) => ({
    ...message,
    parts: message.parts.map((part) => {
      if (!('toolCallId' in part) || part.state !== 'approval-requested') return part;
      const isKept = stampIn(part.callProviderMetadata) ?? isOurs(toolOf(part));
      return isKept ? ({ ...part, state: 'input-available' } as unknown as typeof part) : part;
    }),
  }));
}

/**
 * The key of a call without a stamp, from the messages before its reply. It is the same before and
 * after they have been to a browser. Journals hold such keys, so the recipe must not change.
 */
export function keyAfter(chat: string, before: Messages, call: ToolCall): string {
  return keyOf([chat, turnAfter(before.map(markOf))], call);
}

function markOf({ role, content }: ModelMessage): TurnMark {
  if (typeof content === 'string') return role === 'user' ? { said: content } : { callIds: [] };
  if (role === 'user') {
    return { said: content.map((part) => (part.type === 'text' ? part.text : '')).join('') };
  }
  return { callIds: content.flatMap((part) => (part.type === 'tool-call' ? part.toolCallId : [])) };
}
