import type { Limits } from '../../core/limits';
import { Refusal } from '../../core/refusal';

export const tooLarge = ({ maxArgumentBytes }: Limits) =>
  new Refusal('limit_exceeded', `The arguments are larger than ${maxArgumentBytes} bytes.`);

export const tooDeep = ({ maxDepth }: Limits) =>
  new Refusal('limit_exceeded', `The arguments are nested more than ${maxDepth} levels deep.`);

/** An own `__proto__` is harmless here, but not in the first `Object.assign` that it meets. */
export function checkKey(key: string): void {
  if (key === '__proto__') throw new Refusal('invalid_arguments', '"__proto__" cannot be a key.');
}

/** The number of keys at any depth of what `JSON.parse` returned. */
export function countKeys(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) {
    for (const item of value) count += countKeys(item);
    return count;
  }
  for (const key in value) {
    checkKey(key);
    const child = (value as Record<string, unknown>)[key];
    count += typeof child === 'object' ? 1 + countKeys(child) : 1;
  }
  return count;
}

/** Holds arguments that arrive as an object to the limits, and gives about their size as JSON. */
export function measure(root: unknown, limits: Limits): number {
  let bytes = 0;
  const visit = (value: unknown, depth: number): void => {
    bytes += typeof value === 'string' ? Buffer.byteLength(value) + 2 : 2;
    if (bytes > limits.maxArgumentBytes) throw tooLarge(limits);
    if (typeof value !== 'object' || value === null) return;
    if (depth > limits.maxDepth) throw tooDeep(limits);
    if (Array.isArray(value)) {
      for (const item of value) visit(item, depth + 1);
      return;
    }
    for (const key of Object.keys(value)) {
      checkKey(key);
      bytes += Buffer.byteLength(key) + 3;
      visit((value as Record<string, unknown>)[key], depth + 1);
    }
  };
  visit(root, 1);
  return bytes;
}
