import { randomUUID } from 'node:crypto';
import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import { describeValue } from '../runtime/messages';
import { isRecord } from './json-schema';
import { readWholeLiteral } from './literal';
import { checkKey, parseJson, parseLiteral, quoteRespelledNumbers, tooDeep } from './parse';

/** A call's arguments, text or object, as an object within the limits. Throws a `Refusal`. */
export function decodeArguments(
  raw: unknown,
  limits: Limits,
  parse = parseLiteral,
): Record<string, unknown> {
  let value = raw;
  if (typeof raw === 'string') {
    const mayBeLarge = raw.length * 3 > limits.maxArgumentBytes;
    if (mayBeLarge && Buffer.byteLength(raw) > limits.maxArgumentBytes) throw tooLarge(limits);
    value = decodeText(raw, limits, parse);
    const isEncodedTwice = typeof value === 'string' && /^\s*(\{|$)/.test(value);
    if (isEncodedTwice) value = decodeText(value as string, limits, parse);
  } else {
    measure(raw, limits);
  }
  if (value === undefined || value === null) return {};
  if (isRecord(value)) return value;
  const message = `The arguments must be a JSON object, got ${describeValue(value)}.`;
  throw new Refusal('malformed_call', message);
}

/** The value of one layer of JSON text, which may be blank or in a code fence. */
function decodeText(text: string, limits: Limits, parse: typeof parseLiteral): unknown {
  const json = unfenced(text.trim());
  return json === '' ? undefined : parse(json, limits);
}

function unfenced(text: string): string {
  if (text[0] !== '`') return text;
  const [opening, fence] = /^(`{3,})[ \t]*(?:json[5c]?)?/i.exec(text) ?? [];
  if (!opening || !fence || !text.endsWith(fence)) return text;
  // An empty fence may be the start of one that was cut off, so it does not mean "no arguments".
  return text.slice(opening.length, -fence.length).trim() || text;
}

const tooLarge = ({ maxArgumentBytes }: Limits) =>
  new Refusal('limit_exceeded', `The arguments are larger than ${maxArgumentBytes} bytes.`);

/** Holds arguments that arrive as an object to the limits, and gives about their size as JSON. */
export function measure(root: unknown, limits: Limits): number {
  let bytes = 0;
  const visit = (value: unknown, depth: number): void => {
    bytes += typeof value === 'string' ? Buffer.byteLength(value) + 2 : 2;
    if (bytes > limits.maxArgumentBytes) throw tooLarge(limits);
    if (typeof value !== 'object' || value === null) return;
    if (depth > limits.maxDepth) throw tooDeep(limits);
    if (Array.isArray(value)) {
      for (const item of value) visit(item, depth + 1);
      return;
    }
    for (const key of Object.keys(value)) {
      checkKey(key);
      bytes += Buffer.byteLength(key) + 3;
      visit((value as Record<string, unknown>)[key], depth + 1);
    }
  };
  visit(root, 1);
  return bytes;
}

/** Text that is the same for equal JSON values, whatever the order of their keys. */
export function canonicalJson(root: unknown): string {
  return JSON.stringify(root, (_key, value: unknown) => {
    if (typeof value === 'bigint') return { $bigint: String(value) };
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** Arguments as JSON text that reads back as the same values. A bigint keeps all its digits. */
export function argumentsText(args: unknown): string {
  const mark = randomUUID();
  const json = JSON.stringify(args, (_key, value: unknown) =>
    typeof value === 'bigint' ? `${mark}${value}` : value,
  );
  return json.includes(mark) ? json.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1') : json;
}

const parseWithSpellings = (text: string, limits: Limits) =>
  parseJson(quoteRespelledNumbers(readWholeLiteral(text).json ?? text), limits);

/**
 * How the whole numbers in one call's arguments were written. Parsing makes 2 of `2.0` and 100 of
 * `100.00`, which as a version or an amount in a string would be other text.
 */
export class Spellings {
  /** By JSON text, its value with such numbers as strings. */
  private readonly parsed = new Map<string, unknown>();

  constructor(
    private readonly raw: unknown,
    private readonly limits: Limits,
  ) {}

  /** The digits of `number`, which lies at `path`. */
  of(number: number, path: readonly (string | number)[]): string {
    let value = this.open(this.raw);
    // Opened at each step, since any list or object may have been sent as JSON text.
    for (const step of path) value = (this.open(value) as Record<string, unknown> | null)?.[step];
    return typeof value === 'string' && Number(value) === number ? value : String(number);
  }

  private open(value: unknown): unknown {
    if (typeof value !== 'string') return value;
    if (!this.parsed.has(value)) this.parsed.set(value, this.parse(value));
    return this.parsed.get(value);
  }

  private parse(text: string): unknown {
    if (!/\d[.eE]|-0/.test(text)) return undefined;
    try {
      return decodeText(text, this.limits, parseWithSpellings);
    } catch {
      // Not JSON: a `@Transform` callback made the list out of this text.
      return undefined;
    }
  }
}
