import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import { decodeArguments } from '../json/arguments';
import type { MaybePromise } from '../runtime/promises';
import type { ValueType } from './model';
import { readerOf } from './read';
import { type Reader, Reading } from './read/reading';

/** Turns what a model sent into validated arguments. Throws, or rejects with, a `Refusal`. */
export type ArgumentReader = (
  raw: unknown,
  limits: Limits,
  context?: object,
) => MaybePromise<unknown>;

const droppedNulls = new WeakMap<object, readonly string[]>();

/** Where the arguments last read for a call had a null that was dropped, and that may have been meant. */
export const droppedNullsOf = (context: object): readonly string[] =>
  droppedNulls.get(context) ?? [];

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
    // Few calls have any, and the rest are spared the entry. The list may grow while the reading waits.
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

/** A validator that looks at a sibling may throw because that sibling was refused. */
function rethrowUnlessExplained(error: unknown, reading: Reading): void {
  if (reading.failures === 0 || error instanceof Refusal) throw error;
}
