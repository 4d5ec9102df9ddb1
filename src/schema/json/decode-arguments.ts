import { isRecord } from '../../core/json-schema';
import type { Limits } from '../../core/limits';
import { Refusal } from '../../core/refusal';
import { describeValue } from '../describe-value';
import { measure, tooLarge } from './inspect-value';
import { parseLiteral } from './parse-json';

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
