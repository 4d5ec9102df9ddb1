import { readWholeLiteral } from '../../core/literal';
import { type ToolCall, withoutControlToken } from '../../core/tool-call';
import { isWhole } from '../calls/read-call';
import { type Draft, StreamedReply } from '../calls/streamed-reply';
import { asText, CallDeltas } from './call-deltas';
import { joinFields } from './message-fields';
import { callOf, callsIn, isFunctionCall, ownChoices } from './parse';
import { choicesOf } from './stream';
import type {
  ChatAssistantMessage,
  ChatChunk,
  ChatCompletion,
  ChatContent,
  ChatToolCall,
} from './types';

type KeptCall = NonNullable<ChatAssistantMessage['tool_calls']>[number];

export function assistantMessage(
  reply: Iterable<ChatChunk> | ChatCompletion,
): ChatAssistantMessage {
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
