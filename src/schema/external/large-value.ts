const MOST_VALUES_FOR_ALL_ERRORS = 2_000;

/**
 * Whether validation should stop at the first error. Ajv collects all errors in quadratic time,
 * and zod's take a hundred times the memory of the text that caused them.
 */
export const isLargeValue = (value: unknown) => countValues(value) > MOST_VALUES_FOR_ALL_ERRORS;

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, child) => sum + countValues(child), 1);
}
