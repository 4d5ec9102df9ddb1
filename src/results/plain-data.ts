import { isJsonOfBuffer } from './kinds';

/** A cycle soon reaches this depth, and is then left to `toPlain`. */
const DEEPEST_QUICK_LOOK = 16;

/**
 * Whether `JSON.stringify` alone writes `value` rightly, and in a time that `room` bounds. This
 * says no as soon as the text is sure to be longer than `room` characters.
 */
export function isPlainData(value: unknown, room: number): boolean {
  return look(value, room, 0) >= 0;
}

/** How many characters are left at most, or a negative number. */
function look(value: unknown, left: number, depth: number): number {
  if (typeof value === 'string') return left - value.length - 1;
  if (typeof value !== 'object' || value === null) {
    // A function may be the `then`, `next` or `subscribe` of a lazy value.
    return typeof value === 'bigint' || typeof value === 'function' ? -1 : left - 1;
  }
  if (depth > DEEPEST_QUICK_LOOK) return -1;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    for (const item of value as unknown[]) if ((left = look(item, left, depth + 1)) < 0) return -1;
  } else if (prototype === Object.prototype) {
    if ('toJSON' in value || Symbol.asyncIterator in value) return -1;
    for (const key in value) {
      if (key === 'data' && isJsonOfBuffer(value)) return -1;
      left = look((value as Record<string, unknown>)[key], left - key.length, depth + 1);
      if (left < 0) return -1;
    }
  } else if (prototype !== Date.prototype) return -1;
  return left - 1;
}
