import { SchemaShape } from '../../json/schema-shape';
import { describeSchema } from '../describe';
import type { ExternalType, ObjectType, ValueType } from '../model';
import { toJsonSchema } from '../to-json-schema';
import { isNullText } from './convert';
import { ANY_SHAPE, convertBySchema } from './convert-by-schema';
import { arrayReader, entriesReader, orOneMember, setReader, tupleReader } from './read-collection';
import { objectReader } from './read-object';
import * as scalar from './read-scalar';
import type { Expectation } from './read-scalar';
import { unionReader } from './read-union';
import type { Reader } from './reading';

export type ReaderFactory = typeof readerOf;

const objectReaders = new WeakMap<ObjectType, Reader>();

/**
 * The plan for reading values of a type: closures, built once. A field passes expectations that
 * also state its validators, so that the first message says all there is to get right.
 */
export function readerOf(
  type: ValueType,
  expected: Expectation = () => describeSchema(toJsonSchema(type)),
  expectedItem?: Expectation,
): Reader {
  switch (type.kind) {
    case 'any':
      return (value, reading) => convertBySchema(value, ANY_SHAPE, reading);
    case 'string':
      return scalar.stringReader(expected);
    case 'boolean':
      return scalar.booleanReader(expected);
    case 'date':
      return scalar.dateReader;
    case 'number':
    case 'integer':
    case 'bigint':
      return scalar.numberReader(type, expected);
    case 'enum':
      return scalar.enumReader(type.values, expected);
    case 'fromString':
      return scalar.fromStringReader(type.name, type.parse);
    case 'nullable':
      return nullableReader(type.type, readerOf(type.type, expected, expectedItem));
    case 'array':
    case 'set': {
      const readItem = readerOf(type.items, expectedItem);
      const readList = (type.kind === 'set' ? setReader : arrayReader)(readItem, expected);
      return type.items.kind === 'enum' ? orOneMember(readList, readItem) : readList;
    }
    case 'record':
    case 'map':
      return entriesReader(readerOf(type.items, expectedItem), type.kind, expected);
    case 'tuple':
      return tupleReader(
        readersOf(type.items),
        type.minItems,
        type.rest && readerOf(type.rest),
        expected,
      );
    case 'union':
      return unionReader(type.options, readersOf(type.options), expected);
    case 'object':
      if (!objectReaders.has(type))
        objectReaders.set(type, objectReader(type, readerOf, AN_OBJECT));
      return objectReaders.get(type)!;
    case 'external':
      return externalReader(type);
  }
}

const AN_OBJECT = () => 'an object';

const readersOf = (types: readonly ValueType[]) => types.map((type) => readerOf(type));

function nullableReader(type: ValueType, read: Reader): Reader {
  // A date is text in JSON, but "null" is no date.
  const { types } = SchemaShape.of(toJsonSchema(type));
  const takesText = type.kind !== 'date' && (types?.has('string') ?? true);
  return (value, reading) =>
    value === null || (!takesText && isNullText(value)) ? null : read(value, reading);
}

function externalReader({ schema, validate }: ExternalType): Reader {
  const shape = SchemaShape.of(schema);
  return (value, reading) => validate(convertBySchema(value, shape, reading), reading);
}
