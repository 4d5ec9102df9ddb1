import type { CallStream } from '../../core/tool-call';
import { FAILED } from '../calls/cut-off';
import { type Source, StreamedReply } from '../calls/streamed-reply';
import { CallDeltas } from './call-deltas';
import { chatEnding, REFUSED } from './parse';
import type { ChatChunk } from './types';

const SOURCE: Source<ChatChunk> = {
  format: 'openaiChat',
  isOwn: (chunk) => 'choices' in chunk,
};

/** Further choices are alternatives to the first, and never run. */
export const firstChoice = (chunk: ChatChunk) => chunk.choices?.find((choice) => !choice.index);

export function stream(chunks: AsyncIterable<ChatChunk> | Iterable<ChatChunk>): CallStream {
  const reply = new StreamedReply();
  const deltas = new CallDeltas(reply);
  return reply.calls(SOURCE, chunks, (chunk) => {
    const { delta, finish_reason, error } = firstChoice(chunk) ?? {};
    for (const piece of delta?.tool_calls ?? []) deltas.add(piece);
    if (chunk.error || error) reply.end(FAILED);
    if (delta?.refusal) reply.end(REFUSED);
    if (finish_reason) {
      deltas.finish();
      reply.end(chatEnding(finish_reason));
    }
  });
}
