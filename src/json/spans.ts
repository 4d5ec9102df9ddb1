// Finds the parts of a JSON text without parsing it. That takes no memory for the parts that are
// passed over, and a number such as 7301234567890123457 keeps its digits.

/** One item of a list or one member of an object, as positions in the text. */
export interface Span {
  /** A member's name, as written: in quotes. */
  key?: string;
  /** Where the part starts, with its name. `start` and `end` are its value's. */
  from?: number;
  start: number;
  end: number;
}

const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];
const isOpening = (code: number) => code === 0x5b || code === 0x7b;
const isClosing = (code: number) => code === 0x5d || code === 0x7d;

/** The parts of the list or object that opens at `start`. Throws where it cannot be one. */
export function* partsOf(text: string, start = 0): Generator<Span> {
  const hasKeys = text[start] === '{';
  let at = skipSpace(text, start + 1);
  while (!isClosing(text.charCodeAt(at))) {
    const from = at;
    let key: string | undefined;
    if (hasKeys) {
      key = text.slice(at, (at = endOfValue(text, at)));
      at = skipSpace(text, skipSpace(text, at) + 1);
    }
    const end = endOfValue(text, at);
    yield { key, from, start: at, end };
    at = skipSpace(text, end);
    if (text.charCodeAt(at) === COMMA) at = skipSpace(text, at + 1);
    else if (!isClosing(text.charCodeAt(at))) throw notJson();
  }
}

/** Whether `text` is one list or object, as far as its brackets and quotes tell. */
export function isStructure(text: string): boolean {
  try {
    return isOpening(text.charCodeAt(0)) && endOfValue(text, 0) === text.length;
  } catch {
    return false;
  }
}

/** Whether `text` is a JSON list or object. It is parsed a part at a time, to bound the memory. */
export function isJsonStructure(text: string): boolean {
  function check(start: number, end: number, depth: number): void {
    if (end - start < 100_000 || depth > 16 || !isOpening(text.charCodeAt(start))) {
      return void JSON.parse(text.slice(start, end));
    }
    for (const part of partsOf(text, start)) {
      if (part.key !== undefined) JSON.parse(`{${text.slice(part.from, part.start)}0}`);
      check(part.start, part.end, depth + 1);
    }
  }
  try {
    if (!isStructure(text)) return false;
    check(0, text.length, 0);
    return true;
  } catch {
    return false;
  }
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuote(text, at);
      if (depth === 0) return at + 1;
    } else if (isOpening(code)) depth++;
    else if (depth > 0) {
      if (isClosing(code) && --depth === 0) return at + 1;
    } else if (code === COMMA || code <= 0x20 || isClosing(code)) {
      if (at === start) break;
      return at;
    }
  }
  throw notJson();
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  throw notJson();
}

function skipSpace(text: string, from: number): number {
  let at = from;
  while (text.charCodeAt(at) <= 0x20) at++;
  return at;
}

const notJson = () => new SyntaxError('The text is not JSON.');
