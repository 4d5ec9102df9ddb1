const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

/** Refuses an unknown option. Under a misspelt `prefix` or `table`, two applications would share their records. */
export function checkStoreOptions(store: string, options: object, known: readonly string[]): void {
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray === undefined) return;
  throw new TypeError(`${store} has no option "${stray}". It has ${known.join(', ')}.`);
}

/** How long a journal on a server keeps a batch once its last call has ended. */
export function retentionOf({ retentionMs = WEEK_MS }: { retentionMs?: number }): number {
  if (Number.isSafeInteger(retentionMs) && retentionMs >= 1) return retentionMs;
  throw new RangeError('retentionMs must be a whole number of at least 1.');
}

/** From now, for how many milliseconds an entry is kept. Null: for good. */
export function keepMsOf(
  { keep, dueInMs = 0 }: { keep: 'always' | 'until due' | 'retention'; dueInMs?: number },
  retentionMs: number,
): number | null {
  if (keep === 'always') return null;
  return keep === 'until due' ? dueInMs : dueInMs + retentionMs;
}
