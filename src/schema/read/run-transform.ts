import { isDeepStrictEqual } from 'node:util';
import { promiseIn } from '../../core/class-transformer';
import type { MaybePromise } from '../../core/maybe-promise';
import type { ValueType } from '../model';
import { isInstance } from './is-instance';

/** What a `@Transform` callback said. `fromJson`: it was given JSON text, and parsed that. */
export type TransformResult =
  { value: unknown; fromJson?: 'same' | 'changed' } | { thrown: unknown };

type Callback = (value: unknown) => unknown;

/**
 * A callback's answer to `value`, which was made from the JSON value that `sent` gives. Many callbacks were
 * written for query strings, where everything is text. One that proves to be gets the text.
 */
export function runTransform(
  callback: Callback,
  value: unknown,
  sent: () => unknown,
  wanted: ValueType['kind'],
): MaybePromise<TransformResult> {
  return andThen(attempt(callback, value), (first) => {
    if (typeof value === 'string') return first;
    if ('thrown' in first || isLost(value, first.value, wanted)) {
      return retryOnText(callback, value, sent, first);
    }
    const changed = wanted === 'boolean' && first.value !== value;
    return changed ? retryOnWords(callback, value, first) : first;
  });
}

/** Runs a callback, and waits for it if it is async, or maps a list with an async function. */
export function attempt(callback: Callback, argument: unknown): MaybePromise<TransformResult> {
  try {
    const value = callback(argument);
    const promise = promiseIn(value);
    if (!promise) return { value };
    return promise.then(
      (settled) => ({ value: settled }),
      (thrown: unknown) => ({ thrown }),
    );
  } catch (thrown) {
    return { thrown };
  }
}

/** `JSON.parse` may fail without a throw: it makes 5 of `[5]`, or a `catch` gives nothing. */
function isLost(value: unknown, answer: unknown, wanted: ValueType['kind']): boolean {
  if (typeof value !== 'object' || isEmpty(value)) return false;
  return isEmpty(answer) || (wanted === 'array' && !Array.isArray(answer));
}

const isEmpty = (value: unknown) =>
  value == null ||
  (typeof value === 'object' && !isInstance(value) && Object.keys(value).length === 0);

/** `value === 'true'` turns `true` into false. Unlike `!value`, it reads both words rightly. */
function retryOnWords(
  callback: Callback,
  value: unknown,
  first: TransformResult,
): MaybePromise<TransformResult> {
  return andThen(attempt(callback, 'true'), (yes) => {
    if (!gave(yes, true)) return first;
    return andThen(attempt(callback, 'false'), (no) => {
      if (!gave(no, false) && !gave(no, undefined)) return first;
      return value ? yes : no;
    });
  });
}

/** A callback that failed for want of text gets it. Any other failure is the callback's answer. */
function retryOnText(
  callback: Callback,
  value: unknown,
  sent: () => unknown,
  first: TransformResult,
): MaybePromise<TransformResult> {
  return andThen(textAskedFor(callback, value), (form) => {
    if (form === 'json') return retryOnJson(callback, sent(), first);
    // Calling a method that a value lacks throws a TypeError, which may be of another realm.
    const lackedMethod = 'thrown' in first && (first.thrown as Error | null)?.name === 'TypeError';
    if (form !== 'plain' || !lackedMethod || !isFlat(value)) return first;
    // A list without items has no text: `''.split(',')` has one item.
    if (isEmpty(value)) return { value };
    const answer = attempt(callback, String(value));
    return andThen(answer, (second) => (gave(second, value) ? second : first));
  });
}

function retryOnJson(
  callback: Callback,
  json: unknown,
  first: TransformResult,
): MaybePromise<TransformResult> {
  const answer = attempt((value) => callback(JSON.stringify(value)), json);
  return andThen(answer, (second): TransformResult => {
    if (gave(second, json)) return { value: json, fromJson: 'same' };
    // `String(['a'])` has a meaning of its own, so such a list must come back as it was.
    if (isFlat(json)) return first;
    if ('thrown' in second) return second;
    return typeof second.value === 'object' ? { ...second, fromJson: 'changed' } : first;
  });
}

/** A scalar, or a list of them. */
const isFlat = (value: unknown) => [value].flat().every((item) => typeof item !== 'object');

/**
 * Watches what a callback does with a value. `plain`: it reaches for a method that only strings
 * have, such as `split`. `json`: it takes a list or an object for text, as `JSON.parse` does.
 * `members`: it looks inside first, so it knows what it has.
 */
function textAskedFor(callback: Callback, value: unknown) {
  let form: 'plain' | 'json' | 'members' | undefined;
  const watched = new Proxy(Object(value) as object, {
    get(target, key): unknown {
      if (key === Symbol.toPrimitive && typeof value === 'object') form ??= 'json';
      else if (key !== 'length') {
        form ??= key in String.prototype && !(key in target) ? 'plain' : 'members';
      }
      return Reflect.get(target, key);
    },
  });
  return andThen(attempt(callback, watched), () => form);
}

function gave(answer: TransformResult, expected: unknown): boolean {
  // Under a test runner, a cloned list is of another realm and so equals none of the user's.
  const local = (value: unknown) => (Array.isArray(value) ? [...(value as unknown[])] : value);
  return 'value' in answer && isDeepStrictEqual(local(answer.value), local(expected));
}

function andThen<T, U>(value: MaybePromise<T>, next: (value: T) => MaybePromise<U>) {
  return value instanceof Promise ? value.then(next) : next(value);
}
