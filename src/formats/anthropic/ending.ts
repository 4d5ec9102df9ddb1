import { endingFrom } from '../calls/reply-ending';
import { StreamedReply } from '../calls/streamed-reply';
import { afterFallback, isMessage, messageEnding } from './parse';
import { readerFor, SOURCE } from './stream';
import type { AnthropicBlock, AnthropicEvent, AnthropicMessage } from './types';

export const ending = endingFrom<AnthropicMessage, AnthropicEvent>({
  source: SOURCE,
  isReply: isMessage,
  ofReply: ({ content, stop_reason = 'end_turn' }) => ({
    ending: messageEnding(stop_reason),
    reason: stop_reason,
    ...contentOf(content),
  }),
  ofEvents(events) {
    const reply = new StreamedReply();
    return {
      ending: reply.replay(events, readerFor(reply)),
      reason: events.map(({ delta, message }) => (delta ?? message)?.stop_reason).findLast(Boolean),
      ...contentOf(events.flatMap(blocksIn)),
    };
  },
});

/** A piece of text counts as a block of its own. */
function blocksIn({
  type,
  message,
  content_block,
  delta,
}: AnthropicEvent): readonly AnthropicBlock[] {
  if (delta?.text) return [{ type: 'text', text: delta.text }];
  if (content_block) return [content_block];
  // The SDK's stream helper goes on adding to this list, so its text would count twice.
  return type === 'message_start' ? (message?.content?.filter(isToolUse) ?? []) : [];
}

const isToolUse = ({ type }: AnthropicBlock) => type === 'tool_use';

function contentOf(all: readonly AnthropicBlock[]) {
  const blocks = afterFallback(all);
  return { hasCalls: blocks.some(isToolUse), text: blocks.map(({ text }) => text).join('') };
}
