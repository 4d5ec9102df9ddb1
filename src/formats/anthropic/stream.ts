import type { CallStream } from '../../core/tool-call';
import { ContentBlocks } from '../calls/content-blocks';
import { FAILED, START_MISSED } from '../calls/cut-off';
import type { Maybe } from '../calls/read-call';
import { type Source, StreamedReply } from '../calls/streamed-reply';
import { callOf, isFallback, messageEnding } from './parse';
import type { AnthropicBlock, AnthropicEvent } from './types';

export const SOURCE: Source<AnthropicEvent> = {
  format: 'anthropic',
  isOwn: ({ type }) => /^(?:message_|content_block_|ping$)/.test(type),
};

export function stream(
  events: AsyncIterable<AnthropicEvent> | Iterable<AnthropicEvent>,
): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, events, readerFor(reply));
}

export function readerFor(reply: StreamedReply): (event: AnthropicEvent) => void {
  const blocks = new ContentBlocks(reply);
  let initial: readonly AnthropicBlock[] = [];
  let begun = false;
  let stopReason: Maybe<string>;

  function start(index: number | undefined, block: AnthropicBlock): void {
    if (isFallback(block)) blocks.withdraw('the model that began it declined');
    blocks.start(index, callOf(block));
  }

  // Calls made by code execution can come whole in `message_start`. The SDK's stream helper goes
  // on adding to that same list, so only what lies before the first streamed block counts.
  function readInitial(end?: number): void {
    initial.slice(0, end).forEach((block, index) => {
      start(index, block);
      blocks.stop(index);
    });
    initial = [];
  }

  return ({ type, index, message, content_block, delta }) => {
    switch (type) {
      case 'message_start':
        begun = true;
        initial = message?.content ?? [];
        stopReason = message?.stop_reason;
        break;
      case 'content_block_start':
        if (!begun && index) reply.end(START_MISSED);
        begun = true;
        readInitial(index);
        if (content_block) start(index, content_block);
        break;
      case 'content_block_delta':
        blocks.append(index, delta?.partial_json);
        break;
      case 'content_block_stop':
        blocks.stop(index);
        break;
      case 'message_delta':
        stopReason = delta?.stop_reason ?? stopReason;
        break;
      case 'message_stop':
        readInitial();
        blocks.end(messageEnding(stopReason));
        break;
      case 'error':
        reply.end(FAILED);
    }
  };
}
