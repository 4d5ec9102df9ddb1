import { types } from 'node:util';

/**
 * Whether a DTO's initial value could have come from the clock. Making the DTO twice does not tell,
 * since two readings in one millisecond agree. This is a guess, for where a wrong yes is harmless.
 */
export function mayBeTime(value: unknown): boolean {
  if (typeof value === 'number') return value > 1e9;
  if (typeof value === 'string') return /^\d{4}-\d\d-\d\d/.test(value);
  return types.isDate(value);
}
