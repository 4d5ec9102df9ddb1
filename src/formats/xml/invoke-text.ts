import { TextBuffer } from '../calls/text-buffer';
import { nameAttribute, parameterName } from './attributes';
import type { Mark } from './lexer';

/** A tag at `start` to `end` of an invoke's text. */
export interface Tag {
  readonly kind: Mark['kind'];
  readonly name: string;
  readonly attributes: string;
  readonly start: number;
  readonly end: number;
  /** For an opening tag, the index of the closing tag that balances it. */
  partner: number | undefined;
}

/** Bounds the memory that one call takes before the dispatcher's limits can see it. */
export const MAX_TAGS = 500_000;

/**
 * Collects what lies between `<invoke>` and `</invoke>`. Tags are paired name by name, so that
 * stray markup in a value, such as `<br>` or `List<T>`, disturbs nothing around it.
 */
export class InvokeText {
  readonly body = new TextBuffer();
  readonly tags: Tag[] = [];
  /** From `<invoke name="…">`. */
  readonly name: string | undefined;
  inCdata = false;
  private verbatim = false;
  private innerInvokes = 0;
  private lastCharacter = '';
  private readonly unclosed = new Map<string, Tag[]>();

  constructor(readonly opening: Mark) {
    this.name = nameAttribute(opening.attributes);
  }

  get isBlank(): boolean {
    return this.lastCharacter === '';
  }

  text(text: string): void {
    this.body.add(text);
    this.lastCharacter = text.trimEnd().at(-1) ?? this.lastCharacter;
  }

  /** Takes the next mark, and tells whether it ended the invoke. */
  mark(mark: Mark): boolean {
    if (this.inCdata) this.inCdata = mark.name !== ']]>';
    else if (mark.kind === 'delimiter') this.inCdata = mark.name === '<![CDATA[' && !this.verbatim;
    else if (this.endsWith(mark)) return true;
    else this.addTag(mark);
    this.text(mark.source);
    return false;
  }

  private endsWith({ kind, name }: Mark): boolean {
    if (kind !== 'close' || name !== 'invoke' || this.innerInvokes > 0) return false;
    // A call ends after a tag or a JSON object. Anywhere else this is part of a value.
    return this.tags.length === 0 || '>}'.includes(this.lastCharacter);
  }

  private addTag(mark: Mark): void {
    const { kind, name, attributes, source } = mark;
    if (name === 'parameter') this.verbatim = kind === 'open' && parameterName(mark) !== undefined;
    if (name === 'invoke' && kind === 'open') this.innerInvokes++;
    if (name === 'invoke' && kind === 'close' && this.innerInvokes > 0) this.innerInvokes--;
    if (this.tags.length > MAX_TAGS) return;

    const start = this.body.length;
    const tag = { kind, name, attributes, start, end: start + source.length, partner: undefined };
    const waiting = this.unclosed.get(name);
    if (kind === 'open') {
      if (waiting) waiting.push(tag);
      else this.unclosed.set(name, [tag]);
    } else if (kind === 'close') {
      const opening = waiting?.pop();
      if (opening) opening.partner = this.tags.length;
    }
    this.tags.push(tag);
  }
}
