import { types } from 'node:util';
import type { JsonSchema } from '../core/tool-info';
import type { Transform } from '../metadata/class-transformer';
import type { MaybePromise } from '../runtime/promises';
import type { Reading } from './read/reading';

export type Literal = string | number | boolean;

/** The one description of a value. Its JSON Schema and its reader are both made from this. */
export type ValueType =
  | { kind: 'any' | 'string' | 'boolean' | 'date' }
  | NumberType
  | { kind: 'enum'; values: readonly Literal[] }
  | { kind: 'fromString'; name: string; parse: (text: string) => unknown }
  | { kind: 'nullable'; type: ValueType }
  | { kind: 'array' | 'set' | 'record' | 'map'; items: ValueType }
  | { kind: 'tuple'; items: readonly ValueType[]; minItems: number; rest?: ValueType }
  | { kind: 'union'; options: readonly ValueType[] }
  | ObjectType
  | ExternalType;

export interface NumberType {
  kind: 'number' | 'integer' | 'bigint';
  /** A sized number's name, such as `i32`, and its range. */
  name?: string;
  range?: readonly [number | bigint, number | bigint];
}

/** A DTO, an interface or a tool's named parameters. Recursion is a cycle of these objects. */
export interface ObjectType {
  kind: 'object';
  name: string;
  create: () => object;
  fields: Field[];
}

/** A JSON Schema or Standard Schema, which does its own validation. */
export interface ExternalType {
  kind: 'external';
  schema: JsonSchema;
  /** Reports what is wrong with a converted value, and gives the value that the tool gets. */
  validate: (value: unknown, reading: Reading) => MaybePromise<unknown>;
}

export interface Field {
  /** The name that the model uses. */
  name: string;
  /** The property that receives the value. */
  key: string;
  type: ValueType;
  required: boolean;
  description?: string;
  /** Used when the model leaves the field out. */
  default?: unknown;
  /** A default that the user's own code applies, so that the model only has to be told. */
  shownDefault?: unknown;
  /** `hidden`: the model cannot set it, but its rules hold. `tag`: read, but not stored. */
  role?: 'hidden' | 'tag';
  checks?: Checks;
  /** Called when null is read as "left out", if the property may have been meant to take it. */
  onNullDropped?: () => void;
  transform?: {
    apply: Transform;
    /** The form in which the callbacks take a value. */
    input: MaybePromise<TransformInput>;
    /** Whether `type` describes what goes into the transform, or what comes out of it. */
    typed: 'input' | 'output';
    /** Whether it also runs for an absent value, as under `@Expose`. */
    always: boolean;
    /** `@ValidateNested`: the groups with which to validate the instances that it makes. */
    nestedGroups?: readonly string[];
  };
}

/** How a value is handed to a `@Transform` callback, which may have been written for text. */
export interface TransformInput {
  /** `text`: as a number's digits or an object's JSON. `joined`: a list's items in one text. */
  form: 'value' | 'text' | 'joined';
  separator?: string;
  /** What stands for true and for false. */
  spelling?: readonly unknown[];
  /** The callback made a list of a sample in this form, but not with the sample's items. */
  isUnconfirmed?: boolean;
}

/** What class-validator asks of one property. */
export interface Checks {
  rules: readonly Rule[];
  /** `@IsOptional`: no rule applies to an absent or null value. */
  optional: boolean;
  /** `@ValidateIf`: the rules hold only when this does. */
  condition?: (object: object, value: unknown) => boolean;
}

/** One validator. */
export interface Rule {
  meaning: Meaning;
  /** One of class-validator's own, which are synchronous and touch nothing else. */
  builtIn: boolean;
  /** Applies to each item of a list, not to the list. */
  each: boolean;
  /** Applies only to some values or objects, so that no schema keyword can stand for it. */
  conditional: boolean;
  /** Truthy, or a promise of that, if `item` passes. For an `each` rule, `value` is the list. */
  test: (item: unknown, object: object, value: unknown) => unknown;
  /** The validator's own account of a failure, where it knows more than `words`. */
  message: (object: object, value: unknown) => string | undefined;
}

/** What a validator says about a value. */
export interface Meaning {
  /** A noun phrase for a value that passes: "an IBAN". */
  words: string;
  /** The kind of value that can pass. */
  implies?: Implied;
  /** The only values that pass. */
  values?: readonly Literal[];
  /** Keywords that say the same of a value of this type, if there are any. */
  keywords?: (type: ValueType) => JsonSchema | undefined;
  /** The keywords allow more than the validator does, so the words are needed too. */
  loose?: boolean;
}

export type Implied = 'string' | 'number' | 'integer' | 'boolean' | 'date' | 'array' | 'record';

const ALIKE: Partial<Record<Implied, string[]>> = {
  number: ['integer'],
  record: ['object', 'map'],
  array: ['tuple'],
};

/** Whether every value of this type is of the kind that a validator implies. */
export function isOfKind(type: ValueType, implied: Implied): boolean {
  if (type.kind === 'enum') {
    return type.values.every(
      (v) => typeof v === implied || (implied === 'integer' && Number.isInteger(v)),
    );
  }
  return type.kind === implied || (ALIKE[implied]?.includes(type.kind) ?? false);
}

export const isLiteral = (value: unknown): value is Literal =>
  typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);

/** An object type whose values are plain objects, and not instances of a class. */
export function plainObjectType(name: string, fields: Field[] = []): ObjectType {
  return { kind: 'object', name, create: () => ({}), fields };
}

/** The only value that a field can have, as a union's tag such as `kind: 'card'` does. */
export const tagValueOf = ({ type }: Field): Literal | undefined =>
  type.kind === 'enum' && type.values.length === 1 ? type.values[0] : undefined;

export const withoutNull = (type: ValueType): ValueType =>
  type.kind === 'nullable' ? type.type : type;

/** The items of a list, set or map, to which `each` rules apply. Undefined for any other type. */
export function eachOf(type: ValueType): ValueType | undefined {
  const inner = withoutNull(type);
  const iterable = inner.kind === 'array' || inner.kind === 'set' || inner.kind === 'map';
  return iterable ? inner.items : undefined;
}

/** The values of a list or a TypeScript enum, without a numeric enum's reverse mappings. */
export function enumValues(entity: object): Literal[] {
  if (Array.isArray(entity)) return [...(entity as Literal[])];
  const members = entity as Record<string, Literal>;
  const isReverse = (key: string, value: Literal) =>
    typeof value === 'string' &&
    typeof members[value] === 'number' &&
    String(members[value]) === key;
  const entries = Object.entries(members).filter(([key, value]) => !isReverse(key, value));
  return [...new Set(entries.map(([, value]) => value))];
}

/**
 * Whether a DTO's initial value could have come from the clock. Making the DTO twice does not tell,
 * since two readings in one millisecond agree. This is a guess, for where a wrong yes is harmless.
 */
export function mayBeTime(value: unknown): boolean {
  if (typeof value === 'number') return value > 1e9;
  if (typeof value === 'string') return /^\d{4}-\d\d-\d\d/.test(value);
  return types.isDate(value);
}
