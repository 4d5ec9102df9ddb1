const MOST_VALUES_FOR_ALL_ERRORS = 2_000;
const MOST_VALUES_FOR_A_LIBRARY_ALONE = 100_000;

/**
 * Whether validation should stop at the first error. Ajv collects all errors in quadratic time,
 * and zod's take a hundred times the memory of the text that caused them.
 */
export const isLargeValue = (value: unknown) => countValues(value) > MOST_VALUES_FOR_ALL_ERRORS;

/** Whether a library's errors could fill the heap: zod goes on after a failed `.min()`. */
export const isHugeValue = (value: unknown) => countValues(value) > MOST_VALUES_FOR_A_LIBRARY_ALONE;

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, child) => sum + countValues(child), 1);
}
