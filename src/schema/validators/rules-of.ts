import type { ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import type { Rule } from '../model';
import { type BuiltIn, BUILT_INS } from './built-ins';
import { type Metadata, validatorStorage } from './storage';

/** The rules that one decorator stands for. Each calls class-validator's own function. */
export function rulesOf(entry: Metadata, underCondition: boolean): Rule[] {
  // `@ValidateNested` lets a missing object pass. Without a condition, `required` closes that.
  if (entry.type === 'nestedValidation') return underCondition ? [PRESENT] : [];
  return validatorStorage()
    .getTargetValidatorConstraints(entry.constraintCls)
    .map((constraint) => {
      // Validators given as objects, the built-in ones among them, are wrapped in a class of
      // this name that has no dependencies. Any other class is the user's container's to make.
      if (constraint.target.name !== 'CustomConstraint') {
        return toRule(entry, custom(entry, constraint.name), () => constraint.instance);
      }
      const validator = new (constraint.target as new () => ValidatorConstraintInterface)();
      const builtIn = BUILT_INS.get(entry.name ?? '')?.(
        ...((entry.constraints ?? []) as unknown[]),
      );
      return toRule(entry, builtIn ?? custom(entry, constraint.name), () => validator, !!builtIn);
    });
}

const PRESENT: Rule = {
  words: 'given',
  builtIn: true,
  each: false,
  conditional: false,
  test: (value) => value !== undefined && value !== null,
  message: () => 'is required here',
};

function custom({ message }: Metadata, name: string | undefined): BuiltIn {
  const detail = typeof message === 'string' && !message.includes('$') ? ` (${message})` : '';
  return { words: `a value that passes the ${name ?? 'custom'} check${detail}`, ownMessage: true };
}

function toRule(
  entry: Metadata,
  { ownMessage, prepare, also, ...meaning }: BuiltIn,
  validator: () => ValidatorConstraintInterface,
  builtIn = false,
): Rule {
  const { propertyName: property, constraints, validateIf } = entry;
  const argumentsFor = (object: object, value: unknown): ValidationArguments => ({
    targetName: object.constructor.name,
    property,
    object,
    value,
    constraints,
  });
  const run: Rule['test'] = (item, object, value) => {
    try {
      const verdict = validator().validate(
        prepare ? prepare(item) : item,
        argumentsFor(object, value),
      );
      return also && verdict === true ? also(item) : verdict;
    } catch (error) {
      // A built-in throws only at input that it cannot take, such as half a character.
      if (builtIn) return false;
      throw error;
    }
  };
  return {
    ...meaning,
    builtIn,
    each: entry.each === true,
    conditional: validateIf !== undefined,
    test: validateIf
      ? (item, object, value) => !validateIf(object, value) || run(item, object, value)
      : run,
    message(object, value) {
      const details = argumentsFor(object, value);
      const template = entry.message ?? (ownMessage && validator().defaultMessage?.(details));
      return template ? fillIn(template, details) : undefined;
    },
  };
}

function fillIn(template: Metadata['message'], details: ValidationArguments): string {
  type Module = typeof import('class-validator/types/validation/ValidationUtils');
  const { ValidationUtils } =
    require('class-validator/cjs/validation/ValidationUtils.js') as Module;
  return ValidationUtils.replaceMessageSpecialTokens(template, details);
}
