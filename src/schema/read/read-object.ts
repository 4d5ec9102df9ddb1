import type { ObjectType } from '../model';
import { checkField } from './check-field';
import { toRecord } from './convert';
import { type FieldPlan, type Instance, planField, sentFor } from './field-plan';
import { readField } from './read-field';
import { type Expectation, mismatch } from './read-scalar';
import type { ReaderFactory } from './reader-of';
import type { Reader, Reading } from './reading';

/** Builds an instance from the declared fields alone, then runs the rules on it. */
export function objectReader(
  type: ObjectType,
  readerOf: ReaderFactory,
  expected: Expectation,
): Reader {
  // Planned on first use: a recursive type's fields lead back to this reader.
  let plans: FieldPlan[] | undefined;
  let withChecks: FieldPlan[] | undefined;

  return (value, reading) => {
    const input = toRecord(value, reading);
    if (!input) return mismatch(expected, value, reading);
    const instance = type.create() as Instance;
    plans ??= type.fields.map((field) => planField(field, instance, readerOf));

    let given = 0;
    // A field that could not be read is not validated too.
    let unchecked = (withChecks ??= plans.filter((plan) => plan.checks));
    const since = reading.pending.length;
    for (const plan of plans) {
      const sent = sentFor(plan, input);
      if (sent !== undefined) given++;
      if (plan.takesAsSent(sent)) {
        instance[plan.key] = sent;
        continue;
      }
      const before = reading.failures;
      reading.path.push(plan.name);
      readField(plan, sent, input, instance, reading);
      reading.path.pop();
      if (reading.isLost) return undefined;
      if (reading.failures > before) unchecked = unchecked.filter((other) => other !== plan);
    }
    if (Object.keys(input).length > given) reportUnknownKeys(input, plans, reading);
    if (unchecked.length > 0) checkFields(unchecked, input, instance, reading, since);
    return instance;
  };
}

/** Validators may look at any field, so they wait for those that are still being read. */
function checkFields(
  plans: FieldPlan[],
  input: Instance,
  instance: Instance,
  reading: Reading,
  since: number,
): void {
  reading.whenWhole(since, (then) => {
    for (const plan of plans) checkField(plan, plan.checks!, input, instance, then);
  });
}

function reportUnknownKeys(input: Instance, plans: FieldPlan[], reading: Reading): void {
  const names = plans.filter((plan) => plan.role !== 'hidden').map((plan) => plan.name);
  const known = new Set(names);
  for (const key of Object.keys(input)) {
    if (!known.has(key) && input[key] !== undefined) reading.unknownKey(key, names);
  }
}
