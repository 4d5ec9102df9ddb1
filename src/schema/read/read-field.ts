import { isNullText } from './convert';
import type { FieldPlan, Instance } from './field-plan';
import { isInstance } from './is-instance';
import { readTransformed, transformAbsent } from './read-transformed';
import type { Reading } from './reading';

/** Sets one property of `instance`, now or through `reading.fillLater`. */
export function readField(
  plan: FieldPlan,
  sent: unknown,
  input: Instance,
  instance: Instance,
  reading: Reading,
): void {
  const isNull = sent === null || (!plan.takesText && isNullText(sent));
  if (sent === undefined || (isNull && !plan.takesNull && !plan.required)) {
    if (isNull) plan.onNullDropped?.();
    readAbsent(plan, input, instance, reading);
  } else if (plan.transform && !isNull) {
    readTransformed(plan, sent, input, reading, (value) => store(plan, instance, value));
  } else {
    storeRead(plan, instance, plan.read(sent, reading), reading);
  }
}

function readAbsent(plan: FieldPlan, input: Instance, instance: Instance, reading: Reading): void {
  if (plan.default !== undefined) {
    const value = isInstance(plan.default) ? plan.default : plan.read(plan.default, reading);
    storeRead(plan, instance, value, reading);
  } else if (plan.transform?.always) {
    transformAbsent(plan, input, reading, (value) => store(plan, instance, value));
  } else if (plan.required) {
    reading.expected(plan.expected, undefined);
  }
}

/** The reader of a Standard Schema may give a promise. */
function storeRead(plan: FieldPlan, instance: Instance, value: unknown, reading: Reading): void {
  if (plan.kind !== 'external' || !(value instanceof Promise)) return store(plan, instance, value);
  reading.fillLater(value, (settled: unknown) => void (instance[plan.key] = settled));
}

function store(plan: FieldPlan, instance: Instance, value: unknown): void {
  if (value === undefined || plan.role === 'tag') return;
  // Whether a conditional field takes null is known only once the instance is whole.
  if (value !== null || !plan.checks?.condition) instance[plan.key] = value;
}
