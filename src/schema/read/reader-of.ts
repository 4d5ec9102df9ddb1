import { checkKey } from '../../json/parse';
import { SchemaShape } from '../../json/schema-shape';
import { describeValue } from '../../runtime/messages';
import { describeSchema, listValues } from '../describe';
import {
  type ExternalType,
  type Literal,
  type ObjectType,
  tagValueOf,
  type ValueType,
} from '../model';
import { toJsonSchema } from '../to-json-schema';
import { isNullText, toArray, toRecord } from './convert';
import { ANY_SHAPE, convertBySchema } from './convert-by-schema';
import { objectReader } from './read-object';
import {
  booleanReader,
  dateReader,
  enumReader,
  type Expectation,
  fromStringReader,
  mismatch,
  numberReader,
  stringReader,
} from './read-scalar';
import { inRounds, type Reader, type Reading, Trials } from './reading';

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
      return stringReader(expected);
    case 'boolean':
      return booleanReader(expected);
    case 'date':
      return dateReader;
    case 'number':
    case 'integer':
    case 'bigint':
      return numberReader(type, expected);
    case 'enum':
      return enumReader(type.values, expected);
    case 'fromString':
      return fromStringReader(type.name, type.parse);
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
      if (!objectReaders.has(type)) objectReaders.set(type, objectReader(type, readerOf));
      return objectReaders.get(type)!;
    case 'external':
      return externalReader(type);
  }
}

const readersOf = (types: readonly ValueType[]) => types.map((type) => readerOf(type));

function nullableReader(type: ValueType, read: Reader): Reader {
  // The text "null" is read as null unless the type takes any text, which a date does not.
  const { types } = SchemaShape.of(toJsonSchema(type));
  const takesText = type.kind !== 'date' && (types?.has('string') ?? true);
  return (value, reading) =>
    value === null || (!takesText && isNullText(value)) ? null : read(value, reading);
}

function externalReader({ schema, validate }: ExternalType): Reader {
  const shape = SchemaShape.of(schema);
  return (value, reading) => validate(convertBySchema(value, shape, reading), reading);
}

// Lists and maps

function arrayReader(readItem: Reader, expected: Expectation): Reader {
  const readerAt = () => readItem;
  return (value, reading) => {
    const items = toArray(value, reading);
    return items ? readItems(items, readerAt, reading) : mismatch(expected, value, reading);
  };
}

/** Lets a list of enum members take one member too. Only enums: other text might be several items. */
function orOneMember(readList: Reader, readMember: Reader): Reader {
  return (value, reading) => {
    if (typeof value === 'object' || toArray(value, reading)) return readList(value, reading);
    const trial = reading.trial(reading.trials ?? new Trials());
    const member = readMember(value, trial);
    if (trial.failures > 0) return readList(value, reading);
    reading.conversions++;
    reading.liberties += trial.liberties + 1;
    return readList([member], reading);
  };
}

function tupleReader(
  readers: readonly Reader[],
  minItems: number,
  rest: Reader | undefined,
  expected: Expectation,
): Reader {
  const maxItems = rest ? Infinity : readers.length;
  return (value, reading) => {
    const items = toArray(value, reading);
    if (!items) return mismatch(expected, value, reading);
    if (items.length < minItems || items.length > maxItems)
      return reading.expected(expected, items);
    return readItems(items, (index) => readers[index] ?? rest!, reading);
  };
}

function setReader(readItem: Reader, expected: Expectation): Reader {
  const readArray = arrayReader(readItem, expected);
  return (value, reading) => {
    const since = reading.pending.length;
    const items = readArray(value, reading) as unknown[] | undefined;
    if (!items) return undefined;
    const set = new Set<unknown>();
    reading.whenWhole(since, () => items.forEach((item) => set.add(item)));
    return set;
  };
}

/** Reads an object with any keys into a plain object or a `Map`. */
function entriesReader(readItem: Reader, kind: 'record' | 'map', expected: Expectation): Reader {
  return (value, reading) => {
    const record = toRecord(value, reading);
    if (!record) return mismatch(expected, value, reading);
    const keys = Object.keys(record);
    const result: Map<string, unknown> | typeof record = kind === 'map' ? new Map() : {};
    const readEntry = (index: number, here: Reading) => {
      const key = keys[index]!;
      checkKey(key);
      here.path.push(key);
      const item = readItem(record[key], here);
      here.path.pop();
      if (result instanceof Map) result.set(key, item);
      else result[key] = item;
    };
    inRounds(keys.length, readEntry, reading);
    return result;
  };
}

function readItems(items: unknown[], readerAt: (index: number) => Reader, reading: Reading) {
  const result: unknown[] = [];
  const readItem = (index: number, here: Reading) => {
    here.path.push(index);
    result.push(readerAt(index)(items[index], here));
    here.path.pop();
  };
  inRounds(items.length, readItem, reading);
  return result;
}

// Unions

function unionReader(
  options: readonly ValueType[],
  readers: readonly Reader[],
  expected: Expectation,
): Reader {
  const tag = findTag(options);
  return tag ? taggedReader(tag, readers, expected) : trialReader(readers, expected);
}

interface Tag {
  name: string;
  /** Each option's value of the tag. */
  values: Literal[];
}

/** A required field that every option fixes to a value of its own, such as `kind`. */
function findTag(options: readonly ValueType[]): Tag | undefined {
  const constants = options.map((option) =>
    (option.kind === 'object' ? option.fields : []).flatMap((field) => {
      const value = tagValueOf(field);
      return field.required && value !== undefined ? [{ name: field.name, value }] : [];
    }),
  );
  for (const { name } of constants[0] ?? []) {
    const values = constants.flat().flatMap((field) => (field.name === name ? [field.value] : []));
    if (new Set(values).size === options.length) return { name, values };
  }
  return undefined;
}

function taggedReader({ name, values }: Tag, readers: readonly Reader[], expected: Expectation) {
  const readTag = enumReader(values, () => `one of ${listValues(values)}`);
  return (value: unknown, reading: Reading) => {
    const record = toRecord(value, reading);
    if (!record) return mismatch(expected, value, reading);
    reading.path.push(name);
    const tag = readTag(record[name], reading) as Literal;
    reading.path.pop();
    return readers[values.indexOf(tag)]?.(record, reading);
  };
}

interface TrialOutcome {
  result: unknown;
  /** Left out if it has nothing to adopt. That saves memory, since `Trials` keeps many outcomes. */
  trial?: Reading;
}

/** Takes the first option that fits as it is, or else the only one that fits once converted. */
function trialReader(readers: readonly Reader[], expected: Expectation): Reader {
  const choose = (value: unknown, reading: Reading, trials: Trials): TrialOutcome => {
    const outcomes: Required<TrialOutcome>[] = [];
    for (const read of readers) {
      const trial = reading.trial(trials);
      const result = read(value, trial);
      if (trial.failures === 0 && trial.conversions === 0) {
        return trial.pending.length > 0 ? { result, trial } : { result };
      }
      outcomes.push({ result, trial });
    }
    const passed = outcomes.filter(({ trial }) => trial.failures === 0);
    const fewest = Math.min(...passed.map(({ trial }) => trial.liberties));
    const fitting = passed.filter(({ trial }) => trial.liberties === fewest);
    if (fitting.length === 1) return fitting[0]!;
    const trial = reading.trial(trials);
    trial.thrown = outcomes.find((outcome) => outcome.trial.thrown)?.trial.thrown;
    trial.report(() => {
      const start = `expected ${expected()}, got ${describeValue(value)}`;
      if (fitting.length > 1) return `${start}, which has several readings. Use exact JSON types`;
      if (typeof value !== 'object' || value === null) return start;
      const reasons = new Set(outcomes.map((outcome) => outcome.trial.firstProblem()));
      return `${start} that fits no option. ${[...reasons].join(' Or: ')}`;
    });
    return { result: undefined, trial };
  };

  return (value, reading) => {
    const { trials, path } = reading;
    const { result, trial } = trials
      ? trials.outcome(readers, value, path, () => choose(value, reading, trials))
      : choose(value, reading, new Trials());
    if (trial) reading.adopt(trial);
    return result;
  };
}
