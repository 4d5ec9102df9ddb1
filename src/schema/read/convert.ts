import { isRecord } from '../../core/json-schema';
import { exactNumber } from '../json/exact-number';
import { parseInnerLiteral } from '../json/parse-json';
import type { Reading } from './reading';

// Each conversion gives undefined where it would lose or guess anything.

export function toNumber(value: unknown): number | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? value : undefined;
  if (typeof value === 'bigint') return exactNumber(String(value));
  return typeof value === 'string' ? exactNumber(value.trim()) : undefined;
}

export function toInteger(value: unknown): number | undefined {
  const number = toNumber(value);
  return Number.isSafeInteger(number) ? number : undefined;
}

export function toBigInt(value: unknown): bigint | undefined {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'string' && /^[+-]?\d{1,300}$/.test(value.trim())) return BigInt(value);
  const integer = toInteger(value);
  return integer === undefined ? undefined : BigInt(integer);
}

export function toBoolean(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return typeof value === 'boolean' ? value : undefined;
  const word = value.trim().toLowerCase();
  return word === 'true' ? true : word === 'false' ? false : undefined;
}

/** A whole number becomes its digits as they were written: `2.0` is not "2". */
export function toText(value: unknown, reading: Reading): string | undefined {
  if (typeof value === 'string') return value;
  if (typeof value === 'bigint') return String(value);
  return Number.isSafeInteger(value) ? reading.spellingOf(value as number) : undefined;
}

/**
 * The text "null", which is how XML writes null. It counts only for a type that takes no strings.
 */
export const isNullText = (value: unknown) => typeof value === 'string' && value.trim() === 'null';

export function toArray(value: unknown, reading: Reading): unknown[] | undefined {
  return (Array.isArray(value) ? value : fromText(value, /^\s*[[(]/, reading)) as
    unknown[] | undefined;
}

export function toRecord(value: unknown, reading: Reading): Record<string, unknown> | undefined {
  if (isRecord(value)) return value;
  return fromText(value, /^\s*\{/, reading) as Record<string, unknown> | undefined;
}

function fromText(value: unknown, opener: RegExp, reading: Reading): unknown {
  if (typeof value !== 'string' || !opener.test(value)) return undefined;
  reading.conversions++;
  const parse = () => parseInnerLiteral(value.trim(), reading.limits, reading.path.length);
  return reading.trials ? reading.trials.parsed(value, reading.path, parse) : parse();
}

/** Why a value that looks right was not converted, to follow "got …". */
export function conversionHint(value: unknown): string {
  if (typeof value === 'string' && /^\s*[[{]/.test(value)) {
    return ' (text counts only if it is valid JSON of that type, with each key once)';
  }
  const number = typeof value === 'object' ? NaN : Number(value);
  return Math.abs(number) > Number.MAX_SAFE_INTEGER ? ', which may be rounded at that size' : '';
}
