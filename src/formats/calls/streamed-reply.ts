import { TruncatedReplyError } from '../../core/errors';
import type { CallStream, ToolCall } from '../../core/tool-call';
import { isRecord } from '../../json/json-schema';
import { wrongArgument } from '../../runtime/messages';
import { isPlaceholder, isWhole, overBudget, PART, ReplyBudget, TextBuffer } from './read-call';
import { type Ending, errorOf, STRAY_ARGUMENTS, UNFINISHED, withEnding } from './reply-ending';

/** A call that is still being written. */
export interface Draft {
  call: ToolCall;
  /** The place that the call will have in the stream. */
  readonly position: number;
  /** Nothing can change the call any more, so it need not wait for the reply's end. */
  complete: boolean;
}

export type Events<Event> = AsyncIterable<Event> | Iterable<Event>;

/** How one provider's stream is read. */
export class EventReader<Event> {
  constructor(
    /** Its name in `formats`, for messages. */
    readonly format: string,
    /** Whether an event is one of this provider's. */
    readonly isOwn: (event: Event) => boolean,
    /** Gives the function that adds each event to `reply`. */
    readonly readerFor: (reply: StreamedReply) => (event: Event) => void,
  ) {}

  /** The calls of a stream, in the order in which they were opened. */
  readonly stream = (events: Events<Event>): CallStream => {
    const reply = new StreamedReply();
    return reply.watchers.attachTo(reply.follow(this, subscribe(this.format, events)));
  };

  /** Reads the events of a stream that is over. */
  replay(events: readonly Event[]): { ending: Ending; hasCalls: boolean } {
    const reply = new StreamedReply();
    const read = this.readerFor(reply);
    for (const event of events) if (!reply.budget.excess) read(event);
    const ending = reply.budget.excess ? UNFINISHED : reply.finalEnding;
    return { ending, hasCalls: reply.drafts.length > 0 };
  }
}

/** What has arrived of a streamed reply. A format's reader fills it in, event by event. */
export class StreamedReply {
  readonly drafts: Draft[] = [];
  /** A reader adds to it whatever it keeps of an event. */
  readonly budget = new ReplyBudget();
  readonly watchers = new ArgumentWatchers();
  /** How many of the drafts have been handed on. */
  private released = 0;
  private ending: Ending | undefined;
  /** How the reply has ended if no ending comes. */
  private lastBreak: Ending = UNFINISHED;

  open(call: ToolCall): Draft {
    this.budget.addCall();
    this.budget.addValue(call);
    const draft = { call, position: this.drafts.length, complete: false };
    this.drafts.push(draft);
    return draft;
  }

  /** Passes on the next piece of a call's arguments, for display. */
  report({ position, call }: Draft, text: string): void {
    this.watchers.tell(position, call, text);
  }

  /** Records the ending. The first bad one stands, whatever follows. */
  end(ending: Ending): void {
    if (typeof this.ending !== 'object') this.ending = ending;
  }

  /** The reply has reached a limit, and the SDK may go on with another request. */
  interrupt(ending: Ending): void {
    // A call that the limit splits ends the reply: no provider says how it would go on.
    if (this.drafts.at(-1)?.complete === false) this.end(ending);
    this.lastBreak = ending;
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

  /** How the reply has ended, if no more events come. */
  get finalEnding(): Ending {
    return this.ending ?? this.lastBreak;
  }

  /** Reads every event, and gives each call as soon as it and those before it are complete. */
  async *follow<Event>(
    { format, isOwn, readerFor }: EventReader<Event>,
    events: Events<Event>,
  ): AsyncGenerator<ToolCall> {
    const read = readerFor(this);
    let first: Event | undefined;
    let sawOwn = false;
    // Reads on past the ending: leaving an SDK's stream early aborts it, and loses the turn.
    for await (const event of events) {
      if (!isRecord(event)) throw wrongEvents(format, "the SDK's parsed events", event);
      first ??= event;
      sawOwn ||= isOwn(event);
      read(event);
      if (this.budget.excess) break;
      for (let call = this.release(); call; call = this.release()) yield call;
    }
    // Refuse another provider's stream: it would read as one without calls, and end the user's loop.
    if (first && !sawOwn && !this.ending) throw wrongEvents(format, "that API's events", first);
    const ending = this.finalEnding;
    const held = this.drafts.slice(this.released).map((draft) => draft.call);
    const { excess } = this.budget;
    if (excess) {
      yield* held.map((call) => overBudget(call, excess));
      // The calls that were handed on are part of an unfinished reply, and must not start.
      if (this.released > 0 || held.length === 0) throw new TruncatedReplyError(excess);
      return;
    }
    const marked = withEnding(held, ending);
    yield* marked;
    // The calls that were handed on are stopped by a truncated one after them, or else by this.
    const isStopped = marked.some((call) => call.error?.code === 'truncated_call');
    if (ending !== 'clean' && this.released > 0 && !isStopped) {
      throw new TruncatedReplyError(errorOf(ending).message);
    }
  }

  private release(): ToolCall | undefined {
    const next = this.drafts[this.released];
    if (!next?.complete || typeof this.ending === 'object') return undefined;
    this.released += 1;
    return { ...next.call };
  }
}

/** The numbered blocks (start, deltas, stop) in which Anthropic, Bedrock and Interactions stream. */
export class ContentBlocks {
  private readonly open = new Map<number | undefined, { draft: Draft; text: TextBuffer }>();
  /** The blocks that hold something else. A server's own tool streams its arguments too. */
  private readonly others = new Set<number | undefined>();
  private lastStopped: Draft | undefined;

  constructor(private readonly reply: StreamedReply) {}

  /** Starts a block, which holds `call` or something that is not ours to run. */
  start(index: number | undefined, call: ToolCall | undefined): void {
    this.reply.budget.add(PART);
    if (this.lastStopped) this.lastStopped.complete = true;
    if (this.open.has(index)) this.reply.end(UNFINISHED);
    if (call) this.open.set(index, { draft: this.reply.open(call), text: new TextBuffer() });
    else this.others.add(index);
  }

  append(index: number | undefined, text: string | undefined): void {
    const block = this.open.get(index);
    if (!text) return;
    if (block?.text.length === 0 && isPlaceholder(text)) block.draft.call.arguments = text;
    else if (block) {
      this.reply.budget.add(text.length);
      block.draft.call.arguments = block.text.add(text).toString();
      this.reply.report(block.draft, text);
    } else if (!this.others.has(index)) this.reply.end(STRAY_ARGUMENTS);
  }

  stop(index: number | undefined): void {
    const block = this.open.get(index);
    if (!block) return;
    this.open.delete(index);
    if (block.text.length === 0 && isPlaceholder(block.draft.call.arguments)) {
      this.reply.report(block.draft, block.text.add('{}').toString());
    }
    // A block that the token limit cuts short is stopped too. Blank or broken arguments are
    // therefore taken as meant only once the model has gone on to another block.
    block.draft.complete = isWhole(block.text.toString());
    this.lastStopped = block.draft;
  }

  /** Forgets the calls so far. */
  withdraw(cause: string): void {
    this.open.clear();
    this.reply.withdraw(cause);
  }

  end(ending: Ending): void {
    this.reply.end(ending === 'clean' && this.open.size > 0 ? UNFINISHED : ending);
  }
}

type Listener = Parameters<NonNullable<CallStream['watchArguments']>>[0];

/** Those who follow a stream's arguments while the model writes them. */
export class ArgumentWatchers {
  private readonly listeners: Listener[] = [];

  /** False lets a reader skip the work of making pieces. */
  get areListening(): boolean {
    return this.listeners.length > 0;
  }

  /** Passes a piece on. `position` and the call's id must be final: its result's id is made from them. */
  tell(position: number, { id, name }: ToolCall, delta: string): void {
    if (delta === '') return;
    for (const listener of this.listeners) listener({ position, ...(id && { id }), name, delta });
  }

  /** Gives `calls` the method through which a listener joins. */
  attachTo(calls: AsyncIterable<ToolCall>): CallStream {
    const watchArguments = (listener: Listener) => void this.listeners.push(listener);
    return Object.assign(calls, { watchArguments });
  }
}

/** Starts listening now: the SDKs' stream helpers drop what arrives before anyone listens. */
export function subscribe<Event>(format: string, events: Events<Event>): Events<Event> {
  const source: Partial<AsyncIterable<Event> & Iterable<Event>> = Object(events) as object;
  const iterator = source[Symbol.asyncIterator]?.();
  if (iterator) return { [Symbol.asyncIterator]: () => iterator };
  if (source[Symbol.iterator]) return events;
  throw wrongEvents(format, 'a stream', events);
}

/** One piece of a stream of text. SDKs send deltas without any, such as the first and the last. */
export function textOfPiece(user: string, piece: unknown): string {
  if (piece == null || typeof piece === 'string') return piece ?? '';
  throw wrongArgument(`${user}.stream needs pieces of text`, piece);
}

function wrongEvents(format: string, expected: string, given: unknown): TypeError {
  return wrongArgument(`formats.${format}.stream needs ${expected}`, given);
}
