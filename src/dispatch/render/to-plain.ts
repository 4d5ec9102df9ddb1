import { types } from 'node:util';
import { exposureOf, TransformationType, transformOf } from '../../core/class-transformer';
import { isRecord } from '../../core/json-schema';
import { lineageOf } from '../../registry/lineage';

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
 * would call methods, empty a URL and overflow on a cycle. After `most` values the rest is left out.
 */
export function toPlain(root: unknown, most = 10_000_000): unknown {
  const open = new Set<object>();
  const convert = (value: unknown, key = ''): unknown => {
    most--;
    if (typeof value === 'bigint') return String(value);
    if (typeof value === 'function' || typeof value === 'symbol') return undefined;
    if (typeof value === 'number' && !Number.isFinite(value)) return null;
    if (typeof value !== 'object' || value === null) return value;
    if (open.has(value)) return '[Circular]';
    if (open.size >= DEEPEST || most < 0) return '[…]';
    open.add(value);
    const { toJSON } = value as { toJSON?: unknown };
    const json: unknown = typeof toJSON === 'function' ? toJSON.call(value, key) : value;
    const plain = json === value ? convertMembers(value) : convert(withoutExcluded(json, value));
    open.delete(value);
    return plain;
  };
  const convertMembers = (value: object): unknown => {
    const list = listOf(value);
    if (list) return Array.from(list, (item) => convert(item) ?? null);
    const entries = entriesOf(value).map(([key, member]) => [key, convert(member, key)] as const);
    if (entries.length === 0 && hasOwnToString(value))
      return (value as { toString(): string }).toString();
    return Object.fromEntries(entries.filter(([, member]) => member !== undefined));
  };
  return convert(root);
}

/** An ORM's `toJSON` lists every column, also those that the entity marks with `@Exclude`. */
function withoutExcluded(json: unknown, source: object): unknown {
  if (!isRecord(json) || typeof source.constructor !== 'function') return json;
  const { excluded } = exposureOf(source.constructor, TransformationType.CLASS_TO_PLAIN);
  if (!excluded.some((key) => Object.hasOwn(json, key))) return json;
  return Object.fromEntries(entriesOf(json).filter(([key]) => !excluded.includes(key)));
}

function listOf(value: object): Iterable<unknown> | undefined {
  if (Array.isArray(value) || types.isSet(value) || types.isTypedArray(value))
    return value as Iterable<unknown>;
  // Keys that are not all text stay apart as [key, value] pairs.
  const isPairs = types.isMap(value) && [...value.keys()].some((key) => typeof key !== 'string');
  return isPairs ? value : undefined;
}

function entriesOf(value: object): [string, unknown][] {
  if (types.isMap(value)) return [...(value as Map<string, unknown>)];
  if (types.isNativeError(value))
    return Object.entries({ name: value.name, message: value.message });
  const type = (Object.getPrototypeOf(value) as object | null)?.constructor;
  if (typeof type !== 'function' || type === Object) return Object.entries(value);

  const target = type;
  const { exposed, hides, nameOf } = exposureOf(target, TransformationType.CLASS_TO_PLAIN);
  const keys = [...new Set([...Object.keys(value), ...exposed])].filter((key) => !hides(key));
  return keys.map((key) => {
    const member = (value as Instance)[key];
    const own: unknown =
      typeof member === 'function' && exposed.includes(key) ? member.call(value) : member;
    const transform = transformOf(target, key, TransformationType.CLASS_TO_PLAIN);
    return [nameOf(key), transform ? transform(own, value) : own];
  });
}
