import { SchemaShape } from '../../core/schema-shape';
import { describeSchema } from '../describe-schema';
import { type Field, type Rule, withoutNull } from '../model';
import { schemaOfField } from '../to-json-schema';
import { NEVER, type QuickAccept, quickAccept } from './quick-accept';
import type { Expectation } from './read-scalar';
import type { ReaderFactory } from './reader-of';
import type { Reader } from './reading';

export type Instance = Record<string, unknown>;

/** A field with everything worked out that does not depend on the call. */
export interface FieldPlan extends Pick<
  Field,
  'name' | 'key' | 'required' | 'role' | 'default' | 'transform' | 'checks'
> {
  /** The rules that the schema's keywords state in full, and `expected` therefore too. */
  keywordRules: ReadonlySet<Rule>;
  takesNull: boolean;
  takesText: boolean;
  mayBeAsync: boolean;
  /** A number, boolean or date, which a `@Transform` callback may parse out of anything. */
  isParsed: boolean;
  /** Named like `constructor`, which every object seems to have. */
  shadows: boolean;
  accepts: QuickAccept;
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
  // Behind a setter, the validators see another value than the one that was sent.
  const keepsValue = Object.getOwnPropertyDescriptor(sample, key)?.writable ?? !(key in sample);
  return {
    name,
    key,
    required: field.required,
    role: field.role,
    default: field.default,
    transform: field.transform,
    checks: field.checks,
    keywordRules,
    takesNull: shape.types?.has('null') ?? true,
    takesText: withoutNull(type).kind !== 'date' && (shape.types?.has('string') ?? true),
    mayBeAsync: withoutNull(type).kind === 'external',
    isParsed: ['number', 'integer', 'boolean', 'date'].includes(withoutNull(type).kind),
    shadows: name in Object.prototype,
    accepts: keepsValue ? quickAccept(field, schema, keywordRules) : NEVER,
    read: readerOf(type, expected, expectedItem),
    expected,
    expectedItem,
  };
}

/** What the model sent for a field. */
export function sentFor({ name, role, shadows }: FieldPlan, input: Instance): unknown {
  return role === 'hidden' || (shadows && !Object.hasOwn(input, name)) ? undefined : input[name];
}
