import { isNullText } from './convert';
import type { FieldPlan, Instance } from './field-plan';
import { isInstance, readTransformed } from './read-transformed';
import type { Reading } from './reading';

/** Sets one property of `instance`. Gives a promise if the value is not there yet. */
export function readField(
  plan: FieldPlan,
  sent: unknown,
  input: Instance,
  instance: Instance,
  reading: Reading,
): Promise<void> | undefined {
  const isNull = sent === null || (!plan.takesText && isNullText(sent));
  const absent = sent === undefined || (isNull && !plan.takesNull && !plan.required);
  let value: unknown;
  if (absent) value = readAbsent(plan, input, reading);
  else if (plan.transform && !isNull)
    value = readTransformed(plan, plan.transform, sent, input, reading);
  else value = plan.read(sent, reading);

  if (plan.mayBeAsync && value instanceof Promise) {
    return reading.later(value, (settled: unknown) => (instance[plan.key] = settled));
  }
  if (value === undefined || plan.role === 'tag') return undefined;
  // Whether a conditional field takes null is known only once the instance is whole.
  if (value !== null || !plan.checks?.condition) instance[plan.key] = value;
  return undefined;
}

function readAbsent(plan: FieldPlan, input: Instance, reading: Reading): unknown {
  if (plan.default !== undefined) {
    return isInstance(plan.default) ? plan.default : plan.read(plan.default, reading);
  }
  let value: unknown;
  try {
    if (plan.transform?.always) value = plan.transform.apply(undefined, input);
  } catch {
    // A callback written for a value that is there: the field is simply absent.
  }
  return value === undefined && plan.required ? reading.expected(plan.expected, undefined) : value;
}
