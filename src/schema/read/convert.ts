import { isRecord } from '../../json/json-schema';
import { exactNumber, parseInnerLiteral } from '../../json/parse';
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

/** The text "null", as XML writes null. It counts only for a type that takes no strings. */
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

const DAY = /^\d{4}-\d\d-\d\d/;
const TIME =
  /^[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,3})0*)?)?(Z|[+-]\d\d(?::?\d\d)?)$/i;

/** False for text that starts with a day which no calendar has, such as 30 February. */
export function dayExists(text: string): boolean {
  const day = /^(\d{4})-?(\d\d)-?(\d\d)/.exec(text)?.slice(1).join('-');
  return day === undefined || new Date(day).toJSON()?.startsWith(day) === true;
}

/**
 * A day (midnight UTC), or a day with a time and its offset. A time without an offset would be a
 * guess at the zone, and one finer than a millisecond would be rounded.
 */
export function toDate(value: unknown): Date | undefined {
  if (value instanceof Date) return valid(new Date(value));
  if (typeof value !== 'string') return undefined;
  const text = value.trim();
  if (!DAY.test(text) || !dayExists(text)) return undefined;
  if (text.length === 10) return new Date(text);
  const [, hour, minute, second = '00', fraction = '', zone] = TIME.exec(text.slice(10)) ?? [];
  if (!zone) return undefined;
  const offset = /z/i.test(zone) ? 'Z' : `${zone.slice(0, 3)}:${zone.slice(3).slice(-2) || '00'}`;
  const time = `${hour}:${minute}:${second}.${fraction.padEnd(3, '0')}`;
  return valid(new Date(`${text.slice(0, 10)}T${time}${offset}`));
}

const valid = (date: Date) => (Number.isNaN(date.getTime()) ? undefined : date);

/** Letter case that carries meaning, as in `mW` or `MBps`. A capital that starts a word does not. */
const MIXED_CASE = /\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}/u;

const folded = (text: string) => text.trim().toLowerCase();

/** The members of an enum, which a model may write with other spacing or letter case. */
export class Members {
  private readonly exact: ReadonlySet<unknown>;
  /** Made when the first value misses. */
  private byFolded: Map<string, string[]> | undefined;

  constructor(values: readonly unknown[]) {
    this.exact = new Set(values);
  }

  has(value: unknown): boolean {
    return this.exact.has(value);
  }

  /** The member that a value is, or the only one that it spells with spaces or in another case. */
  find(value: unknown): unknown {
    if (this.exact.has(value)) return value;
    if (typeof value !== 'string') return undefined;
    const similar = (this.byFolded ??= this.index()).get(folded(value)) ?? [];
    const inSameCase = similar.filter((member) => member.trim() === value.trim());
    if (inSameCase.length === 1) return inSameCase[0];
    const isClear = similar.length === 1 && !MIXED_CASE.test(`${value} ${similar[0]}`);
    return isClear ? similar[0] : undefined;
  }

  private index(): Map<string, string[]> {
    const index = new Map<string, string[]>();
    for (const member of this.exact) {
      if (typeof member !== 'string') continue;
      index.set(folded(member), [...(index.get(folded(member)) ?? []), member]);
    }
    return index;
  }
}
