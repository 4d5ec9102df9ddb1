import { isRecord } from '../../core/json-schema';
import { type Ending, FAILED } from '../calls/cut-off';
import type { Events } from '../calls/events';
import { ReplyBudget } from '../calls/reply-budget';
import { TextBuffer } from '../calls/text-buffer';
import { choiceEnding, completionEnding, ownChoices } from '../openai-chat/parse';
import { choicesOf } from '../openai-chat/stream';
import type { ChatChunk, ChatCompletion } from '../openai-chat/types';

/** What a Chat Completions reply says aloud, and how it ended. Reasoning comes in other fields or parts. */
export class ReplyText {
  id: unknown;
  readonly text = new TextBuffer();
  ending: Ending | undefined;
  private readonly budget = new ReplyBudget();

  static of(given: ChatCompletion | readonly ChatChunk[]): ReplyText {
    const reply = new ReplyText();
    if (!('choices' in given)) {
      for (const chunk of given) reply.addChunk(chunk);
      return reply;
    }
    reply.id = (given as { id?: unknown }).id;
    reply.ending = completionEnding(given);
    // A further choice may be an alternative to the first.
    reply.addContent(ownChoices(given)[0]?.message?.content);
    return reply;
  }

  /** Passes a stream on, and takes note of it. */
  async *following(chunks: Events<ChatChunk>): AsyncGenerator<ChatChunk> {
    for await (const chunk of chunks) {
      yield chunk;
      this.addChunk(chunk);
      if (this.budget.excess) return;
    }
  }

  private addChunk(chunk: ChatChunk): void {
    this.id ||= (chunk as { id?: unknown }).id;
    if (chunk.error) this.end(FAILED);
    const choices = choicesOf(chunk);
    this.addContent(choices[0]?.delta?.content);
    for (const choice of choices) {
      const ending = choiceEnding(choice, choice.delta);
      if (choice.finish_reason || ending !== 'clean') this.end(ending);
    }
  }

  private addContent(content: unknown): void {
    for (const part of [content].flat()) {
      const text = isRecord(part) && part.type === 'text' ? part.text : part;
      if (typeof text !== 'string') continue;
      this.text.add(text);
      this.budget.add(text.length);
    }
  }

  /** The first bad ending stands. */
  private end(ending: Ending): void {
    if (typeof this.ending !== 'object') this.ending = ending;
  }
}
