// XML as models write it, which is seldom well-formed: its marks, an invoke's tags, and its text.
import { TextBuffer } from '../calls/read-call';

/** A tag, or the start or end of a comment or CDATA section. */
export interface Mark {
  kind: 'open' | 'close' | 'empty' | 'delimiter';
  /** A tag's name, or the delimiter itself. */
  name: string;
  attributes: string;
  source: string;
}

// A mark's length is bounded, and so is the text held back between pieces. A tag never ends in `]]>` or `-->`.
const MARK =
  /<!\[CDATA\[|\]\]>|<!--|-->|<(\/?)([^\s<>/!?="'&]{1,200})(\s[^<>]{0,300}?)?(\/?)(?<!\]\]|--)>/g;
const LONGEST_MARK = 512;

/** The format's own tags mean the same under a namespace prefix. */
const PREFIXED = /^[\w-]+:(function_calls|function_results|invoke|parameter)$/;

/** Splits text into marks and what lies between them, wherever its pieces happen to end. */
export class Lexer {
  /** The end of the text so far, if the next piece could make a mark of it. */
  unfinished = '';

  constructor(private readonly sink: { text(text: string): void; mark(mark: Mark): void }) {}

  write(piece: string): void {
    const text = this.unfinished + piece;
    let position = 0;
    MARK.lastIndex = 0;
    for (let match; (match = MARK.exec(text)); position = MARK.lastIndex) {
      if (match.index > position) this.sink.text(text.slice(position, match.index));
      this.sink.mark(markOf(match));
    }
    const rest = text.slice(position);
    const settled = settledLength(rest);
    if (settled > 0) this.sink.text(rest.slice(0, settled));
    this.unfinished = rest.slice(settled);
  }
}

function markOf(match: RegExpExecArray): Mark {
  const [source, closes, name, attributes = '', empty] = match;
  if (name === undefined) return { kind: 'delimiter', name: source, attributes, source };
  const kind = closes ? 'close' : empty ? 'empty' : 'open';
  return { kind, name: PREFIXED.exec(name)?.[1] ?? name, attributes: attributes.trim(), source };
}

function settledLength(text: string): number {
  const open = text.lastIndexOf('<');
  if (open >= 0 && text.length - open < LONGEST_MARK && !text.includes('>', open)) return open;
  return text.length - (/[\]-]+$/.exec(text.slice(-2))?.[0].length ?? 0);
}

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

const NAME = /(?:^|\s)name\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))/;
const NIL = /(?:^|\s)(?:xsi:)?nil\s*=\s*["']?true["']?/;
/** Attributes that carry no part of a value. */
const REDUNDANT =
  /(?:^|\s)(?:type=["'](?:string|integer|number|boolean|array|object)["']|xml(?:ns|:space)\S*)/g;

function nameAttribute(attributes: string): string | undefined {
  const match = NAME.exec(attributes);
  return match ? decodeText(match[1] ?? match[2] ?? match[3] ?? '') : undefined;
}

/** The name in `<parameter name="…">`, the style whose values are verbatim. */
export function parameterName(tag: { name: string; attributes: string }): string | undefined {
  return tag.name === 'parameter' ? nameAttribute(tag.attributes) : undefined;
}

export const isNil = (attributes: string): boolean => NIL.test(attributes);

/** The attributes whose meaning would be lost if they were ignored. */
export function unknownAttributes(attributes: string, named: boolean): string {
  const others = named ? attributes.replace(NAME, '') : attributes;
  return others.replace(NIL, '').replace(REDUNDANT, '').trim();
}

/** Drops the `id` that some models give a call. Results are matched by order. */
export const withoutCallId = (attributes: string): string =>
  attributes.replace(/(?:^|\s)id=\S+/, '');

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const ESCAPE = /<!\[CDATA\[|&(?:(amp|lt|gt|quot|apos)|#(\d+|x[\da-fA-F]+));|[<&]/g;

/** Well-formed XML text, decoded. Text with a bare `<` or `&` was never encoded, and is kept. */
export function decodeText(text: string): string {
  const decoded = new TextBuffer();
  let position = 0;
  ESCAPE.lastIndex = 0;
  for (let match; (match = ESCAPE.exec(text)); position = ESCAPE.lastIndex) {
    const [source, entity, number] = match;
    let part = entity ? ENTITIES[entity] : number && character(Number(`0${number}`));
    if (source === '<![CDATA[') {
      const end = text.indexOf(']]>', ESCAPE.lastIndex);
      if (end < 0) return text;
      part = text.slice(ESCAPE.lastIndex, end);
      ESCAPE.lastIndex = end + ']]>'.length;
    }
    if (part === undefined) return text;
    decoded.add(text.slice(position, match.index) + part);
  }
  return decoded.toString() + text.slice(position);
}

function character(code: number): string | undefined {
  const allowed =
    [0x9, 0xa, 0xd].includes(code) ||
    (code >= 0x20 && code <= 0xd7ff) ||
    (code >= 0xe000 && code <= 0xfffd) ||
    (code >= 0x10000 && code <= 0x10ffff);
  return allowed ? String.fromCodePoint(code) : undefined;
}

/** A value set on lines of its own, without the line breaks that put it there. */
export function withoutLayout(text: string): string {
  const start = /^\r?\n/.exec(text)?.[0].length;
  if (start === undefined) return text;
  if (isOneCdata(text.trim())) return text.trim();
  const last = text.lastIndexOf('\n');
  if (/[^ \t]/.test(text.slice(last + 1))) return text.slice(start);
  return text.slice(start, text[last - 1] === '\r' ? last - 1 : last);
}

const isOneCdata = (text: string) =>
  text.startsWith('<![CDATA[') && text.indexOf(']]>') === text.length - ']]>'.length;

export const HOW_TO_ESCAPE = 'Inside a value, write < as &lt; and & as &amp;.';
