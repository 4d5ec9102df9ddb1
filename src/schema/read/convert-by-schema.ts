import { isRecord } from '../../core/json-schema';
import { jsonTypeOf, type JsonType, SchemaShape } from '../../core/schema-shape';
import * as convert from './convert';
import type { Reading } from './reading';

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
  if (!isRecord(converted) || converted instanceof Date) return converted;
  const narrowed = shape.narrow(converted);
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

function convertChild(value: unknown, step: string | number, shape: SchemaShape, reading: Reading) {
  reading.path.push(step);
  const converted = convertBySchema(value, shape, reading);
  reading.path.pop();
  return converted;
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
