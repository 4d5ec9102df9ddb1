import { isDeepStrictEqual } from 'node:util';
import { describeValue } from '../describe-value';
import type { Field } from '../model';
import { checkInstances } from './check-instances';
import type { FieldPlan, Instance } from './field-plan';
import type { Reading } from './reading';

type Transform = NonNullable<Field['transform']>;

const THREW = Symbol('threw');

/** The value of a field that has `@Transform` callbacks. */
export function readTransformed(
  plan: FieldPlan,
  { apply, typed, nestedGroups }: Transform,
  sent: unknown,
  input: Instance,
  reading: Reading,
): unknown {
  const before = reading.failures;
  // `parseInt` and `new Date` make something of anything, so they get only what the schema allows.
  const readsFirst = typed === 'input' || plan.isParsed;
  const read = readsFirst ? plan.read(sent, reading) : sent;
  if (reading.failures > before) return undefined;
  if (plan.mayBeAsync && read instanceof Promise) return read.then((value) => apply(value, input));

  // The callback may sort in place, and the caller's calls must stay as they are for a repeat.
  let value = attempt(() => apply(typed === 'input' ? read : structuredClone(sent), input));
  const lost = typeof read === 'boolean' ? value !== read : value === THREW;
  if (lost && survivesAsText(plan, apply, read, input)) value = read;
  if (value === THREW) {
    return reading.report(
      () => `expected ${plan.expected()}, got ${describeValue(sent)}, which could not be converted`,
    );
  }
  if (value === undefined || value === null) {
    const mayBeEmpty = plan.takesNull || (!plan.required && (plan.checks?.optional ?? true));
    return mayBeEmpty ? value : reading.expected(plan.expected, sent);
  }
  if (!isInstance(value)) return typed === 'input' ? value : plan.read(value, reading);

  // The callback's own instance goes to the tool, so both it and what it was made from must pass.
  if (!readsFirst) plan.read(sent, reading);
  if (nestedGroups && reading.failures === before) checkInstances(value, nestedGroups, reading);
  return value;
}

/** Callbacks throw on what they did not expect, such as a number where they call `trim`. */
function attempt(callback: () => unknown): unknown {
  try {
    return callback();
  } catch {
    return THREW;
  }
}

/**
 * A callback written for query strings turns `true` into false (`value === 'true'`) and throws on
 * a list (`value.split(',')`). It shows itself by making the very same value out of its text.
 */
function survivesAsText(
  plan: FieldPlan,
  apply: Transform['apply'],
  value: unknown,
  input: Instance,
) {
  if ([value].flat().some((item) => typeof item === 'object')) return false;
  const text = String(value);
  return isDeepStrictEqual(
    attempt(() => apply(text, { ...input, [plan.name]: text })),
    value,
  );
}

/** Made by the user's code, where anything from JSON is plain. It is not for us to read again. */
export function isInstance(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(isInstance);
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}
