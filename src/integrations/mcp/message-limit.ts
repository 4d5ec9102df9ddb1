import type { Dispatcher } from '../../dispatch/dispatcher';

const ENVELOPE_BYTES = 1024 * 1024;

/**
 * The largest message that a transport reads. It is above the limit on arguments, so that the
 * dispatcher is the one to refuse those, and allows for `\u` escapes, which triple non-ASCII text.
 */
export function messageLimit({ settings }: Dispatcher): number {
  return Math.min(3 * settings.limits.maxArgumentBytes + ENVELOPE_BYTES, Number.MAX_SAFE_INTEGER);
}
