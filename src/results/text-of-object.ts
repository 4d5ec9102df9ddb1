import type { Limits } from '../core/limits';
import { displayOf, hasOwnToString } from './display';
import { kindOf, lazinessOf } from './kinds';
import { toPlain } from './to-plain';

/** The text of an object that `JSON.stringify` alone would not write rightly. */
export function textOfObject(value: object, { maxResultChars }: Limits): string {
  const isBytes = kindOf(value) === 'bytes';
  const display = isBytes || lazinessOf(value) ? undefined : displayOf(value);
  if (display !== undefined) return display;
  const plain = toPlain(value, maxResultChars);
  // A URL or a decimal stands without quotes, as a string does.
  if (typeof plain === 'string' && (isBytes || hasOwnToString(value))) return plain;
  return JSON.stringify(plain) ?? '';
}
