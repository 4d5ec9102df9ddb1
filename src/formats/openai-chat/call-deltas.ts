import { isWhole, readCall } from '../calls/read-call';
import type { Draft, StreamedReply } from '../calls/streamed-reply';
import { BraceDepth } from './brace-depth';
import { isFunctionCall } from './parse';
import type { ChatToolCall } from './types';

/**
 * Joins the pieces of streamed calls. OpenAI tells them apart by `index`. Other servers send no
 * index, index 0 throughout, no id, or the id and name again with every piece.
 */
export class CallDeltas {
  private readonly byIndex = new Map<number, Draft>();
  private readonly byId = new Map<string, Draft>();
  private readonly customCalls = new WeakSet<Draft>();
  private readonly depths = new Map<Draft, BraceDepth>();
  private last: Draft | undefined;

  constructor(private readonly reply: StreamedReply) {}

  /** Adds a piece, and gives the function call that it belongs to. */
  add(delta: ChatToolCall): Draft | undefined {
    const known = this.find(delta);
    const draft = known && !this.startsAnother(delta, known) ? known : this.open(delta);
    this.last = draft;
    if (delta.index != null) this.byIndex.set(delta.index, draft);
    if (delta.id) this.byId.set(idKey(delta), draft).set(delta.id, draft);
    if (this.customCalls.has(draft)) return undefined;

    const { call } = draft;
    const { name, arguments: piece } = delta.function ?? {};
    if (delta.id) call.id ??= delta.id;
    if (name && name !== call.name) call.name += name;
    this.append(draft, piece);
    return draft;
  }

  /** No event ends a call. One is complete when the model has left it with its object closed. */
  leaveLast(): void {
    if (this.last && !this.last.complete) {
      const { name, arguments: args } = this.last.call;
      this.last.complete = name !== '' && this.isClosed(this.last) && isWhole(args);
    }
  }

  private isClosed(draft: Draft): boolean {
    return this.depths.get(draft)?.closed ?? false;
  }

  private find(delta: ChatToolCall): Draft | undefined {
    const named = delta.id ? this.byId.get(idKey(delta)) : undefined;
    return named ?? (delta.index == null ? this.last : this.byIndex.get(delta.index));
  }

  private startsAnother(delta: ChatToolCall, draft: Draft): boolean {
    const { call } = draft;
    const { name, arguments: piece } = delta.function ?? {};
    if (!isFunctionCall(delta)) return Boolean(delta.id) && delta.id !== call.id;
    if (!name) return false;
    if (call.id) return Boolean(delta.id) && (delta.id !== call.id || isOther(name, call.name));
    // Without ids, only the content can tell.
    const opensObject = asText(piece).trimStart().startsWith('{');
    return isOther(name, call.name) || (opensObject && this.isClosed(draft));
  }

  private open(delta: ChatToolCall): Draft {
    this.leaveLast();
    this.reply.resume();
    const call = readCall(delta.id, '', undefined);
    if (isFunctionCall(delta)) return this.reply.open(call);
    const draft = { call, complete: false };
    this.customCalls.add(draft);
    return draft;
  }

  private append(draft: Draft, piece: unknown): void {
    const { call } = draft;
    if (piece == null || piece === '') return;
    // Some servers end a call by sending all of its arguments once more.
    if (piece === call.arguments && isWhole(piece)) return;
    if (draft.complete) {
      if (asText(piece).trim()) this.reply.end({ cause: 'a call went on after its end' });
      return;
    }
    this.reply.resume();
    const depth = this.depths.get(draft) ?? new BraceDepth();
    this.depths.set(draft, depth);
    depth.read(asText(piece));
    call.arguments = call.arguments === undefined ? piece : asText(call.arguments) + asText(piece);
  }
}

const isOther = (name: string, known: string) => known !== '' && name !== known;

/** The same id may come under two indexes, for two calls. */
const idKey = ({ id, index }: ChatToolCall) => (index == null ? `${id}` : `${index} ${id}`);

export function asText(args: unknown): string {
  return typeof args === 'string' ? args : args == null ? '' : JSON.stringify(args);
}
