import { wrongArgument } from '../../core/wrong-argument';

export type Events<Event> = AsyncIterable<Event> | Iterable<Event>;

/** Starts listening now: the SDKs' stream helpers drop what arrives before anyone listens. */
export function subscribe<Event>(format: string, events: Events<Event>): Events<Event> {
  const source: Partial<AsyncIterable<Event> & Iterable<Event>> = Object(events) as object;
  const iterator = source[Symbol.asyncIterator]?.();
  if (iterator) return { [Symbol.asyncIterator]: () => iterator };
  if (source[Symbol.iterator]) return events;
  throw wrongEvents(format, 'a stream', events);
}

export function wrongEvents(format: string, expected: string, given: unknown): TypeError {
  return wrongArgument(`formats.${format}.stream needs ${expected}`, given);
}
