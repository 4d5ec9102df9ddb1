import type { Limits } from '../../core/limits';
import type { JsonSchema } from '../../core/tool-info';
import { canonicalJson } from '../../json/arguments';
import { isRecord, propertiesOf } from '../../json/json-schema';
import { type JsonType, jsonTypeOf, SchemaShape, valuesOf } from '../../json/schema-shape';
import * as convert from './convert';
import { Reading } from './reading';

/** In order of preference. No value converts to two of them, integers and numbers aside. */
const CONVERSIONS: [JsonType, (value: unknown, reading: Reading) => unknown][] = [
  ['number', convert.toNumber],
  ['integer', convert.toInteger],
  ['boolean', convert.toBoolean],
  ['string', convert.toText],
  ['array', convert.toArray],
  ['object', convert.toRecord],
  ['null', (value) => (convert.isNullText(value) ? null : undefined)],
];

export const ANY_SHAPE = SchemaShape.of({});

/**
 * A copy of `value` with the lossless conversions that a JSON Schema calls for. What does not
 * convert is left for the schema's validator to report.
 */
export function convertBySchema(value: unknown, shape: SchemaShape, reading: Reading): unknown {
  const converted = convertOne(value, shape.types, reading);
  if (Array.isArray(converted)) {
    return converted.map((item, index) => convertChild(item, index, shape.item(index), reading));
  }
  if (!isRecord(converted)) return toMember(converted, shape, reading);
  if (converted instanceof Date) return converted;
  const narrowed = narrowByTag(converted, shape);
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(converted)) {
    const [child, childShape] = [converted[key], narrowed.property(key)];
    if (child === undefined) continue;
    if (isUnwantedNull(child, childShape) && narrowed.declares(key) && !narrowed.requires(key)) {
      continue;
    }
    copy[key] = convertChild(child, key, childShape, reading);
  }
  return copy;
}

const shapes = new WeakMap<JsonSchema, SchemaShape>();

/**
 * One form for all spellings of the same arguments: converted, and without defaults or keys that the
 * schema does not ask for. It runs none of the user's code, so it is the same before and after a write.
 */
export function plainestForm(value: unknown, schema: JsonSchema, limits: Limits): unknown {
  if (!shapes.has(schema)) shapes.set(schema, SchemaShape.of(schema));
  const shape = shapes.get(schema)!;
  const copy = convertBySchema(value, shape, new Reading(limits));
  dropNeedless(copy, shape);
  return copy;
}

function dropNeedless(value: unknown, shape: SchemaShape): void {
  if (Array.isArray(value)) value.forEach((item, at) => dropNeedless(item, shape.item(at)));
  if (!isRecord(value) || value instanceof Date) return;
  const narrowed = shape.narrow(value);
  const objects = narrowed.allowing('object');
  const takesOtherKeys =
    objects.length === 0 ||
    objects.some(
      (it) =>
        Object.keys(propertiesOf(it)).length === 0 ||
        it.additionalProperties ||
        it.patternProperties,
    );
  const isNeeded = (key: string, child: unknown) => {
    if (!narrowed.declares(key)) return takesOtherKeys;
    const { branches } = narrowed.property(key);
    return !branches.some(
      (it) => 'default' in it && canonicalJson(it.default) === canonicalJson(child),
    );
  };
  for (const [key, child] of Object.entries(value)) {
    if (isNeeded(key, child)) dropNeedless(child, narrowed.property(key));
    else delete value[key];
  }
}

function convertChild(value: unknown, step: string | number, shape: SchemaShape, reading: Reading) {
  reading.path.push(step);
  const converted = convertBySchema(value, shape, reading);
  reading.path.pop();
  return converted;
}

/** The branch of a union that an object's tag selects, however that is spelt. */
function narrowByTag(record: Record<string, unknown>, shape: SchemaShape): SchemaShape {
  const narrowed = shape.narrow(record);
  if (narrowed !== shape || shape.branches.length < 2) return narrowed;
  const respelt = Object.entries(record).map(([key, value]): [string, unknown] => [
    key,
    enumsAt(shape.property(key)).texts?.find(value) ?? value,
  ]);
  return shape.narrow(Object.fromEntries(respelt));
}

/** A scalar as the enum member that it spells, or as a list of that member where one is wanted. */
function toMember(value: unknown, shape: SchemaShape, reading: Reading): unknown {
  const { types } = shape;
  if (!types || value === null) return value;
  if (typeof value === 'string' && types.has('string')) {
    const { texts } = enumsAt(shape);
    const member = texts ? texts.find(value) : value;
    if (member !== undefined) return member;
  } else if (types.has(jsonTypeOf(value)) || (typeof value === 'number' && types.has('number'))) {
    return value;
  }
  const item = enumsAt(shape).items?.find(convertOne(value, shape.item(0).types, reading));
  return item === undefined ? value : [item];
}

interface Enums {
  /** The strings allowed at a place, if they are listed. */
  texts: convert.Members | undefined;
  /** The items allowed in a list there, if they are listed. */
  items: convert.Members | undefined;
}

const enumsByShape = new WeakMap<SchemaShape, Enums>();

function enumsAt(shape: SchemaShape): Enums {
  let enums = enumsByShape.get(shape);
  if (!enums) {
    const isList = shape.allowing('array').every((branch) => !branch.prefixItems);
    const items = isList ? membersOf(shape.item(0).branches) : undefined;
    enumsByShape.set(shape, (enums = { texts: membersOf(shape.allowing('string')), items }));
  }
  return enums;
}

function membersOf(branches: readonly JsonSchema[]): convert.Members | undefined {
  const lists = branches.map(valuesOf);
  return lists.every((list) => list !== undefined) ? new convert.Members(lists.flat()) : undefined;
}

function isUnwantedNull(value: unknown, { types }: SchemaShape): boolean {
  if (!types || types.has('null')) return false;
  return value === null || (!types.has('string') && convert.isNullText(value));
}

function convertOne(value: unknown, types: SchemaShape['types'], reading: Reading): unknown {
  const type = jsonTypeOf(value);
  const large = type === 'integer' && !Number.isSafeInteger(value);
  if (!large && (!types || types.has(type))) return value;
  for (const [target, conversion] of CONVERSIONS) {
    const wanted = types ? types.has(target) : target === 'number';
    const converted = wanted ? conversion(value, reading) : undefined;
    if (converted !== undefined) return converted;
  }
  if (!large) return value;
  reading.report(() => `${String(value)} cannot be held without rounding it`);
  return Number(value);
}
