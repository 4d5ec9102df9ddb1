import { isRecord } from '../../core/json-schema';
import type { Ending } from '../calls/cut-off';
import type { Maybe } from '../calls/read-call';
import { endingFrom, type Summary } from '../calls/reply-ending';
import { StreamedReply } from '../calls/streamed-reply';
import { callsIn, completionEnding, isCompletion, ownChoices } from './parse';
import { choicesOf, readerFor, SOURCE } from './stream';
import type { ChatChoice, ChatChunk, ChatCompletion, ChatContent } from './types';

export const ending = endingFrom<ChatCompletion, ChatChunk>({
  source: SOURCE,
  isReply: isCompletion,
  ofReply(completion) {
    const choices = ownChoices(completion);
    return summary(
      completionEnding(completion),
      choices,
      choices.map(({ message }) => message),
    );
  },
  ofEvents(chunks) {
    const reply = new StreamedReply();
    const choices = chunks.flatMap(choicesOf);
    return summary(
      reply.replay(chunks, readerFor(reply)),
      choices,
      choices.map(({ delta }) => delta),
    );
  },
});

function summary(
  ending: Ending,
  choices: readonly ChatChoice[],
  parts: readonly Maybe<ChatContent>[],
): Summary {
  const last = choices.findLast((choice) => choice.finish_reason);
  const said = parts.map((part) => textOf(part?.content)).join('');
  const thought = parts.map((part) => textOf(part?.reasoning_content ?? part?.reasoning)).join('');
  return {
    ending,
    // A gateway has no word of its own for a pause.
    reason: last?.native_finish_reason === 'pause_turn' ? 'pause_turn' : last?.finish_reason,
    hasCalls: parts.some((part) => callsIn(part).length > 0),
    // A model that calls a tool without closing its reasoning leaves the call there, and no text.
    text: said.trim() ? said : thought,
  };
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (isRecord(part) ? textOf(part.text) : '')).join('');
}
