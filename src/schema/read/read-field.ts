import { describeValue } from '../describe-value';
import type { Field } from '../model';
import { isNullText } from './convert';
import type { FieldPlan, Instance } from './field-plan';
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

function readTransformed(
  plan: FieldPlan,
  { apply, typed }: NonNullable<Field['transform']>,
  sent: unknown,
  input: Instance,
  reading: Reading,
): unknown {
  const before = reading.failures;
  const given = typed === 'input' ? plan.read(sent, reading) : sent;
  if (reading.failures > before) return undefined;
  const transform = (value: unknown) => apply(value, input);
  if (plan.mayBeAsync && given instanceof Promise) return given.then(transform);
  let value: unknown;
  try {
    value = transform(given);
  } catch {
    // Callbacks throw on what they did not expect, such as a number where they call `trim`.
    return reading.report(
      () => `expected ${plan.expected()}, got ${describeValue(sent)}, which could not be converted`,
    );
  }
  if (value === undefined || value === null) {
    return plan.required && !plan.takesNull ? reading.expected(plan.expected, sent) : value;
  }
  return typed === 'input' || isInstance(value) ? value : plan.read(value, reading);
}

/** Made by the user's code, where anything from JSON is plain. It is not for us to read again. */
function isInstance(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(isInstance);
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}
