import { excerpt, quote } from './excerpt';
import { isThenable } from './maybe-promise';

/** A programmer passed the wrong thing: says what `needs` to be passed, and what came instead. */
export function wrongArgument(needs: string, given: unknown): TypeError {
  return new TypeError(`${needs}, but got ${account(given)}.`);
}

function account(value: unknown): string {
  if (isThenable(value)) return 'a promise: await it first';
  if (typeof value === 'string') return `the text ${quote(value, 40)}`;
  if (typeof value === 'function') return 'a class or function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (Symbol.asyncIterator in value) return "a stream: use the format's stream()";
  if (ArrayBuffer.isView(value)) return 'bytes';
  if (Array.isArray(value)) return 'an array';
  return `an object with { ${excerpt(Object.keys(value).join(', '), 80)} }`;
}
