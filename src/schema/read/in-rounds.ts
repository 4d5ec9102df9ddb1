import type { Reading } from './reading';

/** How many asynchronous validators may run at once. Each may be a query, and holds memory. */
const MOST_AT_ONCE = 64;

/** A union picks its option by the items that were read without waiting, so it gets more. */
const MOST_IN_A_TRIAL = 1024;

/**
 * Visits the items of a list in order. When asynchronous validators pile up, the remaining items
 * wait for them, so a long list never starts all its look-ups at once.
 */
export function inRounds(
  count: number,
  visit: (index: number, reading: Reading) => void,
  reading: Reading,
): void {
  let index = visitRound(0, count, visit, reading);
  if (index === count || reading.isLost) return;
  reading.fillLater(Promise.all(reading.pending), async (_, rest) => {
    while (index < count && !reading.isLost) {
      await rest.later(Promise.resolve(), (_, round) => {
        index = visitRound(index, count, visit, round);
      });
    }
  });
}

/** Gives the index of the first item that was not visited. */
function visitRound(
  from: number,
  count: number,
  visit: (index: number, reading: Reading) => void,
  reading: Reading,
): number {
  const most = reading.trials ? MOST_IN_A_TRIAL : MOST_AT_ONCE;
  let index = from;
  while (index < count && reading.pending.length < most && !reading.isLost) visit(index++, reading);
  return index;
}
