import { quote } from '../../core/excerpt';
import { Refusal } from '../../core/refusal';

const [QUOTE, BACKSLASH, COLON, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x3a, 0x2d, 0x30, 0x39];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [0x7b, 0x7d, 0x5b, 0x5d];
const [DOT, PLUS, LOWER_E, UPPER_E] = [0x2e, 0x2b, 0x65, 0x45];

/** A double holds any number written in this many characters without an exponent. */
const ALWAYS_EXACT = 15;

/** What `JSON.parse` does not tell about a text. */
export interface Scan {
  depth: number;
  keys: number;
  /** Start and end of each number that a double may not hold. */
  longNumbers: [number, number][];
}

export function scanJson(text: string): Scan {
  const scan: Scan = { depth: 0, keys: 0, longNumbers: [] };
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === COLON) scan.keys++;
    else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
      if (++depth > scan.depth) scan.depth = depth;
    } else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) depth--;
    else if (code >= ZERO && code <= NINE) at = endOfNumber(text, at, scan);
  }
  return scan;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) break;
    if (code === BACKSLASH) at++;
  }
  return at;
}

function endOfNumber(text: string, start: number, scan: Scan): number {
  let exponent = false;
  let end = start + 1;
  for (; end < text.length; end++) {
    const code = text.charCodeAt(end);
    if (code === LOWER_E || code === UPPER_E) exponent = true;
    else if ((code < ZERO || code > NINE) && code !== DOT && code !== PLUS && code !== MINUS) break;
  }
  if (exponent || end - start > ALWAYS_EXACT) {
    scan.longNumbers.push([text.charCodeAt(start - 1) === MINUS ? start - 1 : start, end]);
  }
  return end - 1;
}

/** The same JSON with quotes around each number that has a fraction or an exponent, and `-0`. */
export function quoteRespelledNumbers(text: string): string {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  const parts: string[] = [];
  let copied = 0;
  for (let token; (token = tokens.exec(text));) {
    if (token[0] === '"') tokens.lastIndex = endOfString(text, token.index) + 1;
    else if (/[.eE]|^-0/.test(token[0])) {
      parts.push(text.slice(copied, token.index), `"${token[0]}"`);
      copied = tokens.lastIndex;
    }
  }
  return parts.join('') + text.slice(copied);
}

/** `JSON.parse` keeps the last of two equal keys, which would be a guess. `text` is valid JSON. */
export function refuseRepeatedKeys(text: string): void {
  const open: Set<string>[] = [];
  let lastString = '';
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) lastString = text.slice(at, (at = endOfString(text, at)) + 1);
    else if (code === OPEN_BRACE) open.push(new Set());
    else if (code === CLOSE_BRACE) open.pop();
    else if (code === COLON) {
      const key = JSON.parse(lastString) as string;
      if (open.at(-1)?.has(key)) {
        throw new Refusal('malformed_call', `The key ${quote(key)} appears twice. Give it once.`);
      }
      open.at(-1)?.add(key);
    }
  }
}
