import type { ValueType } from '../../schema/model';
import { warnOfUntypedProperty } from '../warnings';
import type { Declaration } from './declaration';

const ANY: ValueType = { kind: 'any' };

const ANY_BUT_NULL: ValueType = {
  kind: 'union',
  options: [
    { kind: 'string' },
    { kind: 'number' },
    { kind: 'boolean' },
    { kind: 'array', items: ANY },
    { kind: 'record', items: ANY },
  ],
};

/**
 * The fallback for a DTO's property, or its items, when nothing states the type: any JSON value,
 * which the validators then judge. Undefined under `@ValidateNested`, whose checks need the class,
 * and for a property that has no validator and is not admitted.
 */
export function looseType(declared: Declaration, of: 'value' | 'items'): ValueType | undefined {
  const { decorator, designType, validators, admitted } = declared;
  const { rules, optional, lenient, condition, nested } = validators;
  const isValidated = rules.length > 0 || optional || lenient || condition !== undefined;
  // Where the compiler emits no types at all, the fix is to turn them on.
  const isHidden = decorator === '@Field' && isValidated && designType !== undefined;
  if (nested || !(isHidden || admitted)) return undefined;
  warnOfUntypedProperty(declared.where, of === 'items' ? 'its items are' : 'it is');
  return of === 'value' && rules.length > 0 && !optional ? ANY_BUT_NULL : ANY;
}

/** Whether `@ValidateIf` exempts text from the checks on an object, as for `string | Dto`. */
export function exemptsText({ key, validators: { condition } }: Declaration): boolean {
  const applies = (value: unknown) => condition?.({ [key]: value }, value);
  try {
    return !applies('text') && !!applies({});
  } catch {
    // It needs the other properties, so it is not about this one's type.
    return false;
  }
}
