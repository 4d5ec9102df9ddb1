import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import { decodeArguments } from '../json/arguments';
import { onFirstCall } from '../runtime/on-first-call';
import type { MaybePromise } from '../runtime/promises';
import type { ValueType } from './model';
import { type Reader, Reading } from './read/reading';

/** Turns what a model sent into validated arguments. Throws, or rejects with, a `Refusal`. */
export type ArgumentReader = (
  raw: unknown,
  limits: Limits,
  context?: object,
) => MaybePromise<unknown>;

/** The reader of a type's values. Its modules load with the first call. */
export const readerOf = onFirstCall(
  () => (require('./read/reader-of') as typeof import('./read/reader-of')).readerOf,
);

export function argumentReader(type: ValueType): ArgumentReader {
  return argumentReaderFrom(() => readerOf(type));
}

/** `createReader` is called on first use. */
export function argumentReaderFrom(createReader: () => Reader): ArgumentReader {
  let read: Reader | undefined;
  return (raw, limits, context) => {
    read ??= createReader();
    const input = decodeArguments(raw, limits);
    const reading = new Reading(limits, [], raw);
    let value: unknown;
    try {
      value = read(input, reading);
    } catch (error) {
      rethrowUnlessExplained(error, reading);
    }
    // Keeps the list only where it has items or may yet get some, which spares most calls the entry.
    const mayHaveNulls = reading.droppedNulls.length + reading.pending.length > 0;
    if (context && (mayHaveNulls || droppedNulls.has(context)))
      droppedNulls.set(context, reading.droppedNulls);
    const waits = reading.pending.length > 0 || value instanceof Promise;
    return waits ? finishLater(value, reading) : finish(value, reading);
  };
}

function finish(value: unknown, reading: Reading): unknown {
  if (reading.failures > 0)
    throw new Refusal('invalid_arguments', reading.summary(), reading.thrown);
  return value;
}

async function finishLater(value: unknown, reading: Reading): Promise<unknown> {
  try {
    [value] = await Promise.all([value, ...reading.pending]);
  } catch (error) {
    rethrowUnlessExplained(error, reading);
  }
  return finish(value, reading);
}

/** Drops an exception after a failure: a validator may have thrown because its sibling was refused. */
function rethrowUnlessExplained(error: unknown, reading: Reading): void {
  if (reading.failures === 0 || error instanceof Refusal) throw error;
}

const droppedNulls = new WeakMap<object, readonly string[]>();

/** The places in a call's arguments where null was read as "left out", but may have been meant. */
export const droppedNullsOf = (context: object): readonly string[] =>
  droppedNulls.get(context) ?? [];
