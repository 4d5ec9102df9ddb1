import type { CallStream, ToolCall } from '../../core/tool-call';
import { ContentBlocks } from '../calls/content-blocks';
import { endingOf, FAILED, withEnding } from '../calls/cut-off';
import { readCall, wrongReply } from '../calls/read-call';
import { endingFrom } from '../calls/reply-ending';
import { type Source, StreamedReply } from '../calls/streamed-reply';
import type { BedrockEvent, BedrockResponse, BedrockToolUse } from './types';

const CLEAN = ['tool_use', 'end_turn', 'stop_sequence'];

function callOf(toolUse: BedrockToolUse | undefined): ToolCall | undefined {
  if (!toolUse || (toolUse.type ?? 'tool_use') !== 'tool_use') return undefined;
  return readCall(toolUse.toolUseId, toolUse.name, toolUse.input);
}

export function parse(response: BedrockResponse): ToolCall[] {
  const { output, stopReason = 'end_turn' } = response ?? {};
  if (!output?.message)
    throw wrongReply('bedrock', 'a Converse response, with its "output"', response);
  const calls = (output.message.content ?? []).flatMap((block) => callOf(block.toolUse) ?? []);
  return withEnding(calls, endingOf(stopReason, CLEAN));
}

const SOURCE: Source<BedrockEvent> = {
  format: 'bedrock',
  isOwn: (event) => Object.keys(event).some((key) => /^(?:messageSt|contentBlock)/.test(key)),
};

export function stream(events: AsyncIterable<BedrockEvent> | Iterable<BedrockEvent>): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, events, readerFor(reply));
}

function readerFor(reply: StreamedReply): (event: BedrockEvent) => void {
  const blocks = new ContentBlocks(reply);
  return (event) => {
    const { contentBlockStart: start, contentBlockDelta: delta, contentBlockStop: stop } = event;
    if (start) blocks.start(start.contentBlockIndex, callOf(start.start?.toolUse));
    if (delta) blocks.append(delta.contentBlockIndex, delta.delta?.toolUse?.input);
    if (stop) blocks.stop(stop.contentBlockIndex);
    if (event.messageStop) blocks.end(endingOf(event.messageStop.stopReason ?? '', CLEAN));
    if (Object.entries(event).some(isException)) reply.end(FAILED);
  };
}

/** Errors are members of the stream, such as `throttlingException`. */
const isException = ([key, value]: [string, unknown]) => key.endsWith('Exception') && !!value;

export const ending = endingFrom<BedrockResponse, BedrockEvent>({
  source: SOURCE,
  isReply: (response) => Boolean(response?.output?.message ?? response?.stopReason),
  ofReply({ output, stopReason = 'end_turn' }) {
    const blocks = output?.message?.content ?? [];
    return {
      ending: endingOf(stopReason, CLEAN),
      reason: stopReason,
      hasCalls: blocks.some((block) => callOf(block.toolUse)),
      text: blocks.map((block) => block.text).join(''),
    };
  },
  ofEvents(events) {
    const reply = new StreamedReply();
    return {
      ending: reply.replay(events, readerFor(reply)),
      reason: events.findLast((event) => event.messageStop)?.messageStop?.stopReason,
      hasCalls: reply.drafts.length > 0,
      text: events.map((event) => event.contentBlockDelta?.delta?.text).join(''),
    };
  },
});
