import {
  asText,
  BraceDepth,
  isPlaceholder,
  isWhole,
  type Maybe,
  PART,
  readCall,
  TextBuffer,
} from './calls/read-call';
import { STRAY_ARGUMENTS } from './calls/reply-ending';
import type { Draft, StreamedReply } from './calls/streamed-reply';

/** A call or a piece of one. Compatible servers leave out any of these fields. */
export interface ChatToolCall {
  index?: Maybe<number>;
  id?: Maybe<string>;
  type?: Maybe<string>;
  function?: Maybe<{ name?: Maybe<string>; arguments?: unknown }>;
}

/** A call without a type counts, since Mistral leaves it out. */
export const isFunctionCall = ({ type }: ChatToolCall) => !type || type === 'function';

const REPEATED = {
  code: 'malformed_call',
  message:
    'This call cannot be told from an earlier one of the same reply, so it did not run again. ' +
    'If you meant it twice, send it once more.',
} as const;

/** A call, or a custom call that is not ours, as far as its pieces have come. */
interface Joined {
  readonly draft: Draft;
  readonly index: ChatToolCall['index'];
  readonly isCustom: boolean;
  readonly braces: BraceDepth;
  text: TextBuffer;
  /** Whether the text so far has been passed on for display. */
  isReported: boolean;
}

/**
 * Joins the pieces of streamed calls. OpenAI tells them apart by `index`. Other servers send no
 * index, index 0 throughout, no id, or an id and the name again with every piece.
 */
export class CallDeltas {
  private readonly byIndex = new Map<number, Joined>();
  private readonly byId = new Map<string, Joined>();
  private readonly byContent = new Map<string, Joined>();
  private readonly unsettled = new Set<Joined>();
  private last: Joined | undefined;
  /** False once one call has come under two ids. */
  private idsHold = true;
  private hasToolCalls = false;
  private readonly legacy: ChatToolCall[] = [];

  constructor(private readonly reply: StreamedReply) {}

  /** Adds a piece, and gives the function call that it belongs to. */
  add(delta: ChatToolCall): Draft | undefined {
    this.hasToolCalls = true;
    return this.join(delta);
  }

  private join(delta: ChatToolCall): Draft | undefined {
    const known = this.find(delta);
    const joined = known && !this.startsAnother(delta, known) ? known : this.open(delta);
    this.last = joined;
    this.remember(delta, joined);
    if (joined.isCustom) return undefined;

    const { call } = joined.draft;
    const { name, arguments: piece } = delta.function ?? {};
    if (delta.id && (call.id ??= delta.id) !== delta.id) this.idsHold = false;
    if (name && name !== call.name) {
      this.reply.budget.add(PART + name.length);
      call.name += name;
    }
    const added = this.append(joined, piece);
    if (!holdsPlaceholder(joined)) this.report(joined, added);
    return joined.draft;
  }

  /** Keeps a piece of a `function_call` until it is known not to be a copy of `tool_calls`. */
  holdLegacy(piece: ChatToolCall['function']): void {
    if (!piece?.name && !piece?.arguments) return;
    this.reply.budget.addValue(piece);
    this.reply.resume();
    this.legacy.push({ function: piece });
  }

  /** A finish reason has come. */
  finish(): void {
    const legacy = this.legacy.splice(0);
    if (!this.hasToolCalls) for (const piece of legacy) this.join(piece);
    this.leaveLast();
    for (const joined of this.unsettled) this.settle(joined);
  }

  private remember(delta: ChatToolCall, joined: Joined): void {
    const entries = this.byIndex.size + this.byId.size;
    if (delta.index != null) this.byIndex.set(delta.index, joined);
    if (delta.id) this.byId.set(idKey(delta), joined).set(delta.id, joined);
    const added = this.byIndex.size + this.byId.size - entries;
    this.reply.budget.add(added * (PART + (delta.id?.length ?? 0)));
  }

  private find(delta: ChatToolCall): Joined | undefined {
    const { id, index } = delta;
    const placed = index == null ? this.last : this.byIndex.get(index);
    if (!id) return placed;
    const named = this.byId.get(id);
    // A piece under a new index continues the open call with its id: some servers count pieces.
    const goesOn = !delta.function?.name && named?.braces.closed === false;
    return this.byId.get(idKey(delta)) ?? placed ?? (goesOn ? named : undefined);
  }

  private startsAnother(delta: ChatToolCall, joined: Joined): boolean {
    const {
      draft: { call },
      braces,
    } = joined;
    const { name, arguments: piece } = delta.function ?? {};
    const hasOtherId = Boolean(delta.id) && delta.id !== call.id;
    if (!isFunctionCall(delta)) return hasOtherId;
    if (!name || (call.id && !delta.id)) return false;

    const hasArguments = call.arguments !== undefined;
    // Before any arguments, another name under the same id is the rest of the name.
    if (call.name !== '' && name !== call.name) return hasOtherId || hasArguments;
    const opensObject = asText(piece).trimStart().startsWith('{');
    // With no id to tell two calls apart, a `{}` is the placeholder of the arguments that follow.
    if (!call.id || !this.idsHold) return braces.closed && opensObject && !holdsPlaceholder(joined);
    const isInterleaved = delta.index == null && hasArguments && opensObject;
    return hasOtherId && (braces.closed || isInterleaved || call.name === '');
  }

  private open(delta: ChatToolCall): Joined {
    this.leaveLast();
    this.reply.resume();
    const call = readCall(delta.id, '', undefined);
    const isCustom = !isFunctionCall(delta);
    if (isCustom) this.reply.budget.addCall();
    const draft = isCustom ? { call, position: -1, complete: false } : this.reply.open(call);
    const joined = {
      draft,
      isCustom,
      index: delta.index,
      braces: new BraceDepth(),
      text: new TextBuffer(),
      isReported: false,
    };
    if (!isCustom) this.unsettled.add(joined);
    return joined;
  }

  /** Gives the text that the piece has added. */
  private append(joined: Joined, piece: unknown): string {
    const { draft, braces } = joined;
    const { call } = draft;
    const text = asText(piece);
    if (text === '') return '';
    // A copy of the whole arguments is dropped: some servers end a call with one.
    if (braces.closed && text === asText(call.arguments)) return '';
    if (draft.complete) {
      if (text.trim()) this.reply.end({ cause: 'a call went on after its end' });
      return '';
    }
    this.reply.resume();
    braces.read(text);
    this.reply.budget.addValue(piece);
    if (holdsPlaceholder(joined)) {
      if (text.trim() === '') return '';
      joined.text = new TextBuffer();
      call.arguments = undefined;
    }
    joined.text.add(text);
    call.arguments = call.arguments === undefined ? piece : joined.text.toString();
    return text;
  }

  /** Passes text on for display once the call has an id and a name, which some servers send late. */
  private report(joined: Joined, added: string): void {
    const { draft, text, isReported } = joined;
    if (!this.reply.watchers.areListening || !draft.call.id || !draft.call.name) return;
    this.reply.report(draft, isReported ? added : text.toString());
    joined.isReported = true;
  }

  /**
   * No event ends a call. One is complete when the model has left it with its object closed, unless
   * that is a placeholder: a server may open all calls first, and come back with their arguments.
   */
  private leaveLast(): void {
    const { last } = this;
    if (!last || last.draft.complete || !last.braces.closed || holdsPlaceholder(last)) return;
    const { name, arguments: args } = last.draft.call;
    last.draft.complete = name !== '' && isWhole(args);
    if (last.draft.complete) this.settle(last);
  }

  private settle(joined: Joined): void {
    this.unsettled.delete(joined);
    // No other arguments have followed, so these were meant.
    if (holdsPlaceholder(joined)) this.report(joined, '{}');
    const { call } = joined.draft;
    const args = asText(call.arguments).trim();
    if (call.name === '' && args) this.reply.end(STRAY_ARGUMENTS);

    const place = (this.idsHold ? call.id : undefined) ?? joined.index;
    const content = JSON.stringify([place, call.name, args]);
    if ((this.byContent.get(content) ?? joined) !== joined) call.error = REPEATED;
    else this.byContent.set(content, joined);
  }
}

const holdsPlaceholder = ({ text }: Joined) => text.length < 8 && isPlaceholder(text.toString());

/** The same id may come under two indexes, for two calls. */
const idKey = ({ id, index }: ChatToolCall) => (index == null ? `${id}` : `${index} ${id}`);
