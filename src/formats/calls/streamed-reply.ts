import { TruncatedReplyError } from '../../core/errors';
import type { ToolCall } from '../../core/tool-call';
import { cutOffMessage, type Ending, UNFINISHED, withEnding } from './cut-off';

/** A call that is still being written. */
export interface Draft {
  call: ToolCall;
  /** Nothing can change the call any more, so it need not wait for the reply's end. */
  complete: boolean;
}

/** What has arrived of a streamed reply. A format's reader fills it in, event by event. */
export class StreamedReply {
  readonly drafts: Draft[] = [];
  /** How many of the drafts have been handed on. */
  private released = 0;
  private ending: Ending | undefined;

  open(call: ToolCall): Draft {
    const draft = { call, complete: false };
    this.drafts.push(draft);
    return draft;
  }

  /** Records the ending. The first bad one stands, whatever follows. */
  end(ending: Ending): void {
    if (typeof this.ending !== 'object') this.ending = ending;
  }

  /** More has come after a clean ending, so another one is due. */
  resume(): void {
    if (this.ending === 'clean') this.ending = undefined;
  }

  /** Takes back every call so far. If one has been handed on, only a bad ending can stop it. */
  withdraw(cause: string): void {
    this.drafts.length = this.released;
    if (this.released > 0) this.end({ cause });
  }

  /** Feeds `read` every event, and gives the calls in the order in which they were opened. */
  calls<Event>(
    events: AsyncIterable<Event> | Iterable<Event>,
    read: (event: Event) => void,
  ): AsyncIterable<ToolCall> {
    if (!(Symbol.asyncIterator in events)) return this.follow(events, read);
    // Subscribes now. The SDKs' stream helpers drop what arrives before anyone listens.
    const iterator = events[Symbol.asyncIterator]();
    return this.follow({ [Symbol.asyncIterator]: () => iterator }, read);
  }

  private async *follow<Event>(
    events: AsyncIterable<Event> | Iterable<Event>,
    read: (event: Event) => void,
  ): AsyncGenerator<ToolCall> {
    // Reads on past the ending: leaving an SDK's stream early aborts it, and loses the turn.
    for await (const event of events) {
      read(event);
      for (let call = this.release(); call; call = this.release()) yield call;
    }
    const ending = this.ending ?? UNFINISHED;
    const held = this.drafts.slice(this.released).map((draft) => draft.call);
    if (ending !== 'clean' && held.length === 0 && this.released > 0) {
      throw new TruncatedReplyError(cutOffMessage(ending.cause));
    }
    yield* withEnding(held, ending);
  }

  private release(): ToolCall | undefined {
    const next = this.drafts[this.released];
    if (!next?.complete || typeof this.ending === 'object') return undefined;
    this.released += 1;
    return { ...next.call };
  }
}
