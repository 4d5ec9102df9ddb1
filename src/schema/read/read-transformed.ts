import type { ValidationError } from 'class-validator';
import { measure } from '../../json/arguments';
import { jsonText } from '../../json/json-schema';
import { promiseIn } from '../../metadata/class-transformer';
import type { MaybePromise } from '../../runtime/promises';
import { describeValue } from '../../runtime/messages';
import type { TransformInput } from '../model';
import { toArray, toRecord, toText } from './convert';
import type { FieldPlan, Instance } from './read-object';
import { inRounds, type Path, type Reading } from './reading';

type Store = (value: unknown) => void;

/** The kinds that are read before their callback runs: `parseInt` and `new Date` accept anything. */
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

  const transform = (read: unknown, whole: Reading) =>
    withValue(plan.transform!.input, whole, (form, here) => {
      if (reading.failures > before) return;
      const own = typed === 'input' ? read : argumentFor(plan, sent, read, here);
      const json = () => toRecord(sent, here) ?? toArray(sent, here) ?? sent;
      const given = typeof own === 'string' ? own : inForm(form, own, json, here);
      if (given === REFUSED) return;
      // An empty list skips the callback, since `''.split(',')` has one item.
      if (form.form === 'joined' && given !== own && given === '')
        return store(plan.read([], here));

      // Some callbacks read `obj[key]` and not `value`, so a value in another form goes there too.
      const holder =
        given === sent || typeof given === 'object' ? input : { ...input, [plan.name]: given };
      withValue(
        attempt((value) => apply(value, holder), given),
        here,
        (answer, then) => {
          if (form.isUnconfirmed && isEmptied(json(), answer))
            return then.expected(plan.expected, sent);
          const wasJson = form.form === 'text' && typeof own === 'object';
          store(readAnswer(plan, answer, { sent, read, json: wasJson ? json() : undefined }, then));
        },
      );
    });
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
  // A boolean is passed as one: `Boolean(value)` would take the text "false" for true.
  if (plan.kind === 'boolean') return read;
  if (plan.kind === 'string' && typeof sent === 'number') {
    const written = toText(sent, reading);
    if (written !== undefined && written !== String(sent)) return written;
  }
  // Pass a copy: the callback may sort in place, and a repeat needs the call unchanged.
  return typeof sent === 'object' ? structuredClone(sent) : sent;
}

const REFUSED = Symbol('refused');

/** `value` in the form that the callback takes. `json` gives it as the model sent it. */
function inForm(input: TransformInput, value: unknown, json: () => unknown, reading: Reading) {
  const { form, separator = '', spelling } = input;
  const spell = (item: unknown) =>
    spelling && typeof item === 'boolean' ? spelling[item ? 0 : 1] : item;
  const spellAll = (whole: unknown) =>
    spelling && Array.isArray(whole) ? whole.map(spell) : spell(whole);
  if (form === 'value') return spellAll(value);
  if (form === 'text')
    return typeof value === 'number' ? String(value) : jsonText(spellAll(json()));

  const items = [json()].flat();
  const isUnfit = (item: unknown) =>
    typeof item === 'object' || item === '' || `${item as string}`.includes(separator);
  const at = items.findIndex(isUnfit);
  if (at < 0) return items.map(spell).join(separator);
  reading.expected(() => `a value that is not empty, and has no "${separator}"`, items[at], [at]);
  return REFUSED;
}

/** Whether a list with items has become one without. */
const isEmptied = (sent: unknown, answer: TransformResult) =>
  [sent].flat().length > 0 &&
  'value' in answer &&
  Array.isArray(answer.value) &&
  answer.value.length === 0;

/** `json` is set if the callback was given the JSON text of that value. */
function readAnswer(
  plan: FieldPlan,
  answer: TransformResult,
  { sent, read, json }: { sent: unknown; read: unknown; json: unknown },
  reading: Reading,
): unknown {
  const { typed, nestedGroups } = plan.transform!;
  if ('thrown' in answer) {
    reading.thrown ??= { cause: answer.thrown };
    return reading.report(
      () => `expected ${plan.expected()}, got ${describeValue(sent)}, which could not be converted`,
    );
  }
  const { value } = answer;
  const fromJson = json !== undefined;
  const isSame = fromJson && !isInstance(value) && jsonText(value) === jsonText(json);
  if (isSame && typed === 'input') return read;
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

/** What a `@Transform` callback said. */
type TransformResult = { value: unknown } | { thrown: unknown };

type Callback = (value: unknown) => unknown;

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
