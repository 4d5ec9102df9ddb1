import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import { excerpt, quote } from '../runtime/messages';
import { readWholeLiteral } from './literal';

/**
 * `JSON.parse` that loses nothing: a repeated key is refused, and a whole number too large for a
 * double becomes a bigint.
 */
export function parseJson(text: string, limits: Limits): unknown {
  const scan = scanWithin(text, limits, 0);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw syntaxRefusal(text);
  }
  return lossless(value, text, scan);
}

/** The same, and also for a Python literal or JSON with a trailing comma. */
export function parseLiteral(text: string, limits: Limits): unknown {
  try {
    return parseJson(text, limits);
  } catch (error) {
    const { json } = readWholeLiteral(text);
    if (json === undefined) throw error;
    return parseJson(json, limits);
  }
}

/** The same for text that lies `depth` levels deep in the arguments. Undefined if it is no literal. */
export function parseInnerLiteral(text: string, limits: Limits, depth: number): unknown {
  // Tests for a literal without throwing: an exception for each item of a long list takes seconds.
  const { json } = readWholeLiteral(text);
  const scan = scanWithin(json ?? text, limits, depth);
  if (json === undefined) return undefined;
  try {
    return lossless(JSON.parse(json), json, scan);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** The value that `text` spells, or `undefined` if it is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function scanWithin(text: string, limits: Limits, depth: number): Scan {
  const scan = scanJson(text);
  if (depth + scan.depth > limits.maxDepth) throw tooDeep(limits);
  return scan;
}

export const tooDeep = ({ maxDepth }: Limits) =>
  new Refusal('limit_exceeded', `The arguments are nested more than ${maxDepth} levels deep.`);

function lossless(value: unknown, text: string, scan: Scan): unknown {
  if (countKeys(value) !== scan.keys) refuseRepeatedKeys(text);
  return scan.longNumbers.length > 0 ? withExactNumbers(text, scan, value) : value;
}

/** The number of keys at any depth of what `JSON.parse` returned. */
function countKeys(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) {
    for (const item of value) count += countKeys(item);
    return count;
  }
  for (const key in value) {
    checkKey(key);
    const child = (value as Record<string, unknown>)[key];
    count += typeof child === 'object' ? 1 + countKeys(child) : 1;
  }
  return count;
}

/** Refuses the key `__proto__`, which would set a prototype in the first `Object.assign` it meets. */
export function checkKey(key: string): void {
  if (key === '__proto__') throw new Refusal('invalid_arguments', '"__proto__" cannot be a key.');
}

/** Throws for a key that valid JSON has twice. `JSON.parse` keeps the last, which is a guess. */
function refuseRepeatedKeys(text: string): void {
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

function syntaxRefusal(text: string): Refusal {
  const literal = readWholeLiteral(text);
  const position = literal.json === undefined ? literal.failedAt : 0;
  if (position === text.length) {
    const message = 'The JSON ends before it is complete. Send the whole call again.';
    return new Refusal('truncated_call', message);
  }
  const cause = causeInString(text, position);
  if (cause) {
    const message = `The arguments are not valid JSON: at position ${position}, a string has ${cause}.`;
    return new Refusal('malformed_call', message);
  }
  return new Refusal(
    'malformed_call',
    `The arguments are not valid JSON: unexpected ${quote(text.slice(position, position + 20))} ` +
      `at position ${position}. Send one JSON object, with keys and strings in double quotes.`,
  );
}

/** What is wrong at `position`, if that is inside a string in double quotes. */
function causeInString(text: string, position: number): string | undefined {
  let start = text.indexOf('"');
  for (let end; start >= 0 && start < position && (end = endOfString(text, start)) < position;) {
    start = text.indexOf('"', end + 1);
  }
  if (start < 0 || start >= position) return undefined;
  const found = text[position]!;
  if (found === '\\') return 'a backslash that starts no escape. Write a backslash as \\\\';
  if (found >= ' ') return undefined;
  const name = found === '\t' ? 'tab' : '\n\r'.includes(found) ? 'line break' : 'control character';
  return `a raw ${name}. Write it as ${JSON.stringify(found).slice(1, -1)}`;
}

/** Parses again, with large integers as marked strings, since Node 20 shows a reviver no source. */
function withExactNumbers(text: string, { longNumbers }: Scan, parsed: unknown): unknown {
  const mark = `bigint ${Math.random()} `;
  let marked = '';
  let copied = 0;
  for (const [start, end] of longNumbers) {
    const literal = text.slice(start, end);
    if (/^-?\d{1,300}$/.test(literal)) {
      if (Number.isSafeInteger(Number(literal))) continue;
      marked += `${text.slice(copied, start)}"${mark}${literal}"`;
      copied = end;
    } else if (exactNumber(literal) === undefined) {
      const message = `The number ${excerpt(literal, 40)} cannot be held without rounding it.`;
      throw new Refusal('invalid_arguments', message);
    }
  }
  if (copied === 0) return parsed;
  return JSON.parse(marked + text.slice(copied), (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

const [QUOTE, BACKSLASH, COLON, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x3a, 0x2d, 0x30, 0x39];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [0x7b, 0x7d, 0x5b, 0x5d];
const [DOT, PLUS, LOWER_E, UPPER_E] = [0x2e, 0x2b, 0x65, 0x45];

/** A double holds any number written in this many characters without an exponent. */
const ALWAYS_EXACT = 15;

/** What `JSON.parse` does not tell about a text. */
interface Scan {
  depth: number;
  keys: number;
  /** Start and end of each number that a double may not hold. */
  longNumbers: [number, number][];
}

function scanJson(text: string): Scan {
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

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/**
 * The number that decimal text stands for. A fraction takes the nearest double, as every fraction
 * does; text that would turn into another whole number, or into infinity, has no value.
 */
export function exactNumber(text: string): number | undefined {
  if (!DECIMAL.test(text)) return undefined;
  const number = Number(text);
  if (!Number.isFinite(number)) return undefined;
  if (!Number.isInteger(number)) return number;
  return significantDigits(text) === significantDigits(number.toExponential()) ? number : undefined;
}

function significantDigits(text: string): string {
  const digits = text.replace(/e.*|\D/gi, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end).replace(/^0+/, '');
}

/** JSON text with quotes around each number that has a fraction or an exponent, and `-0`. */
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
