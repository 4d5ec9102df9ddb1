// Models write values as JSON, as JSON with a trailing comma, or as Python prints them. Each has one
// meaning, so it is rewritten as JSON. A text that mixes the two languages is neither.

/** A value as JSON, with the position after it; or the position at which it stopped being one. */
export type Literal = { json: string; end: number } | { json?: undefined; failedAt: number };

/** Reads the value that starts at `start`. One that is only cut off fails at the text's length. */
export const readLiteral = (text: string, start = 0): Literal => new Rewriter(text, start).read();

/** The same for a text that must hold nothing else. */
export function readWholeLiteral(text: string): Literal {
  const literal = readLiteral(text);
  if (literal.json === undefined) return literal;
  const rest = text.slice(literal.end).trimStart();
  return rest === '' ? literal : { failedAt: text.length - rest.length };
}

const SPACE = /[ \t\n\r]*/y;
const QUOTE = /'''|"""|'|"/y;
const PLAIN_TEXT = /[^'"\\\0-\x1f]*/y; // eslint-disable-line no-control-regex
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const JSON_WORD = /true|false|null/y;
const PYTHON_WORD = /True|False|None/y;
const SHARED_ESCAPE = /\\(?:["\\bfnrt]|u[\da-fA-F]{4})/y;
/** Python knows more, but `\a`, `\0` or `\d` is more often a path or a pattern, badly escaped. */
const PYTHON_ESCAPE = /\\(?:'|x[\da-fA-F]{2}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})/y;
/** The start of an escape, a word or a number, with nothing after it. */
const CUT_ESCAPE = /\\(?:u[\da-fA-F]{0,3})?$/y;
const CUT_PYTHON_ESCAPE = /\\(?:x[\da-fA-F]?|U[\da-fA-F]{0,7})$/y;
const CUT_SCALAR = /(?:[tT]r?u?|[fF]a?l?s?|nu?l?|No?n?|-|-?\d+(?:\.|(?:\.\d+)?[eE][+-]?))$/y;

const WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null' };
const CLOSERS: Record<string, string> = { '{': '}', '[': ']', '(': ')' };

class Rewriter {
  private json = '';
  /** The text up to here is accounted for in `json`. */
  private copied: number;
  /** The lists and objects that are open. A loop and not recursion, so that any depth is safe. */
  private readonly open: string[] = [];
  /** By depth, whether the list has had a comma: `(1)` is a number, and `(1,)` a list. */
  private readonly hadComma: boolean[] = [];
  private language: 'json' | 'python' | undefined;
  /** Where a string first held what only Python allows. That alone may be JSON, badly escaped. */
  private firstPythonText: number | undefined;

  constructor(
    private readonly text: string,
    private at: number,
  ) {
    this.skip(SPACE);
    this.copied = this.at;
  }

  read(): Literal {
    let isValid: boolean;
    do isValid = this.startValue() && this.moveToNextValue();
    while (isValid && this.open.length > 0);
    if (this.firstPythonText !== undefined && this.language !== 'python') {
      return { failedAt: this.firstPythonText };
    }
    if (!isValid) return { failedAt: this.at };
    return { json: this.json + this.text.slice(this.copied, this.at), end: this.at };
  }

  /** Goes through opening brackets and keys to the end of the first scalar or empty collection. */
  private startValue(): boolean {
    for (;;) {
      if (this.open.at(-1) === '}' && !this.key()) return false;
      const closer = CLOSERS[this.peek()];
      if (!closer) return this.scalar();
      if (closer === ')' && !this.isIn('python')) return false;
      this.pass(1, closer === ')' ? '[' : undefined);
      this.hadComma[this.open.push(closer)] = false;
      if (this.peek() === closer) return this.close();
    }
  }

  /** Goes through closing brackets, and past the comma before the next value. */
  private moveToNextValue(): boolean {
    for (let closer; (closer = this.open.at(-1)); this.close()) {
      if (this.peek() === ',') {
        const comma = this.at++;
        this.hadComma[this.open.length] = true;
        if (this.peek() !== closer) return true;
        this.replaceSince(comma, '');
      }
      if (this.peek() !== closer) return false;
      if (closer === ')' && !this.hadComma[this.open.length]) return false;
    }
    return true;
  }

  private close(): true {
    this.pass(1, this.open.pop() === ')' ? ']' : undefined);
    return true;
  }

  private key(): boolean {
    this.skip(SPACE);
    if (!this.string() || this.peek() !== ':') return false;
    this.at++;
    return true;
  }

  private scalar(): boolean {
    const start = this.at;
    if (this.skip(CUT_SCALAR)) return false;
    if (this.skip(NUMBER)) return true;
    if (this.sees(JSON_WORD)) return this.isIn('json') && this.skip(JSON_WORD);
    if (!this.sees(PYTHON_WORD)) return this.string();
    if (!this.isIn('python')) return false;
    this.skip(PYTHON_WORD);
    this.replaceSince(start, WORDS[this.text.slice(start, this.at)]!);
    return true;
  }

  private string(): boolean {
    const quote = this.sees(QUOTE);
    if (!quote || (quote !== '"' && !this.isIn('python'))) return false;
    const asJson = quote === '"' ? undefined : '"';
    this.pass(quote.length, asJson);
    while (this.skip(PLAIN_TEXT) && !this.text.startsWith(quote, this.at)) {
      if (!this.specialCharacter(quote)) return false;
    }
    this.pass(quote.length, asJson);
    return true;
  }

  /** A quote, an escape or a control character inside a string. */
  private specialCharacter(quote: string): boolean {
    const character = this.text[this.at];
    if (character === "'") return this.pass(1);
    if (character === '"') return this.pass(1, '\\"');
    if (this.skip(SHARED_ESCAPE)) return true;
    // Python would keep this backslash.
    if (this.text.startsWith('\\/', this.at)) return this.isIn('json') && this.pass(2);

    const isRaw = character === '\t' || (character === '\n' && quote.length === 3);
    const written = isRaw ? character : this.sees(PYTHON_ESCAPE);
    if (!written) {
      if (!this.skip(CUT_ESCAPE) && this.language === 'python') this.skip(CUT_PYTHON_ESCAPE);
      return false;
    }
    this.firstPythonText ??= this.at;
    const meant =
      written.length > 2 ? String.fromCodePoint(parseInt(written.slice(2), 16)) : written.at(-1);
    return this.pass(written.length, JSON.stringify(meant).slice(1, -1));
  }

  /** Notes a sign of this language. False if the text has shown signs of the other. */
  private isIn(language: 'json' | 'python'): boolean {
    return (this.language ??= language) === language;
  }

  /** The next character that is not white space. */
  private peek(): string {
    if (this.text.charCodeAt(this.at) <= 32) this.skip(SPACE);
    return this.text[this.at] ?? '';
  }

  private sees(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text)?.[0];
  }

  private skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    const found = pattern.test(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  /** Moves on, and writes `replacement` for what was passed, if there is one. */
  private pass(length: number, replacement?: string): true {
    this.at += length;
    if (replacement !== undefined) this.replaceSince(this.at - length, replacement);
    return true;
  }

  private replaceSince(start: number, replacement: string): void {
    this.json += this.text.slice(this.copied, start) + replacement;
    this.copied = this.at;
  }
}
