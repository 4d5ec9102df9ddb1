import { checkKey } from '../../json/arguments';
import { toArray, toRecord } from './convert';
import { type Expectation, mismatch } from './read-scalar';
import { inRounds, type Reader, type Reading, Trials } from './reading';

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

export function arrayReader(readItem: Reader, expected: Expectation): Reader {
  const readerAt = () => readItem;
  return (value, reading) => {
    const items = toArray(value, reading);
    return items ? readItems(items, readerAt, reading) : mismatch(expected, value, reading);
  };
}

/** Lets the reader of a list of enum members take one member too. Other text might be several items. */
export function orOneMember(readList: Reader, readMember: Reader): Reader {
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

export function tupleReader(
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

export function setReader(readItem: Reader, expected: Expectation): Reader {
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
export function entriesReader(
  readItem: Reader,
  kind: 'record' | 'map',
  expected: Expectation,
): Reader {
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
