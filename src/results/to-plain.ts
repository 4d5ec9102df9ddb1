import { types } from 'node:util';
import type { Target } from '../core/class-transformer';
import { isRecord } from '../core/json-schema';
import { lineageOf } from '../core/lineage';
import { type Member, membersOf, membersOfJson } from './members';

/** Deeper data would overflow the stack, here or in `JSON.stringify`. */
const DEEPEST = 500;
/** A cycle soon reaches this depth, and is then left to `toPlain`. */
const DEEPEST_QUICK_LOOK = 16;

type Instance = Record<string, unknown>;

/** Whether `JSON.stringify` alone writes `value` rightly. It looks at `most` values at most. */
export function isPlainData(value: unknown, most: number): boolean {
  return look(value, most, 0) >= 0;
}

/** How many more values may be looked at, or -1. */
function look(value: unknown, left: number, depth: number): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint' ? -1 : left - 1;
  if (depth > DEEPEST_QUICK_LOOK) return -1;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    for (const item of value as unknown[]) if ((left = look(item, left, depth + 1)) < 0) return -1;
  } else if (prototype === Object.prototype && !('toJSON' in value)) {
    for (const key in value)
      if ((left = look((value as Instance)[key], left, depth + 1)) < 0) return -1;
  } else if (prototype !== Date.prototype) return -1;
  return left - 1;
}

/** Rust's `Display`: an instance of a class that says how to write it as text. */
export function hasOwnToString(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value) || types.isDate(value) || ArrayBuffer.isView(value)) return false;
  const ownsToString = (holder: object) => Object.hasOwn(holder, 'toString');
  return typeof value.toString === 'function' && lineageOf(value).some(ownsToString);
}

/**
 * `value` as JSON can hold it, by `toJSON` and class-transformer's decorators. `instanceToPlain`
 * would call methods, empty a URL and overflow on a cycle. What would lie beyond the first `room`
 * characters of the JSON may be left out.
 */
export function toPlain(root: unknown, room = 10_000_000): unknown {
  const open = new Set<object>();
  const convert = (value: unknown, key = '', declared?: Target): unknown => {
    if (['undefined', 'function', 'symbol'].includes(typeof value)) return undefined;
    room -= key.length + 1;
    if (typeof value === 'string') room -= value.length;
    if (typeof value === 'bigint') return String(value);
    if (typeof value === 'number' && !Number.isFinite(value)) return null;
    if (typeof value !== 'object' || value === null) return value;
    if (open.has(value)) return '[Circular]';
    if (open.size >= DEEPEST || room < 0) return '[…]';
    open.add(value);
    const plain = convertObject(value, key, declared);
    open.delete(value);
    return plain;
  };
  const convertObject = (value: object, key: string, declared?: Target): unknown => {
    const { toJSON } = value as { toJSON?: unknown };
    const json: unknown = typeof toJSON === 'function' ? toJSON.call(value, key) : value;
    if (json !== value) {
      const hasMembers = isRecord(json) && Object.keys(json).length > 0;
      return hasMembers ? convertMembers(membersOfJson(json, value, declared)) : convert(json);
    }
    const list = listOf(value);
    if (list) return Array.from(list, (item) => convert(item, '', declared) ?? null);
    const members = membersOf(value, declared);
    return members.length === 0 && hasOwnToString(value)
      ? (value as { toString(): string }).toString()
      : convertMembers(members);
  };
  const convertMembers = (members: Member[]) =>
    Object.fromEntries(
      members
        .map(([key, member, type]) => [key, convert(member, key, type)] as const)
        .filter(([, member]) => member !== undefined),
    );
  return convert(root);
}

function listOf(value: object): Iterable<unknown> | undefined {
  if (Array.isArray(value) || types.isSet(value) || types.isTypedArray(value))
    return value as Iterable<unknown>;
  // Keys that are not all text stay apart as [key, value] pairs.
  const isPairs = types.isMap(value) && [...value.keys()].some((key) => typeof key !== 'string');
  return isPairs ? value : undefined;
}
