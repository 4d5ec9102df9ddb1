import { randomUUID } from 'node:crypto';
import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import { describeValue } from '../runtime/messages';
import { isRecord } from './json-schema';
import { parseLiteral } from './parse';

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
    if (typeof value === 'string' && /^\s*(\{|$)/.test(value))
      value = decodeText(value, limits, parse);
  } else {
    measure(raw, limits);
  }
  if (value === undefined || value === null) return {};
  if (isRecord(value)) return value;
  const message = `The arguments must be a JSON object, got ${describeValue(value)}.`;
  throw new Refusal('malformed_call', message);
}

/** The value of one layer of JSON text, which may be blank or in a code fence. */
export function decodeText(text: string, limits: Limits, parse: typeof parseLiteral): unknown {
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

export const tooDeep = ({ maxDepth }: Limits) =>
  new Refusal('limit_exceeded', `The arguments are nested more than ${maxDepth} levels deep.`);

/** An own `__proto__` is harmless here, but not in the first `Object.assign` that it meets. */
export function checkKey(key: string): void {
  if (key === '__proto__') throw new Refusal('invalid_arguments', '"__proto__" cannot be a key.');
}

/** The number of keys at any depth of what `JSON.parse` returned. */
export function countKeys(value: unknown): number {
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
