const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/**
 * The number that decimal text stands for. A fraction takes the nearest double, as every fraction
 * does; text that would turn into another whole number, or into infinity, has no value.
 */
export function exactNumber(text: string): number | undefined {
  if (!DECIMAL.test(text)) return undefined;
  const number = Number(text);
  if (!Number.isFinite(number)) return undefined;
  if (!Number.isInteger(number)) return number;
  return significantDigits(text) === significantDigits(number.toExponential()) ? number : undefined;
}

function significantDigits(text: string): string {
  const digits = text.replace(/e.*|\D/gi, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end).replace(/^0+/, '');
}
