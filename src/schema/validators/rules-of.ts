import type { ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import type { Rule } from '../model';
import { type BuiltIn, BUILT_INS } from './built-ins';
import { isWrapper, readsAsBuiltIn } from './recognise';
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

/** A rule that calls class-validator's own function, or the user's. */
class ValidatorRule implements Rule {
  readonly meaning: BuiltIn;
  readonly builtIn: boolean;
  readonly each: boolean;
  readonly conditional: boolean;
  private readonly wrapped: boolean;
  private wrapper: ValidatorConstraintInterface | undefined;

  constructor(
    private readonly entry: Metadata,
    private readonly constraint: Constraint,
  ) {
    this.wrapped = isWrapper(constraint);
    const known = BUILT_INS.get(entry.name ?? '');
    const describe = known && readsAsBuiltIn(entry, constraint) ? known : undefined;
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

  /** Nothing tells a built-in from a stricter copy of it, so no test may stand in for either. */
  isCommon(): boolean {
    return false;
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
