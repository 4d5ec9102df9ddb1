import { isRecord } from '../../core/json-schema';
import { Refusal } from '../../core/refusal';
import { exactNumber } from '../json/exact-number';
import { parseJson } from '../json/parse-json';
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

export function toText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  const whole = typeof value === 'bigint' || Number.isSafeInteger(value);
  return whole ? String(value) : undefined;
}

/** XML has no other way to write it. Only a type that takes no strings may read it so. */
export const isNullText = (value: unknown) => typeof value === 'string' && value.trim() === 'null';

export function toArray(value: unknown, reading: Reading): unknown[] | undefined {
  return (Array.isArray(value) ? value : fromJsonText(value, '[', reading)) as
    unknown[] | undefined;
}

export function toRecord(value: unknown, reading: Reading): Record<string, unknown> | undefined {
  if (isRecord(value)) return value;
  return fromJsonText(value, '{', reading) as Record<string, unknown> | undefined;
}

function fromJsonText(value: unknown, opener: string, reading: Reading): unknown {
  if (typeof value !== 'string' || !value.trimStart().startsWith(opener)) return undefined;
  reading.conversions++;
  try {
    return parseJson(value.trim(), reading.limits, reading.path.length);
  } catch (error) {
    if (error instanceof Refusal && error.code !== 'limit_exceeded') return undefined;
    throw error;
  }
}

/** Why a value that looks right was not converted, to follow "got …". */
export function conversionHint(value: unknown): string {
  if (typeof value === 'string' && /^\s*[[{]/.test(value)) {
    return ' (text counts only if it is valid JSON of that type, with each key once)';
  }
  const number = typeof value === 'object' ? NaN : Number(value);
  return Math.abs(number) > Number.MAX_SAFE_INTEGER ? ', which may be rounded at that size' : '';
}
