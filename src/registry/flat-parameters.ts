import type { JsonSchema } from '../core/tool-info';
import { listOf, propertiesOf } from '../json/json-schema';
import type { ExternalType, ObjectType, ValueType } from '../schema/model';
import { type ArgumentReader, argumentReaderFrom, readerOf } from '../schema/read-arguments';
import { toRecord } from '../schema/read/convert';
import type { Reader } from '../schema/read/reading';
import { toJsonSchema } from '../schema/to-json-schema';
import { mistake } from './mistakes';

type Members = Record<string, unknown>;

/** On the flat arguments, a function that gives the argument of the unnamed `@Param()`. */
const WHOLE = Symbol('whole');

/** The keywords of an object's schema that still hold once it has further properties. */
const MERGEABLE = [
  'type',
  'properties',
  'required',
  'additionalProperties',
  'title',
  'description',
];

/**
 * Named parameters beside a whole DTO or schema. The model and the hooks see one flat object. Each
 * part is read by itself, so that a DTO's validators and its method get an instance of just that.
 */
export function flatParameters(
  named: ObjectType,
  whole: ValueType,
  where: string,
): { parameters: ValueType; read: ArgumentReader } {
  const parameters = mergedType(named, whole, where);
  const names = named.fields.map(({ name }) => name);
  const wholeNames = Object.keys(propertiesOf(toJsonSchema(whole)));
  const wholeKeys = whole.kind === 'object' ? whole.fields.map(({ key }) => key) : [];
  const shared = names.find((name) => wholeNames.includes(name) || wholeKeys.includes(name));
  if (shared !== undefined) {
    throw mistake({ where }, `its property "${shared}" is also a parameter's name. Rename one.`);
  }

  const readParts = argumentReaderFrom(() => partsReader(named, names, whole, wholeNames));
  const read: ArgumentReader = async (raw, limits, context) => {
    const [values, instance] = (await readParts(raw, limits, context)) as [Members, Members];
    return flatten(values, names, instance, wholeKeys);
  };
  return { parameters, read };
}

/** What a `@Param()` without a name receives of the validated arguments. */
export const wholeOf = (args: unknown): unknown =>
  (args as { [WHOLE]?: () => unknown } | undefined)?.[WHOLE]?.() ?? args;

function mergedType(named: ObjectType, whole: ValueType, where: string): ValueType {
  if (whole.kind === 'object') return { ...named, fields: [...named.fields, ...whole.fields] };
  if (whole.kind === 'external' && listsItsProperties(whole.schema)) {
    return { ...whole, schema: mergedSchema(named, whole) };
  }
  throw mistake(
    { where },
    'beside other parameters, @Param without a name needs a DTO, or a schema that just lists its ' +
      "properties. Name it: @Param('name').",
  );
}

const listsItsProperties = (schema: JsonSchema) =>
  'properties' in schema &&
  !schema.additionalProperties &&
  Object.keys(schema).every((key) => MERGEABLE.includes(key) || /^\$(defs|schema|id)$/.test(key));

/** The schema is first written as one more property, which moves its references to the root. */
function mergedSchema(named: ObjectType, whole: ExternalType): JsonSchema {
  const field = { name: '', key: '', type: whole, required: false };
  const outer = toJsonSchema({ ...named, fields: [...named.fields, field] });
  const { '': inner, ...properties } = propertiesOf(outer) as Record<string, JsonSchema>;
  return {
    ...outer,
    properties: { ...properties, ...propertiesOf(inner!) },
    required: [...listOf(outer.required), ...listOf(inner!.required)],
  };
}

function partsReader(
  named: ObjectType,
  names: string[],
  whole: ValueType,
  wholeNames: string[],
): Reader {
  const [readNamed, readWhole] = [readerOf(named), readerOf(whole)];
  const known = [...names, ...wholeNames];
  return (value, reading) => {
    const input = toRecord(value, reading);
    if (!input) return reading.expected(() => 'an object', value);
    const sent = Object.entries(input).filter(([, member]) => member !== undefined);
    const only = (keys: string[]) => Object.fromEntries(sent.filter(([key]) => keys.includes(key)));
    const parts = [readNamed(only(names), reading), readWhole(only(wholeNames), reading)];
    for (const [key] of sent) if (!known.includes(key)) reading.unknownKey(key, known);
    return Promise.all(parts);
  };
}

function flatten(values: Members, names: string[], instance: Members, declared: string[]): Members {
  const flat = { ...values };
  const keys = new Set([...Object.keys(instance), ...declared]);
  for (const key of keys) {
    if (!names.includes(key) && instance[key] !== undefined) flat[key] = instance[key];
  }
  const asRead = { ...flat };
  // What middleware has changed in the flat arguments reaches the method, as for any other tool.
  const whole = () => {
    for (const key of new Set([...keys, ...Object.keys(flat)])) {
      if (!names.includes(key) && !Object.is(flat[key], asRead[key])) instance[key] = flat[key];
    }
    return instance;
  };
  return Object.defineProperty(flat, WHOLE, { value: whole });
}
