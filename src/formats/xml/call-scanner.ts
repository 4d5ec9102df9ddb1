import type { ToolCall } from '../../core/tool-call';
import { overBudget, PART, ReplyBudget } from '../calls/read-call';
import { ArgumentWatchers } from '../calls/streamed-reply';
import type { ShapeOf } from '../calls/text-call';
import { HOW_TO_ESCAPE, InvokeText, Lexer, type Mark } from './markup';
import { likelyName, missingCall, readCall, unclosedCall } from './read-call';

const WRAPPERS = ['function_calls', 'minimax:tool_call'];
const THOUGHTS = ['think', 'thinking'];
const PART_OF_CALL = /^(?:invoke|tool_name|parameters?)$/i;

/** Faults that show only after calls may have been handed on. Each is a `truncated_call`, which stops those. */
const STOPS = {
  cutOff: 'The reply ended before the call was complete. Send the whole block again.',
  endedEarly: `A value holds the tags that end a call, and was cut short there. ${HOW_TO_ESCAPE}`,
  stray: 'Part of a call stands outside its <invoke>…</invoke>. Send the whole block again.',
  inThought: 'These calls were written inside reasoning. Write them after it to run them.',
};

type Place =
  | 'before' // prose, with no call so far
  | 'opening' // just after <function_calls>, which may yet prove to be a mention in prose
  | 'block'
  | 'doubted' // after <function_calls> and then prose: a block with a lead-in, or a mention
  | 'bare' // among invokes that have no wrapper
  | 'after';

/** Finds the calls in a reply as its text arrives. */
export class CallScanner {
  private readonly lexer = new Lexer({
    text: (text) => this.text(text),
    mark: (mark) => this.mark(mark),
  });
  readonly budget = new ReplyBudget();
  readonly watchers = new ArgumentWatchers();
  private place: Place = 'before';
  private invoke: InvokeText | undefined;
  private report: InvokeReport | undefined;
  /** Inside a thought or comment, the marks that end it. */
  private skipUntil: readonly string[] | undefined;
  /** The mark or character before this one, white space aside. */
  private previous: Mark | string | undefined;
  private lastCall: ToolCall | undefined;
  private ready: ToolCall[] = [];
  /** How many calls `write` has given. */
  private handedOn = 0;
  private sawStrayPart = false;
  /** Calls outside a certain block wait: one further on makes them mere examples. */
  private held: ToolCall[] = [];

  constructor(private readonly shapeOf: ShapeOf) {}

  /** The calls that this piece completes. */
  write(piece: string): ToolCall[] {
    this.lexer.write(piece);
    if (this.budget.excess) return [];
    this.handedOn += this.ready.length;
    return this.ready.splice(0);
  }

  /** The calls that the end of the reply settles. */
  end(): ToolCall[] {
    const { place, invoke } = this;
    const { excess } = this.budget;
    // One answer stands for all the calls, since calls in text have no ids that each need one.
    if (excess) return [overBudget({ name: invoke ? likelyName(invoke) : '' }, excess)];
    const { unfinished } = this.lexer;
    const inBlock = place === 'block' || place === 'doubted' || place === 'bare';
    if (invoke && place !== 'after') this.add(unclosedCall(invoke));
    else if (place === 'opening' || (inBlock && /^<(?!\/)/.test(unfinished))) this.stop('cutOff');
    else this.closeBlock();
    return this.ready.concat(this.held);
  }

  private text(text: string): void {
    if (this.invoke) this.budget.add(text.length);
    if (this.budget.excess) return;
    const content = text.trim();
    if (this.invoke && !(content && this.isMention(this.invoke))) {
      this.invoke.text(text);
      return this.report?.add(text);
    }
    this.invoke = undefined;
    if (this.skipUntil || !content) return;
    if (this.place === 'opening' && /^[[{]/.test(content)) this.openBlock();
    else if (this.place === 'opening' && !this.lastCall) this.place = 'doubted';
    else if (this.place === 'opening' || this.place === 'bare') this.returnToProse();
    this.previous = content.at(-1);
  }

  /** Whether text straight after this `<invoke>` shows that it is only being talked about. */
  private isMention(invoke: InvokeText): boolean {
    return invoke.isBlank && invoke.name === undefined && this.place !== 'block';
  }

  private mark(mark: Mark): void {
    if (this.invoke) this.budget.add(PART + mark.source.length);
    if (this.budget.excess) return;
    if (this.invoke) {
      if (this.invoke.mark(mark)) this.closeInvoke(this.invoke);
      else this.report?.add(mark);
    } else if (this.skipUntil) {
      if (mark.kind !== 'open' && this.skipUntil.includes(mark.name)) this.skipUntil = undefined;
    } else {
      if (mark.kind === 'close') this.closingTag(mark);
      else this.openingTag(mark);
      this.previous = mark;
    }
  }

  private openingTag(mark: Mark): void {
    const { name, kind } = mark;
    if (WRAPPERS.includes(name)) {
      if (this.lastCall && this.held.length === 0) this.place = 'after';
      else this.place = 'opening';
    } else if (THOUGHTS.includes(name)) {
      if (kind === 'open') this.skipUntil = THOUGHTS;
    } else if (name === '<!--') {
      if (this.place !== 'before' && this.place !== 'after') this.skipUntil = ['-->'];
    } else if (name === 'function_results') {
      if (this.lastCall) this.closeBlock();
    } else {
      if (this.place === 'opening') this.openBlock();
      if (name === 'invoke') this.openInvoke(mark);
      else this.otherTag(name);
      if (this.invoke && kind === 'empty') this.closeInvoke(this.invoke);
    }
  }

  private otherTag(name: string): void {
    const amongCalls = this.place === 'block' || (this.place !== 'after' && this.held.length > 0);
    this.sawStrayPart ||= amongCalls && PART_OF_CALL.test(name);
    if (this.place === 'bare') this.place = 'after';
  }

  private closingTag({ name }: Mark): void {
    const followsClosingTag = typeof this.previous === 'object' && this.previous.kind === 'close';
    if (WRAPPERS.includes(name)) this.closeBlock();
    else if (THOUGHTS.includes(name)) this.closeUnopenedThought();
    else if (name === 'invoke' && followsClosingTag) this.stop('endedEarly');
  }

  private openBlock(): void {
    this.place = 'block';
    this.forgetCalls();
  }

  private forgetCalls(): void {
    this.held = [];
    this.lastCall = undefined;
    this.sawStrayPart = false;
  }

  private closeBlock(): void {
    if (this.place === 'block' && !this.lastCall) this.add(missingCall());
    else if (this.sawStrayPart) this.stop('stray');
    this.sawStrayPart = false;
    for (const call of this.held.splice(0)) this.ready.push(call);
    this.returnToProse();
  }

  private returnToProse(): void {
    this.place = this.lastCall ? 'after' : 'before';
  }

  /** A `</think>` without its start makes all before it reasoning: some templates put that in the prompt. */
  private closeUnopenedThought(): void {
    if (this.lastCall && this.held.length === 0) return this.stop('inThought');
    this.forgetCalls();
    this.returnToProse();
  }

  private openInvoke(mark: Mark): void {
    this.invoke = new InvokeText(mark);
    // Only an invoke in a block is reported. Any other may prove an example, and lose its position.
    const isCertain = this.place === 'block' && this.held.length === 0;
    this.report =
      isCertain && this.watchers.areListening
        ? new InvokeReport(this.invoke, this.handedOn + this.ready.length, this.watchers)
        : undefined;
  }

  private closeInvoke(invoke: InvokeText): void {
    this.invoke = undefined;
    if (this.place === 'after') return;
    if (this.place === 'before') this.place = 'bare';
    this.add(readCall(invoke, this.shapeOf));
  }

  private stop(reason: keyof typeof STOPS): void {
    const isAboutLastCall = reason === 'endedEarly' || reason === 'inThought';
    if (isAboutLastCall && (!this.lastCall || this.lastCall.error)) return;
    this.add({ name: '', error: { code: 'truncated_call', message: STOPS[reason] } });
  }

  private add(call: ToolCall): void {
    this.budget.addCall();
    this.lastCall = call;
    const waits = this.place === 'bare' || this.place === 'doubted' || this.held.length > 0;
    (waits ? this.held : this.ready).push(call);
  }
}

/** Passes on the text inside one `<invoke>` as it is written, once the tool's name is known. */
class InvokeReport {
  private name: string | undefined;

  constructor(
    private readonly invoke: InvokeText,
    private readonly position: number,
    private readonly watchers: ArgumentWatchers,
  ) {
    if (invoke.name) this.name = likelyName(invoke);
  }

  /** Takes what has just been added to the invoke. */
  add(piece: string | Mark): void {
    const { invoke, position, watchers } = this;
    if (this.name !== undefined) {
      watchers.tell(
        position,
        { name: this.name },
        typeof piece === 'string' ? piece : piece.source,
      );
    } else if (typeof piece !== 'string' && piece.kind === 'close' && piece.name === 'tool_name') {
      this.name = likelyName(invoke);
      watchers.tell(position, { name: this.name }, invoke.body.toString());
    }
  }
}
