const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

/** How long a journal on a server keeps a batch after its last change. */
export function retentionOf({ retentionMs = WEEK_MS }: { retentionMs?: number }): number {
  if (Number.isSafeInteger(retentionMs) && retentionMs >= 1) return retentionMs;
  throw new RangeError('retentionMs must be a whole number of at least 1.');
}
