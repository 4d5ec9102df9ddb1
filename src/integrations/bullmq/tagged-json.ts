import { types } from 'node:util';
import { isRecord } from '../../core/json-schema';

/** What JSON would lose is written as `{ $tag: text }`. A key that starts with `$` gets another. */
const TAGS: Record<string, (text: string) => unknown> = {
  $bigint: BigInt,
  $number: Number,
  $date: (text) => new Date(Number(text)),
};

export function tagged(value: unknown): unknown {
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $number: String(value) };
  if (types.isDate(value)) return { $date: String(value.getTime()) };
  if (Array.isArray(value)) return value.map(tagged);
  if (typeof value !== 'object' || value === null) return value;
  if (
    Object.prototype.toString.call(value) !== '[object Object]' ||
    ('toJSON' in value && typeof value.toJSON === 'function')
  ) {
    throw new TypeError(`A ${value.constructor.name} cannot be sent to a worker. Use plain data.`);
  }
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, item]) => [key.replace(/^\$/, '$$$$'), tagged(item)]),
  );
}

export function untagged(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(untagged);
  if (!isRecord(value)) return value;
  const tag = Object.keys(TAGS).find((key) => key in value);
  if (tag) return TAGS[tag]!(value[tag] as string);
  const entries = Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key.replace(/^\$/, ''), untagged(item)]));
}
