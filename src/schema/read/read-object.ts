import type { ObjectType } from '../model';
import { checkField } from './check-field';
import { toRecord } from './convert';
import { type FieldPlan, planField, readField } from './read-field';
import { type Expectation, mismatch } from './read-scalar';
import type { ReaderFactory } from './reader-of';
import type { Reader, Reading } from './reading';

type Instance = Record<string, unknown>;

/** Builds an instance from the declared fields alone, then runs the rules on it. */
export function objectReader(
  type: ObjectType,
  readerOf: ReaderFactory,
  expected: Expectation,
): Reader {
  // Planned on first use: a recursive type's fields lead back to this reader.
  let plans: FieldPlan[] | undefined;

  return (value, reading) => {
    const input = toRecord(value, reading);
    if (!input) return mismatch(expected, value, reading);
    plans ??= type.fields.map((field) => planField(field, readerOf));

    const instance = type.create() as Instance;
    const level = reading.path.push('') - 1;
    let given = 0;
    let failed: FieldPlan[] | undefined;
    let waiting: Promise<void>[] | undefined;
    for (const plan of plans) {
      const sent = plan.take(input);
      if (sent !== undefined) given++;
      const before = reading.failures;
      reading.path[level] = plan.name;
      const later = readField(plan, sent, input, instance, reading);
      if (reading.failures > before) (failed ??= []).push(plan);
      if (later) (waiting ??= []).push(later);
    }
    reading.path.pop();

    if (Object.keys(input).length > given) reportUnknownKeys(input, plans, reading);
    const sound = failed ? plans.filter((plan) => !failed.includes(plan)) : plans;
    if (!waiting) checkFields(sound, input, instance, reading);
    else
      void reading.later(Promise.all(waiting), (_, then) =>
        checkFields(sound, input, instance, then),
      );
    return instance;
  };
}

function checkFields(plans: FieldPlan[], input: Instance, instance: Instance, reading: Reading) {
  for (const plan of plans)
    if (plan.checks) checkField(plan, plan.checks, input, instance, reading);
}

function reportUnknownKeys(input: Instance, plans: FieldPlan[], reading: Reading): void {
  const names = plans.filter((plan) => plan.role !== 'hidden').map((plan) => plan.name);
  const known = new Set(names);
  for (const key of Object.keys(input)) {
    if (!known.has(key) && input[key] !== undefined) reading.unknownKey(key, names);
  }
}
