import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Class } from '../../../decorators/options';
import { isRecord } from '../../json/json-schema';
import { isSizedNumber, SIZED_NUMBERS } from '../../json/sized-numbers';
import { onFirstCall } from '../../runtime/on-first-call';
import type { ExternalType, ValueType } from '../../schema/model';
import { mistake, unusableSchema } from '../mistakes';
import type { Site, UnvalidatedPolicy } from './declaration';

const BUILT_IN_TYPES: Record<string, ValueType | undefined> = {
  String: { kind: 'string' },
  Number: { kind: 'number' },
  Boolean: { kind: 'boolean' },
  Date: { kind: 'date' },
  BigInt: { kind: 'bigint' },
  Object: { kind: 'record', items: { kind: 'any' } },
};

/** The type that a `type` option, `@Type` or compiler metadata names. */
export function namedType(option: unknown, site: Site): ValueType {
  if (option === 'integer') return { kind: 'integer' };
  if (isSizedNumber(option)) {
    const kind = option[0] === 'f' ? 'number' : option.endsWith('64') ? 'bigint' : 'integer';
    const range = SIZED_NUMBERS[option];
    if (kind === 'bigint' || !range) return { kind, name: option, range };
    return { kind, name: option, range: [Number(range[0]), Number(range[1])] };
  }
  if (Array.isArray(option) && option.length === 1) {
    return { kind: 'array', items: namedType(option[0], site) };
  }
  const builtIn = builtInName(option);
  if (builtIn === 'Array') throw missingItemType(site);
  if (typeof option === 'function' && builtIn === undefined) {
    return site.typeOfClass(option, site.where);
  }
  const known = BUILT_IN_TYPES[builtIn ?? ''];
  if (known) return known;
  const cause = option === undefined ? ' (is there an import cycle?)' : '';
  throw mistake(
    site,
    `${builtIn ?? JSON.stringify(option)} is not a type that a model can send${cause}. Use String, ` +
      "Number, Boolean, Date, BigInt, 'integer', a sized number such as 'i32', a DTO class, " +
      'a class with static fromString, or [T].',
  );
}

export function missingItemType(site: Site, holder = 'an array') {
  const fix =
    site.decorator === '@Param'
      ? 'Add { type: [String] } to @Param.'
      : 'Add @Type(() => ItemClass), or a validator such as @IsString({ each: true }).';
  return mistake(site, `${holder} needs an item type. ${fix}`);
}

// A program loads only the readers of the kinds of schema that it uses.
const classTypes = onFirstCall(
  () => (require('./class-types') as typeof import('./class-types')).classTypes,
);
const jsonSchemaType = onFirstCall(() => {
  type Module = typeof import('../../schema/external/json-schema-type');
  return (require('../../schema/external/json-schema-type') as Module).jsonSchemaType;
});
const standardSchemaType = onFirstCall(() => {
  type Module = typeof import('../../schema/external/standard-schema-type');
  return (require('../../schema/external/standard-schema-type') as Module).standardSchemaType;
});

/** The type of a DTO class, a Standard Schema or a JSON Schema. */
export function schemaType(
  schema: object,
  where: string,
  unvalidated?: UnvalidatedPolicy,
): ValueType {
  return isDtoClass(schema)
    ? classTypes([], unvalidated)(schema, where)
    : externalType(schema, { where });
}

/** The type that a `schema` option or a registered tool's parameters describe. */
export function externalType(schema: object, site: Pick<Site, 'where'>): ExternalType {
  try {
    if (isStandardSchema(schema)) return standardSchemaType(schema);
    if (isRecord(schema)) return jsonSchemaType(schema);
    throw new Error('it is neither a JSON Schema nor a Standard Schema');
  } catch (error) {
    throw unusableSchema(site, error);
  }
}

const isStandardSchema = (schema: object): schema is StandardSchemaV1 => '~standard' in schema;

/** Whether this is a user's class. Not every function is: ArkType's schemas are functions too. */
export const isDtoClass = (schema: unknown): schema is Class =>
  typeof schema === 'function' && !isStandardSchema(schema) && builtInName(schema) === undefined;

/** The constructors that say something about a type, or that a model plainly cannot send. */
const NAMES = [
  ...['String', 'Number', 'Boolean', 'BigInt', 'Date', 'Object', 'Array', 'Set', 'Map'],
  ...['Function', 'Symbol', 'Promise', 'RegExp', 'Error'],
];

const globals = globalThis as unknown as Record<string, Class>;

/** The name of one of JavaScript's own constructors, or undefined for anything else. */
export function builtInName(type: unknown): string | undefined {
  if (typeof type !== 'function') return undefined;
  // Fake timers put a class of another name in the place of `Date`.
  const name = type === Date ? 'Date' : type.name;
  if (!NAMES.includes(name)) return undefined;
  return type === globals[name] || isTwin(type, globals[name]!) ? name : undefined;
}

/**
 * Whether a class is the same built-in from another realm, as a test runner may give the user's code.
 * That realm's `Map` has all the members of ours, and an application's own class `Map` does not.
 */
function isTwin({ prototype }: Partial<Class>, ours: Class): boolean {
  const members = Object.getOwnPropertyNames(ours.prototype);
  return !!prototype && members.every((key) => Object.hasOwn(prototype, key));
}
