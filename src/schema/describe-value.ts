import { excerpt, quote } from '../core/excerpt';
import { jsonText } from '../core/json-schema';

/** A short account of what a model sent, for "got …". */
export function describeValue(value: unknown): string {
  if (value === undefined) return 'nothing';
  if (typeof value === 'string') {
    return value.length > 60 ? `${quote(value)} (${value.length} characters)` : quote(value);
  }
  if (Array.isArray(value)) return `an array of ${count(value.length, 'item')}`;
  if (value instanceof Date) return value.toJSON() ?? 'an invalid date';
  if (['number', 'bigint', 'boolean'].includes(typeof value) || value === null) {
    return excerpt(`${value as number | bigint | boolean | null}`, 40);
  }
  return 'an object';
}

/** Why a validator refused a value: in its own words, if it has any. */
export function describeFailure(own: string | undefined, expected: () => string, value: unknown) {
  const got = describeValue(value);
  return own ? `${own.replace(/\.$/, '')} (got ${got})` : `expected ${expected()}, got ${got}`;
}

export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? '' : 's'}`;

/** A list of values in a message: `"a", "b" or "c"`. */
export function listValues(values: readonly unknown[], word = 'or', most = Infinity): string {
  const shown = values.slice(0, most).map(showValue);
  if (values.length > most) shown.push(`${values.length - most} others`);
  return shown.length > 1
    ? `${shown.slice(0, -1).join(', ')} ${word} ${shown.at(-1)}`
    : shown.join();
}

/** One value as a message shows it. */
export const showValue = (value: unknown) =>
  typeof value === 'bigint' ? String(value) : (jsonText(value) ?? 'undefined');
