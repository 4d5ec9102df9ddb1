/** The function that `load` gives, whose module stays out of the package's import time. */
export function onFirstCall<Args extends unknown[], Result>(
  load: () => (...args: Args) => Result,
): (...args: Args) => Result {
  let loaded: ((...args: Args) => Result) | undefined;
  return (...args) => (loaded ??= load())(...args);
}
