// A route's arguments as a client sends them: plain data under the names in the JSON. Reading them
// runs none of the application's code. Transforms and custom validators run once, in its pipes.
import { types } from 'node:util';
import { isRecord, listOf, propertiesOf } from '../../../json/json-schema';
import { SchemaShape } from '../../../json/schema-shape';
import { exposureOf, TransformationType } from '../../../metadata/class-transformer';
import { metadataOf } from '../../../metadata/class-validator';
import { externalType } from '../../../registry/types/named-type';
import { lineageOf } from '../../../runtime/classes';
import { type Field, type ObjectType, type ValueType, withoutNull } from '../../../schema/model';
import type { Piping } from './pipes';

/** A declared field as it is sent. */
export function wireField(root: Field, piping: Piping, where: string): Field {
  // The converted objects, for cycles: first those that keep all properties, then those under
  // `whitelist`.
  const made = [new Map<ObjectType, ObjectType>(), new Map<ObjectType, ObjectType>()] as const;

  function convert(type: ValueType, strips: boolean): ValueType {
    const inner = (part: ValueType) => convert(part, strips);
    switch (type.kind) {
      case 'object':
        return made[strips ? 1 : 0].get(type) ?? convertObject(type, strips);
      case 'nullable':
        return { ...type, type: inner(type.type) };
      case 'array':
      case 'set':
        return { kind: 'array', items: inner(type.items) };
      case 'record':
      case 'map':
        return { kind: 'record', items: inner(type.items) };
      case 'tuple':
        return { ...type, items: type.items.map(inner), rest: type.rest && inner(type.rest) };
      case 'union':
        return { ...type, options: type.options.map(inner) };
      case 'fromString':
        return { kind: 'string' };
      case 'external':
        return externalType(type.schema, { where });
      default:
        return type;
    }
  }

  function convertObject(type: ObjectType, strips: boolean): ObjectType {
    const plain: ObjectType = { ...type, create: () => ({}), fields: [] };
    made[strips ? 1 : 0].set(type, plain);
    const dto = type.create().constructor;
    const isClass = dto.name !== 'Object';
    const validators = strips && isClass ? metadataOf(lineageOf(dto), []) : undefined;
    const { exposed } = exposureOf(dto, TransformationType.PLAIN_TO_CLASS);
    // A property that a pipe would remove in silence is not offered.
    const arrives = (key: string) =>
      (validators?.has(key) ?? true) && (!isClass || !piping.keepsExposed || exposed.includes(key));
    plain.fields = type.fields
      .filter(({ role, key }) => role === 'tag' || (!role && arrives(key)))
      .map((field) => {
        const isNested = validators
          ?.get(field.key)
          ?.some(({ type }) => type === 'nestedValidation');
        const required = field.required && (!piping.skipsMissing || field.role === 'tag');
        const shownDefault = piping.instantiates || !isClass ? field.shownDefault : undefined;
        return convertField({ ...field, required, shownDefault }, isNested === true);
      });
    return plain;
  }

  function convertField(
    { transform, checks, role: _role, ...field }: Field,
    strips: boolean,
  ): Field {
    // Rules behind a transform or a condition are dropped: they may not be about the value that is
    // sent.
    const holds = checks && !transform && !checks.condition;
    const rules = checks?.rules.filter((rule) => rule.builtIn && !rule.conditional) ?? [];
    const kept = holds
      ? { ...checks, rules, optional: checks.optional || piping.skipsMissing }
      : undefined;
    return { ...field, key: field.name, type: convert(field.type, strips), checks: kept };
  }

  return convertField(root, piping.keepsValidated);
}

const TEXT: ValueType = { kind: 'string' };

/** A field with only the values that a URL can carry. A model's null then means "left out". */
export function inUrl(field: Field, where: string): Field {
  const type = withoutNull(field.type);
  if (type.kind === 'any') {
    return { ...field, type: { kind: 'union', options: [TEXT, { kind: 'array', items: TEXT }] } };
  }
  if (type.kind !== 'external') return { ...field, type };
  const { anyOf, ...schema } = type.schema;
  const options = listOf(anyOf).filter((option) => !isRecord(option) || option.type !== 'null');
  if (options.length > 1) schema.anyOf = options;
  else Object.assign(schema, options[0]);
  if (Array.isArray(schema.type)) schema.type = schema.type.filter((name) => name !== 'null');
  return { ...field, type: externalType(schema, { where }) };
}

type Members = Record<string, unknown>;

/** By object, the defaults that were put into it. */
const filled = new WeakMap<object, Members>();

/**
 * Puts in the defaults that the application will apply, so that an approval shows and covers them.
 * `asSent` takes them out again: a default that was sent would pass through the route's transforms.
 */
export function showDefaults(value: unknown, given: ValueType): void {
  const type = withoutNull(given);
  if (typeof value !== 'object' || value === null) return;
  if (type.kind === 'external') return showSchemaDefaults(value, SchemaShape.of(type.schema));
  if (type.kind === 'array' || type.kind === 'record') {
    for (const item of Object.values(value)) showDefaults(item, type.items);
  }
  if (type.kind === 'union') {
    const [only, other] = type.options.filter((option) => mayBe(value, option));
    if (only && !other) showDefaults(value, only);
  }
  if (type.kind !== 'object') return;
  for (const { name, type: inner, shownDefault } of type.fields) {
    const stated = withoutNull(inner);
    if (Object.hasOwn(value, name)) showDefaults((value as Members)[name], inner);
    else fill(value, name, stated.kind === 'external' ? stated.schema.default : shownDefault);
  }
}

/** Whether a value that has been read may be of this option of a union, going by its tags. */
function mayBe(value: object, option: ValueType): boolean {
  if (option.kind !== 'object')
    return (option.kind === 'array') === Array.isArray(value) && 'items' in option;
  return option.fields.every(({ name, type, required }) => {
    const member = (value as Members)[name];
    if (member === undefined) return !required;
    return type.kind !== 'enum' || type.values.includes(member as string);
  });
}

function showSchemaDefaults(value: unknown, shape: SchemaShape): void {
  if (Array.isArray(value)) value.forEach((item, at) => showSchemaDefaults(item, shape.item(at)));
  if (!isRecord(value)) return;
  const narrowed = shape.narrow(value);
  for (const key of Object.keys(value)) showSchemaDefaults(value[key], narrowed.property(key));
  const [only, other] = narrowed.allowing('object');
  for (const [key, schema] of Object.entries(only && !other ? propertiesOf(only) : {})) {
    if (!Object.hasOwn(value, key) && isRecord(schema)) fill(value, key, schema.default);
  }
}

function fill(holder: object, key: string, initial: unknown): void {
  if (initial === undefined || initial === null) return;
  const value = asSent(initial);
  (holder as Members)[key] = value;
  filled.set(holder, { ...filled.get(holder), [key]: JSON.stringify(value) });
}

/** Arguments as JSON data, without the defaults that were only shown. */
export function asSent(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (types.isDate(value)) return value.toISOString();
  if (Array.isArray(value)) return value.map(asSent);
  const defaults = filled.get(value);
  const members = Object.entries(value).map(([key, member]) => [key, asSent(member)] as const);
  return Object.fromEntries(
    members.filter(
      ([key, member]) =>
        member !== undefined && !(defaults && defaults[key] === JSON.stringify(member)),
    ),
  );
}
