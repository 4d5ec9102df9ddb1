import { types } from 'node:util';
import { ToolContent } from '../core/tool-content';
import { lineageOf } from '../runtime/classes';
import { isThenable } from '../runtime/promises';
import { bsonByteLength } from './orms';

/** The sorts of object that are each written in a way of their own. */
type Kind = 'bytes' | 'error' | 'content' | 'boxed' | 'list' | 'map' | 'response' | 'record';

const kindByPrototype = new WeakMap<object, Kind>();

export function kindOf(value: object): Kind {
  if (Array.isArray(value)) return 'list';
  const prototype = (Object.getPrototypeOf(value) ?? Object.prototype) as object;
  let kind = prototype === Object.prototype ? 'record' : kindByPrototype.get(prototype);
  if (!kind) {
    kind = examine(value);
    // A proxy of a Map has the prototype of one, but is none.
    if (!types.isProxy(value)) kindByPrototype.set(prototype, kind);
  }
  if (kind !== 'record') return kind;
  return isJsonOfBuffer(value) || bsonByteLength(value) !== undefined ? 'bytes' : kind;
}

function examine(value: object): Kind {
  const tag: unknown = Reflect.get(value, Symbol.toStringTag);
  const isBytes =
    types.isUint8Array(value) ||
    types.isUint8ClampedArray(value) ||
    types.isDataView(value) ||
    types.isAnyArrayBuffer(value);
  if (isBytes || tag === 'Blob' || tag === 'File') return 'bytes';
  if (isError(value)) return 'error';
  if (value instanceof ToolContent) return 'content';
  if (types.isBoxedPrimitive(value)) return 'boxed';
  if (types.isSet(value) || types.isTypedArray(value)) return 'list';
  if (types.isMap(value)) return 'map';
  return tag === 'Response' ? 'response' : 'record';
}

/** What a Buffer's `toJSON` gives, and so Mongoose's for a field of bytes. */
export function isJsonOfBuffer(value: object): value is { data: unknown[] } {
  const { type, data } = value as { type?: unknown; data?: unknown };
  return type === 'Buffer' && Array.isArray(data) && Object.keys(value).length === 2;
}

export const isError = (value: unknown): value is Error =>
  value instanceof Error || types.isNativeError(value);

/** An object without a class. It may be of another realm, as under a test runner. */
export function isPlainObject(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Whether `value` is an instance of a class that says how to write it as text. */
export function hasOwnToString(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value) || types.isDate(value) || ArrayBuffer.isView(value)) return false;
  const ownsToString = (holder: object) => Object.hasOwn(holder, 'toString');
  return typeof value.toString === 'function' && lineageOf(value).some(ownsToString);
}

/** What the model reads in place of bytes, which as numbers would tell it nothing. */
export function bytesNote(bytes: object): string {
  const { byteLength, size } = bytes as { byteLength?: number; size?: number };
  const length = isJsonOfBuffer(bytes) ? bytes.data.length : (byteLength ?? size);
  return `[binary data (${length ?? bsonByteLength(bytes)} bytes) cannot be shown here]`;
}

/** For a value whose data is still to come: what it is, and what a tool should do about it. */
export function lazinessOf(value: object): [what: string, fix: string] | undefined {
  if (isThenable(value)) return ['a promise', 'Await it. A @Transform cannot be async.'];
  if (isObservable(value)) return ['an Observable', 'Await its value with lastValueFrom().'];
  const isIterator =
    Symbol.asyncIterator in value ||
    (Symbol.iterator in value && typeof Reflect.get(value, 'next') === 'function');
  return isIterator ? ['an iterator or a stream', 'Return an array of its items.'] : undefined;
}

/** Whether an object without keys shows that it has data elsewhere, as a WeakMap or getters do. */
export function hasUnlistedData(value: object): boolean {
  const hasGetter = (link: object) =>
    Object.values(Object.getOwnPropertyDescriptors(link)).some((property) => 'get' in property);
  return Symbol.toStringTag in value || lineageOf(value).some(hasGetter);
}

interface Observable {
  subscribe(observer: {
    next(value: unknown): void;
    error(error: unknown): void;
    complete(): void;
  }): unknown;
}

/**
 * What a method's return comes to: the value itself, or a native promise of it if the method gave
 * a thenable or an Observable. An Observable does its work only once it is subscribed to.
 */
export function finalValue(returned: unknown): unknown {
  if (isThenable(returned)) return Promise.resolve(returned).then(finalValue);
  return isObservable(returned) ? lastValueOf(returned).then(finalValue) : returned;
}

/** By the interop key, which is a string unless a polyfill has defined `Symbol.observable`. */
function isObservable(value: unknown): value is Observable {
  if (typeof (value as Partial<Observable> | null | undefined)?.subscribe !== 'function')
    return false;
  const symbol = Reflect.get(Symbol, 'observable') as symbol | undefined;
  return (
    '@@observable' in (value as object) || (symbol !== undefined && symbol in (value as object))
  );
}

function lastValueOf(observable: Observable): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let last: unknown;
    observable.subscribe({
      next: (value) => (last = value),
      error: reject,
      complete: () => resolve(last),
    });
  });
}
