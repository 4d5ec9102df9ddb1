import { describeValue, messageOf } from '../../runtime/messages';
import { isThenable } from '../../runtime/promises';
import type { Literal, NumberType } from '../model';
import {
  conversionHint,
  Members,
  toBigInt,
  toBoolean,
  toDate,
  toInteger,
  toNumber,
  toText,
} from './convert';
import type { Reader, Reading } from './reading';

/** Words for what a reader wants. They are made only when something is wrong. */
export type Expectation = () => string;

export function mismatch(expected: Expectation, value: unknown, reading: Reading): undefined {
  return reading.report(
    () => `expected ${expected()}, got ${describeValue(value)}${conversionHint(value)}`,
  );
}

function converted(result: unknown, expected: Expectation, value: unknown, reading: Reading) {
  if (result === undefined) return mismatch(expected, value, reading);
  if (result !== value) reading.conversions++;
  return result;
}

export const stringReader =
  (expected: Expectation): Reader =>
  (value, reading) =>
    typeof value === 'string' ? value : converted(toText(value, reading), expected, value, reading);

export const booleanReader =
  (expected: Expectation): Reader =>
  (value, reading) =>
    typeof value === 'boolean' ? value : converted(toBoolean(value), expected, value, reading);

const A_DATE = () =>
  'an ISO 8601 date that exists, such as "2030-01-31" or, with an offset and at most ' +
  'milliseconds, "2030-01-31T09:30:00Z"';

export const dateReader: Reader = (value, reading) =>
  converted(toDate(value), A_DATE, value, reading);

export function numberReader({ kind, range }: NumberType, expected: Expectation): Reader {
  const convert = { number: toNumber, integer: toInteger, bigint: toBigInt }[kind];
  const [least, most] = range ?? [-Infinity, Infinity];
  // A bigint has its own words: a schema rounds 64-bit bounds, and an SDK may round a bare number.
  const words =
    kind === 'bigint'
      ? () => `an integer${range ? ` from ${least} to ${most}` : ''} (in quotes if above 15 digits)`
      : expected;
  return (value, reading) => {
    const number = convert(value);
    const inRange = number !== undefined && number >= least && number <= most;
    // A bigint is advertised as an integer, so in a union a number fits it exactly.
    if (inRange && kind === 'bigint' && typeof value === 'number') return number;
    return converted(inRange ? number : undefined, words, value, reading);
  };
}

export function enumReader(values: readonly Literal[], expected: Expectation): Reader {
  const allowed = new Members(values);
  return (value, reading) => {
    if (allowed.has(value)) return value;
    const readings = [toNumber(value), toBoolean(value), toText(value, reading)];
    // Among the members "1" and "2", `2.0` can mean only one.
    if (Number.isSafeInteger(value)) readings.push(String(value));
    const member = readings.find((candidate) => allowed.has(candidate));
    if (member === undefined) reading.liberties++;
    return converted(member ?? allowed.find(value), expected, value, reading);
  };
}

/** Reads text with a class's `fromString`. Throwing, or giving an `Error` or nothing, refuses it. */
export function fromStringReader(name: string, parse: (text: string) => unknown): Reader {
  const expected = () => `text for a ${name}`;
  return (value, reading) => {
    const text = toText(value, reading);
    if (text === undefined) return mismatch(expected, value, reading);
    let parsed: unknown;
    try {
      parsed = parse(text);
    } catch (error) {
      parsed = new Error(messageOf(error));
    }
    if (isThenable(parsed)) throw new TypeError(`${name}.fromString must not be async.`);
    if (!(parsed instanceof Error)) return parsed ?? reading.expected(expected, value);
    const reason = parsed.message;
    return reading.report(() => `expected ${expected()}, got ${describeValue(value)}: ${reason}`);
  };
}
