import { toArray, toRecord } from './convert';
import { type Expectation, mismatch } from './read-scalar';
import type { Reader, Reading } from './reading';

function readItems(items: unknown[], readerAt: (index: number) => Reader, reading: Reading) {
  const result: unknown[] = [];
  const level = reading.path.push(0) - 1;
  for (let index = 0; index < items.length; index++) {
    reading.path[level] = index;
    result.push(readerAt(index)(items[index], reading));
  }
  reading.path.pop();
  return result;
}

export function arrayReader(readItem: Reader, expected: Expectation): Reader {
  const readerAt = () => readItem;
  return (value, reading) => {
    const items = toArray(value, reading);
    return items ? readItems(items, readerAt, reading) : mismatch(expected, value, reading);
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
    const items = readArray(value, reading) as unknown[] | undefined;
    return items && new Set(items);
  };
}

/** Reads an object with any keys into what `collect` makes of its entries. */
export function entriesReader(
  readItem: Reader,
  collect: (entries: [string, unknown][]) => object,
  expected: Expectation,
): Reader {
  return (value, reading) => {
    const record = toRecord(value, reading);
    if (!record) return mismatch(expected, value, reading);
    const entries = Object.entries(record);
    for (const entry of entries) {
      reading.path.push(entry[0]);
      entry[1] = readItem(entry[1], reading);
      reading.path.pop();
    }
    return collect(entries);
  };
}
