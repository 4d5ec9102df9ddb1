import { SchemaShape } from '../../json/schema-shape';
import { isThenable } from '../../runtime/promises';
import { describeFailure, describeSchema } from '../describe';
import {
  type Checks,
  type Field,
  type ObjectType,
  type Rule,
  type ValueType,
  withoutNull,
} from '../model';
import { schemaOfField } from '../to-json-schema';
import { isNullText, toArray, toRecord } from './convert';
import { type Expectation, mismatch } from './read-scalar';
import { isInstance, readTransformed, transformAbsent } from './read-transformed';
import type { ReaderFactory } from './reader-of';
import { inRounds, type Path, type Reader, type Reading } from './reading';

export type Instance = Record<string, unknown>;

/** A field with everything worked out that does not depend on the call. */
export interface FieldPlan extends Pick<
  Field,
  'name' | 'key' | 'required' | 'role' | 'default' | 'transform' | 'checks' | 'onNullDropped'
> {
  /** The rules that the schema's keywords state in full, and `expected` therefore too. */
  keywordRules: ReadonlySet<Rule>;
  takesNull: boolean;
  takesText: boolean;
  /** The kind of its type, null aside. */
  kind: ValueType['kind'];
  /** Named like `constructor`, which every object seems to have. */
  shadows: boolean;
  /** Whether reading would store this value unchanged. Its validators must still run. */
  takesAsSent: (value: unknown) => boolean;
  read: Reader;
  expected: Expectation;
  expectedItem: Expectation;
}

/** Builds an instance from the declared fields alone, then runs the rules on it. */
export function objectReader(type: ObjectType, readerOf: ReaderFactory): Reader {
  // Planned on first use: a recursive type's fields lead back to this reader.
  let plans: FieldPlan[] | undefined;
  let withChecks: FieldPlan[] | undefined;

  return (value, reading) => {
    const input = toRecord(value, reading);
    if (!input) return mismatch(() => 'an object', value, reading);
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

function planField(field: Field, sample: Instance, readerOf: ReaderFactory): FieldPlan {
  const { name, key, type } = field;
  const { schema, keywordRules } = schemaOfField(field);
  const shape = SchemaShape.of(schema);
  const expected = () => describeSchema(schema);
  const expectedItem = () => {
    const item = shape.types?.has('array') ? shape.item(0) : shape.property('');
    return describeSchema({ anyOf: item.branches }, schema);
  };
  // False behind a setter, where the validators see another value than the one that was sent.
  const keepsValue = Object.getOwnPropertyDescriptor(sample, key)?.writable ?? !(key in sample);
  const read = readerOf(type, expected, expectedItem);
  const sizeLimit = [...keywordRules].find(
    (rule) => !rule.each && rule.meaning.keywords?.(withoutNull(type))?.maxItems !== undefined,
  );
  return {
    name,
    key,
    required: field.required,
    role: field.role,
    default: field.default,
    transform: field.transform,
    checks: field.checks,
    onNullDropped: field.onNullDropped,
    keywordRules,
    takesNull: shape.types?.has('null') ?? true,
    takesText: withoutNull(type).kind !== 'date' && (shape.types?.has('string') ?? true),
    kind: withoutNull(type).kind,
    shadows: name in Object.prototype,
    takesAsSent: takesAsSent(field),
    read: sizeLimit && keepsValue ? sizeFirst(read, sizeLimit, sample, expected) : read,
    expected,
    expectedItem,
  };
}

function takesAsSent(field: Field): FieldPlan['takesAsSent'] {
  const type = withoutNull(field.type);
  if (field.role || field.transform || ('range' in type && type.range)) return () => false;
  if (type.kind === 'enum') {
    const members = new Set<unknown>(type.values);
    return (value) => members.has(value);
  }
  return IS_OF_KIND[type.kind] ?? (() => false);
}

const IS_OF_KIND: Partial<Record<ValueType['kind'], (value: unknown) => boolean>> = {
  string: (value) => typeof value === 'string',
  boolean: (value) => typeof value === 'boolean',
  integer: Number.isSafeInteger,
  number: Number.isFinite,
};

/** Refuses a list that is too long before its items are read, since each may cost a query. */
function sizeFirst(read: Reader, limit: Rule, sample: Instance, expected: Expectation): Reader {
  return (value, reading) => {
    const items = toArray(value, reading);
    if (!items || limit.test(items, sample, items)) return read(items ?? value, reading);
    return reading.report(() => describeFailure(limit.message(sample, items), expected, items));
  };
}

/** What the model sent for a field. */
function sentFor({ name, role, shadows }: FieldPlan, input: Instance): unknown {
  return role === 'hidden' || (shadows && !Object.hasOwn(input, name)) ? undefined : input[name];
}

/** Runs the validators once every field has been read, since they may look at any of them. */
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

/** Sets one property of `instance`, now or through `reading.fillLater`. */
function readField(
  plan: FieldPlan,
  sent: unknown,
  input: Instance,
  instance: Instance,
  reading: Reading,
): void {
  const isNull = sent === null || (!plan.takesText && isNullText(sent));
  if (sent === undefined || (isNull && !plan.takesNull && !plan.required)) {
    if (isNull && plan.onNullDropped) {
      plan.onNullDropped();
      reading.dropNull();
    }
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

/** `store`, which waits if the reader of a Standard Schema gave a promise. */
function storeRead(plan: FieldPlan, instance: Instance, value: unknown, reading: Reading): void {
  if (plan.kind !== 'external' || !(value instanceof Promise)) return store(plan, instance, value);
  reading.fillLater(value, (settled: unknown) => void (instance[plan.key] = settled));
}

function store(plan: FieldPlan, instance: Instance, value: unknown): void {
  if (value === undefined || plan.role === 'tag') return;
  // A conditional field's null is left to `settleNull`, which needs the whole instance.
  if (value !== null || !plan.checks?.condition) instance[plan.key] = value;
}

/** Runs a field's validators on the finished instance, which they may look at as a whole. */
function checkField(
  plan: FieldPlan,
  { rules, optional, condition }: Checks,
  input: Instance,
  instance: Instance,
  reading: Reading,
): void {
  if (condition) {
    settleNull(plan, condition, input, instance);
    if (!condition(instance, instance[plan.key])) return;
  }
  const value = instance[plan.key];
  // Whether an unconditional field may be absent or null was decided when it was read.
  const settled = !condition && plan.role !== 'hidden' && (value === undefined || value === null);
  if (settled && optional) return;

  const before = reading.failures;
  for (const rule of rules) {
    if (settled && !rule.conditional) continue;
    // After a failure, skip keyword rules (one message states them all) and custom ones (a query each).
    if (reading.failures > before && (!rule.builtIn || plan.keywordRules.has(rule))) continue;
    if (rule.each && isList(value)) checkItems(rule, plan, instance, value, reading);
    else {
      const verdict = rule.test(value, instance, value);
      if (verdict !== true) judge(verdict, rule, plan, instance, value, [plan.name], reading);
    }
  }
}

/** Under `@ValidateIf`, null is a value if the condition lets it through, and otherwise absent. */
function settleNull(
  plan: FieldPlan,
  condition: NonNullable<Checks['condition']>,
  input: Instance,
  instance: Instance,
): void {
  const sent = sentFor(plan, input);
  if (!plan.takesNull || (sent !== null && (plan.takesText || !isNullText(sent)))) return;
  const [had, absent] = [plan.key in instance, instance[plan.key]];
  instance[plan.key] = null;
  if (!condition(instance, null)) return;
  if (had) instance[plan.key] = absent;
  else delete instance[plan.key];
}

type List = unknown[] | Set<unknown> | Map<string, unknown>;

const isList = (value: unknown): value is List =>
  Array.isArray(value) || value instanceof Set || value instanceof Map;

function checkItems(rule: Rule, plan: FieldPlan, instance: Instance, list: List, reading: Reading) {
  const items = Array.isArray(list) ? list : [...list.values()];
  const keys = list instanceof Map ? [...list.keys()] : undefined;
  const checkItem = (index: number, here: Reading) => {
    const verdict = rule.test(items[index], instance, list);
    if (verdict === true) return;
    judge(verdict, rule, plan, instance, items[index], [plan.name, keys?.[index] ?? index], here);
  };
  inRounds(items.length, checkItem, reading);
}

function judge(
  verdict: unknown,
  rule: Rule,
  plan: FieldPlan,
  instance: Instance,
  item: unknown,
  below: Path,
  reading: Reading,
): void {
  if (isThenable(verdict)) {
    void reading.later(verdict, (passed, then) =>
      judge(passed, rule, plan, instance, item, below, then),
    );
  } else if (!verdict) {
    reading.report(() => {
      const fromSchema = below.length > 1 ? plan.expectedItem : plan.expected;
      const expected = plan.keywordRules.has(rule) ? fromSchema : () => rule.meaning.words;
      return describeFailure(rule.message(instance, instance[plan.key]), expected, item);
    }, below);
  }
}
