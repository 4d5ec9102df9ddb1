import { isWhole } from '../calls/read-call';
import { type Draft, StreamedReply } from '../calls/streamed-reply';
import { asText, CallDeltas } from './call-deltas';
import { firstChoice } from './stream';
import type { ChatAssistantMessage, ChatChunk } from './types';

export function assistantMessage(chunks: Iterable<ChatChunk>): ChatAssistantMessage {
  const reply = new StreamedReply();
  const deltas = new CallDeltas(reply);
  // Servers add fields that they want back, such as reasoning text and thought signatures.
  const fields = new Map<string, unknown>();
  const callFields = new Map<Draft, object>();

  for (const chunk of chunks) {
    const { tool_calls, ...rest } = firstChoice(chunk)?.delta ?? {};
    for (const [key, value] of Object.entries(rest)) {
      if (value != null) fields.set(key, join(fields.get(key), value));
    }
    for (const piece of tool_calls ?? []) {
      const { index, id, type, function: _, ...extra } = piece;
      const draft = deltas.add(piece);
      if (draft) callFields.set(draft, { ...callFields.get(draft), ...extra });
    }
  }

  const calls = reply.drafts.map((draft) => {
    const { id = '', name, arguments: args } = draft.call;
    // Compatible servers parse the history's arguments, and refuse the request if they cannot.
    const text = isWhole(args) ? asText(args) : '{}';
    return {
      ...callFields.get(draft),
      id,
      type: 'function',
      function: { name, arguments: text },
    } as const;
  });
  return {
    content: calls.length > 0 ? null : '',
    ...Object.fromEntries(fields),
    role: 'assistant',
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** Text and lists arrive in pieces. Mistral mixes the two in `content`. */
function join(earlier: unknown, piece: unknown): unknown {
  if (typeof earlier === 'string' && typeof piece === 'string') return earlier + piece;
  if (!Array.isArray(earlier) && !Array.isArray(piece)) return piece;
  const list = asParts(earlier);
  for (const part of asParts(piece)) list.push(part);
  return list;
}

function asParts(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value ? [{ type: 'text', text: value }] : [];
}
