import type { ToolCall } from '../../core/tool-call';
import { type Ending, STRAY_ARGUMENTS, UNFINISHED } from './cut-off';
import { isPlaceholder, isWhole } from './read-call';
import { PART } from './reply-budget';
import type { Draft, StreamedReply } from './streamed-reply';
import { TextBuffer } from './text-buffer';

/** The numbered blocks in which Anthropic, Bedrock and Gemini's Interactions stream a reply: start, deltas, stop. */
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
