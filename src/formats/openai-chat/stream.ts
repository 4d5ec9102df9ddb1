import type { CallStream } from '../../core/tool-call';
import { FAILED } from '../calls/cut-off';
import { type Source, StreamedReply } from '../calls/streamed-reply';
import { CallDeltas } from './call-deltas';
import { choiceEnding } from './parse';
import type { ChatChunk } from './types';

export const SOURCE: Source<ChatChunk> = {
  format: 'openaiChat',
  isOwn: (chunk) => 'choices' in chunk,
};

/** Choices with a further index are alternatives to the first, and never run. */
export const choicesOf = (chunk: ChatChunk) => chunk.choices?.filter(({ index }) => !index) ?? [];

export function stream(chunks: AsyncIterable<ChatChunk> | Iterable<ChatChunk>): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, chunks, readerFor(reply));
}

export function readerFor(reply: StreamedReply): (chunk: ChatChunk) => void {
  const deltas = new CallDeltas(reply);
  return (chunk) => {
    const choices = choicesOf(chunk);
    if (chunk.error) reply.end(FAILED);
    if (choices.filter(({ delta }) => delta?.tool_calls?.length).length > 1) {
      reply.end({ cause: 'several choices hold calls', reason: 'several_choices' });
    }
    for (const choice of choices) {
      for (const piece of choice.delta?.tool_calls ?? []) deltas.add(piece);
      deltas.holdLegacy(choice.delta?.function_call);
      if (choice.finish_reason) deltas.finish();
      const ending = choiceEnding(choice, choice.delta);
      if (choice.finish_reason || ending !== 'clean') reply.end(ending);
    }
  };
}
