/** A tag, or the start or end of a comment or CDATA section. */
export interface Mark {
  kind: 'open' | 'close' | 'empty' | 'delimiter';
  /** A tag's name, or the delimiter itself. */
  name: string;
  attributes: string;
  source: string;
}

// Bounded, so that the text held back between pieces is too. A tag never swallows a delimiter.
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
