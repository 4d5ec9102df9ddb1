import type { MaybePromise } from '../../core/maybe-promise';
import { describeValue } from '../describe-value';
import { measure } from '../json/inspect-value';
import { checkInstances } from './check-instances';
import { toArray, toRecord, toText } from './convert';
import type { FieldPlan, Instance } from './field-plan';
import { isInstance } from './is-instance';
import type { Reading } from './reading';
import { type TransformResult, attempt, runTransform } from './run-transform';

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
