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
};

type Validator = Required<ValidatorConstraintInterface>;

/**
 * A rule that calls class-validator's own function, or the user's. It does so for every value,
 * since nothing tells a built-in from a user's stricter copy of it.
 */
class ValidatorRule implements Rule {
  readonly meaning: BuiltIn;
  readonly builtIn: boolean;
  readonly each: boolean;
  readonly conditional: boolean;
  // What `test` needs is copied here: its sources come in too many shapes to be read quickly.
  private readonly validator: Validator;
  private readonly prepare: BuiltIn['prepare'];
  private readonly also: BuiltIn['also'];
  private readonly property: string;
  private readonly constraints: unknown[];
  private lastClass: unknown;
  private targetName = '';

  constructor(
    private readonly entry: Metadata,
    constraint: Constraint,
  ) {
    const known = BUILT_INS.get(entry.name ?? '');
    const describe = known && readsAsBuiltIn(entry, constraint) ? known : undefined;
    this.meaning =
      describe?.(...((entry.constraints ?? []) as unknown[])) ?? custom(entry, constraint);
    this.builtIn = describe !== undefined;
    this.each = entry.each === true;
    this.conditional = entry.validateIf !== undefined;
    this.validator = validatorOf(constraint);
    this.prepare = this.meaning.prepare;
    this.also = this.meaning.also;
    this.property = entry.propertyName;
    this.constraints = entry.constraints;
  }

  test(item: unknown, object: object, value: unknown): unknown {
    if (this.conditional && this.entry.validateIf && !this.entry.validateIf(object, value))
      return true;
    const { prepare, also } = this;
    try {
      const verdict = this.validator.validate(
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
      this.entry.message ?? (this.meaning.ownMessage && this.validator.defaultMessage(details));
    if (!template) return undefined;
    type Module = typeof import('class-validator/types/validation/ValidationUtils');
    const { ValidationUtils } =
      require('class-validator/cjs/validation/ValidationUtils.js') as Module;
    return ValidationUtils.replaceMessageSpecialTokens(template, details);
  }

  private details(object: object, value: unknown): ValidationArguments {
    // Reading a class's name takes longer than most validators do.
    if (object.constructor !== this.lastClass) {
      this.lastClass = object.constructor;
      this.targetName = object.constructor.name;
    }
    const { targetName, property, constraints } = this;
    return { targetName, property, object, value, constraints };
  }
}

/** A wrapper has no dependencies. Any other class is for the user's container to make. */
function validatorOf(constraint: Constraint): Validator {
  if (isWrapper(constraint)) {
    // Its methods use no `this`. Each wrapper is a class of its own, which is slow to call into.
    const { validate, defaultMessage } = constraint.target.prototype as Record<
      keyof Validator,
      never
    >;
    return { validate, defaultMessage };
  }
  return {
    validate: (value, details) => constraint.instance.validate(value, details),
    defaultMessage: (details) => constraint.instance.defaultMessage?.(details) ?? '',
  };
}

function custom({ message }: Metadata, { name }: Constraint): BuiltIn {
  const detail = typeof message === 'string' && !message.includes('$') ? ` (${message})` : '';
  return { words: `a value that passes the ${name ?? 'custom'} check${detail}`, ownMessage: true };
}
