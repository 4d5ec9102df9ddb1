import { SchemaShape } from '../../json/schema-shape';
import { describeFailure, describeSchema } from '../describe';
import { type Field, type Rule, type ValueType, withoutNull } from '../model';
import { schemaOfField } from '../to-json-schema';
import { toArray } from './convert';
import type { Expectation } from './read-scalar';
import type { ReaderFactory } from './reader-of';
import type { Reader } from './reading';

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

export function planField(field: Field, sample: Instance, readerOf: ReaderFactory): FieldPlan {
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
export function sentFor({ name, role, shadows }: FieldPlan, input: Instance): unknown {
  return role === 'hidden' || (shadows && !Object.hasOwn(input, name)) ? undefined : input[name];
}
