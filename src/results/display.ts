import { types } from 'node:util';
import { lineageOf } from '../runtime/classes';
import { type Declared, rulesOf } from './class-rules';

/** Whether `value` is an instance of a class that says how to write it as text. */
export function hasOwnToString(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value) || types.isDate(value) || ArrayBuffer.isView(value)) return false;
  const ownsToString = (holder: object) => Object.hasOwn(holder, 'toString');
  return typeof value.toString === 'function' && lineageOf(value).some(ownsToString);
}

/**
 * Rust's `Display`: the text of `toString`, if that is all the class says about how it is shown.
 * Beside a `toJSON` or decorators it is there for debugging, and may print what those hide.
 */
export function displayOf(value: object, declared?: Declared): string | undefined {
  if (!hasOwnToString(value) || 'toJSON' in value) return undefined;
  const isUndecorated = rulesOf(value, declared).every((rules) => {
    const fields = Object.keys(value).map((key) => rules.field(key));
    const isDecorated = fields.some((field) => field.isHidden || field.transform);
    return !isDecorated && rules.exposed.length + rules.excluded.length === 0;
  });
  return isUndecorated ? (value as { toString: () => string }).toString() : undefined;
}
