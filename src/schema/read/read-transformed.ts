import { isDeepStrictEqual } from 'node:util';
import type { ValidationError } from 'class-validator';
import { measure } from '../../json/arguments';
import { promiseIn } from '../../metadata/class-transformer';
import type { MaybePromise } from '../../runtime/promises';
import { describeValue } from '../../runtime/messages';
import type { ValueType } from '../model';
import { toArray, toRecord, toText } from './convert';
import type { FieldPlan, Instance } from './field-plan';
import { inRounds, type Path, type Reading } from './reading';

type Store = (value: unknown) => void;

/** `parseInt` and `new Date` make something of anything, so they get only what the schema allows. */
const PARSED = ['number', 'integer', 'boolean', 'date'];

const readsFirst = (plan: FieldPlan) =>
  plan.transform!.typed === 'input' || PARSED.includes(plan.kind);

/** Gives `store` the value of a field that has `@Transform` callbacks. */
export function readTransformed(
  plan: FieldPlan,
  sent: unknown,
  input: Instance,
  reading: Reading,
  store: Store,
): void {
  const { apply, typed } = plan.transform!;
  const [before, since] = [reading.failures, reading.pending.length];
  const reads = readsFirst(plan) ? plan.read(sent, reading) : undefined;
  if (reading.failures > before) return;

  const transform = (read: unknown, here: Reading) => {
    if (reading.failures > before) return;
    const given = typed === 'input' ? read : argumentFor(plan, sent, read, here);
    // Some callbacks read `obj[key]` and not `value`, so a scalar in another form goes there too.
    const callback = (value: unknown) => {
      const asSent = value === sent || (value === given && typeof value === 'object');
      return apply(value, asSent ? input : { ...input, [plan.name]: value });
    };
    const json = () => toRecord(sent, here) ?? toArray(sent, here) ?? sent;
    withValue(runTransform(callback, given, json, plan.kind), here, (answer, then) =>
      store(readAnswer(plan, answer, sent, read, then)),
    );
  };
  if (reads instanceof Promise) reading.fillLater(reads, transform);
  else reading.whenWhole(since, (here) => transform(reads, here));
}

/** Under `@Expose`, the callbacks also run for a value that was left out. */
export function transformAbsent(plan: FieldPlan, input: Instance, reading: Reading, store: Store) {
  const answered = attempt((value) => plan.transform!.apply(value, input), undefined);
  withValue(answered, reading, (answer, then) => {
    // One that throws was written for a value that is there: the field is simply absent.
    const value = 'value' in answer ? answer.value : undefined;
    if (value === undefined && plan.required) then.expected(plan.expected, undefined);
    else store(value);
  });
}

/** What a callback gets where the declared type describes its result: mostly, what was sent. */
function argumentFor(plan: FieldPlan, sent: unknown, read: unknown, reading: Reading): unknown {
  // `!value` and `Boolean(value)` would take the text "false" for true.
  if (plan.kind === 'boolean') return read;
  if (plan.kind === 'string' && typeof sent === 'number') {
    const written = toText(sent, reading);
    if (written !== undefined && written !== String(sent)) return written;
  }
  // The callback may sort in place, and the caller's calls must stay as they are for a repeat.
  return typeof sent === 'object' ? structuredClone(sent) : sent;
}

function readAnswer(
  plan: FieldPlan,
  answer: TransformResult,
  sent: unknown,
  read: unknown,
  reading: Reading,
): unknown {
  const { typed, nestedGroups } = plan.transform!;
  if ('thrown' in answer) {
    reading.thrown ??= { cause: answer.thrown };
    return reading.report(
      () => `expected ${plan.expected()}, got ${describeValue(sent)}, which could not be converted`,
    );
  }
  const { value, fromJson } = answer;
  if (fromJson === 'same' && typed === 'input') return read;
  if (value === undefined || value === null) {
    const mayBeEmpty = plan.takesNull || (!plan.required && (plan.checks?.optional ?? true));
    return mayBeEmpty ? value : reading.expected(plan.expected, sent);
  }
  if (!isInstance(value)) {
    if (typed === 'input' && (!fromJson || plan.kind === 'external')) return value;
    // What a callback parsed out of text has not been held to the limits yet.
    if (typeof sent === 'string' && typeof value === 'object') measure(value, reading.limits);
    return plan.read(value, reading);
  }

  // The callback's own instance goes to the tool, so both it and what it was made from must pass.
  const before = reading.failures;
  if (!readsFirst(plan)) plan.read(sent, reading);
  if (nestedGroups && reading.failures === before) checkInstances(value, nestedGroups, reading);
  return value;
}

function withValue<T>(
  value: MaybePromise<T>,
  reading: Reading,
  next: (value: T, reading: Reading) => void,
): void {
  if (value instanceof Promise) reading.fillLater(value, next);
  else next(value, reading);
}

/** What a `@Transform` callback said. `fromJson`: it was given JSON text, and parsed that. */
type TransformResult = { value: unknown; fromJson?: 'same' | 'changed' } | { thrown: unknown };

type Callback = (value: unknown) => unknown;

/**
 * A callback's answer to `value`, which was made from the JSON value that `sent` gives. Many callbacks were
 * written for query strings, where everything is text. One that proves to be gets the text.
 */
function runTransform(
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
function attempt(callback: Callback, argument: unknown): MaybePromise<TransformResult> {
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

/** Hands an instance that the user's code made, or a list of them, to class-validator itself. */
function checkInstances(value: unknown, groups: readonly string[], reading: Reading): void {
  const { validate } = require('class-validator') as typeof import('class-validator');
  const options = { groups: [...groups], forbidUnknownValues: false };
  const items = Array.isArray(value) ? (value as unknown[]) : [value];
  const checkItem = (index: number, here: Reading) => {
    const item = items[index];
    if (typeof item !== 'object' || item === null) return;
    void here.later(validate(item, options), (errors, then) =>
      report(errors, Array.isArray(value) ? [index] : [], then),
    );
  };
  inRounds(items.length, checkItem, reading);
}

function report(errors: readonly ValidationError[], below: Path, reading: Reading): void {
  for (const error of errors) {
    const path = [...below, error.property];
    for (const message of Object.values(error.constraints ?? {})) {
      reading.report(() => `${message} (got ${describeValue(error.value)})`, path);
    }
    report(error.children ?? [], path, reading);
  }
}

/** Whether a value is, or lists, an instance of a class. The user's code made it, so it is kept. */
export function isInstance(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(isInstance);
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}
