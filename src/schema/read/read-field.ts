import { SchemaShape } from '../../core/schema-shape';
import { describeSchema } from '../describe-schema';
import { describeValue } from '../describe-value';
import { type Checks, type Field, type Rule, withoutNull } from '../model';
import { schemaOfField } from '../to-json-schema';
import { isNullText } from './convert';
import type { Expectation } from './read-scalar';
import type { ReaderFactory } from './reader-of';
import type { Reader, Reading } from './reading';

type Instance = Record<string, unknown>;

/** A field with everything worked out that does not depend on the call. */
export interface FieldPlan {
  name: string;
  key: string;
  required: boolean;
  role: Field['role'];
  default: unknown;
  transform: Field['transform'];
  checks: Checks | undefined;
  /** The rules that the schema's keywords state in full, and `expected` therefore too. */
  keywordRules: ReadonlySet<Rule>;
  takesNull: boolean;
  takesText: boolean;
  mayBeAsync: boolean;
  /** What the model sent for this field. */
  take: (input: Instance) => unknown;
  read: Reader;
  expected: Expectation;
  expectedItem: Expectation;
}

export function planField(field: Field, readerOf: ReaderFactory): FieldPlan {
  const { name, key, required, role, transform, checks, type } = field;
  const { schema, keywordRules } = schemaOfField(field);
  const shape = SchemaShape.of(schema);
  const expected = () => describeSchema(schema);
  const expectedItem = () => {
    const item = shape.types?.has('array') ? shape.item(0) : shape.property('');
    return describeSchema({ anyOf: item.branches }, schema);
  };
  return {
    ...{ name, key, required, role, transform, checks, expected, expectedItem },
    default: field.default,
    keywordRules,
    takesNull: shape.types?.has('null') ?? true,
    takesText: withoutNull(type).kind !== 'date' && (shape.types?.has('string') ?? true),
    mayBeAsync: withoutNull(type).kind === 'external',
    take: taker(field),
    read: readerOf(type, expected, expectedItem),
  };
}

function taker({ name, role }: Field): FieldPlan['take'] {
  if (role === 'hidden') return () => undefined;
  if (!(name in Object.prototype)) return (input) => input[name];
  return (input) => (Object.hasOwn(input, name) ? input[name] : undefined);
}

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
