import type { ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import type { Rule } from '../model';
import { type BuiltIn, BUILT_INS } from './built-ins';
import { type Constraint, type Metadata, validatorStorage } from './storage';

/** The rules that one decorator stands for. */
export function rulesOf(entry: Metadata, underCondition: boolean): Rule[] {
  // `@ValidateNested` lets a missing object pass. Without a condition, `required` closes that.
  if (entry.type === 'nestedValidation') return underCondition ? [PRESENT] : [];
  const constraints = validatorStorage().getTargetValidatorConstraints(entry.constraintCls);
  return constraints.map((constraint) => new ValidatorRule(entry, constraint));
}

const PRESENT: Rule = {
  meaning: { words: 'given' },
  builtIn: true,
  each: false,
  conditional: false,
  test: (value) => value !== undefined && value !== null,
  message: () => 'is required here',
  isCommon: () => false,
};

/** The commonest validators, each with its default message: a user's own may have the same name. */
const COMMON: Record<string, string | undefined> = {
  isString: 'must be a string',
  isBoolean: 'must be a boolean value',
  isInt: 'must be an integer number',
  isNumber: 'must be a number conforming to the specified constraints',
  isNotEmpty: 'should not be empty',
  isPositive: 'must be a positive number',
  isIn: 'must be one of the following values: $constraint1',
  isEnum: 'must be one of the following values: $constraint2',
  min: 'must not be less than $constraint1',
  max: 'must not be greater than $constraint1',
  isLength: 'must be longer than or equal to $constraint1 characters',
  minLength: 'must be longer than or equal to $constraint1 characters',
  maxLength: 'must be shorter than or equal to $constraint1 characters',
  matches: 'must match $constraint1 regular expression',
};

/** Names that users also give to validators that compare two properties, with the real messages. */
const OFTEN_REUSED: Record<string, string | undefined> = {
  equals: 'must be equal to $constraint1',
  notEquals: 'should not be equal to $constraint1',
  matches: COMMON.matches,
};

/** A rule that calls class-validator's own function, or the user's. */
class ValidatorRule implements Rule {
  readonly meaning: BuiltIn;
  readonly builtIn: boolean;
  readonly each: boolean;
  readonly conditional: boolean;
  /** Validators given as objects, like the built-in ones, are wrapped in a class of this name. */
  private readonly wrapped: boolean;
  private wrapper: ValidatorConstraintInterface | undefined;

  constructor(
    private readonly entry: Metadata,
    private readonly constraint: Constraint,
  ) {
    this.wrapped = constraint.target.name === 'CustomConstraint';
    const reused = OFTEN_REUSED[entry.name ?? ''];
    const genuine = this.wrapped && (!reused || this.hasMessage(reused));
    const describe = genuine ? BUILT_INS.get(entry.name ?? '') : undefined;
    this.meaning =
      describe?.(...((entry.constraints ?? []) as unknown[])) ?? custom(entry, constraint);
    this.builtIn = describe !== undefined;
    this.each = entry.each === true;
    this.conditional = entry.validateIf !== undefined;
  }

  test(item: unknown, object: object, value: unknown): unknown {
    if (this.entry.validateIf && !this.entry.validateIf(object, value)) return true;
    const { prepare, also } = this.meaning;
    try {
      const verdict = this.validator().validate(
        prepare ? prepare(item) : item,
        this.details(object, value),
      );
      return also && verdict === true ? also(item) : verdict;
    } catch (error) {
      // A built-in throws only at input that it cannot take, such as half a character.
      if (this.builtIn) return false;
      throw error;
    }
  }

  message(object: object, value: unknown): string | undefined {
    const details = this.details(object, value);
    const template =
      this.entry.message ?? (this.meaning.ownMessage && this.validator().defaultMessage?.(details));
    if (!template) return undefined;
    type Module = typeof import('class-validator/types/validation/ValidationUtils');
    const { ValidationUtils } =
      require('class-validator/cjs/validation/ValidationUtils.js') as Module;
    return ValidationUtils.replaceMessageSpecialTokens(template, details);
  }

  isCommon(): boolean {
    const message = this.builtIn && COMMON[this.entry.name ?? ''];
    return !!message && this.hasMessage(message);
  }

  private hasMessage(message: string): boolean {
    const expected = `${this.entry.each ? 'each value in ' : ''}$property ${message}`;
    return this.validator().defaultMessage?.(this.details({}, '')) === expected;
  }

  /** A wrapper has no dependencies. Any other class is for the user's container to make. */
  private validator(): ValidatorConstraintInterface {
    if (!this.wrapped) return this.constraint.instance;
    return (this.wrapper ??= new (
      this.constraint.target as new () => ValidatorConstraintInterface
    )());
  }

  private details(object: object, value: unknown): ValidationArguments {
    const { propertyName: property, constraints } = this.entry;
    return { targetName: object.constructor.name, property, object, value, constraints };
  }
}

function custom({ message }: Metadata, { name }: Constraint): BuiltIn {
  const detail = typeof message === 'string' && !message.includes('$') ? ` (${message})` : '';
  return { words: `a value that passes the ${name ?? 'custom'} check${detail}`, ownMessage: true };
}
