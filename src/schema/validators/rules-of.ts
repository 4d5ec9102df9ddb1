import type { ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import {
  type Constraint,
  constraintsOf,
  type Metadata,
  takeConstraint,
  takeMetadata,
} from '../../metadata/class-validator';
import { assertStorageIsInUse } from '../../metadata/transformer-storages';
import type { Rule } from '../model';
import { BUILT_INS, type BuiltIn } from './built-ins';

/** The rules that one decorator stands for. */
export function rulesOf(entry: Metadata, underCondition: boolean): Rule[] {
  // `@ValidateNested` lets a missing object pass. Without a condition, `required` closes that.
  if (entry.type === 'nestedValidation') return underCondition ? [PRESENT] : [];
  return constraintsOf(entry).map((constraint) => new ValidatorRule(entry, constraint));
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

// class-validator records its own validators just as it records a user's. They are told apart by
// comparing them with samples that the installed class-validator makes, which holds when minified.

type DecoratorFactory = (...constraints: unknown[]) => PropertyDecorator;

/** The recorded names that are not their decorator's name in some letter case. */
const DECORATOR_NAMES: Record<string, string | undefined> = { isLength: 'Length' };

let library: typeof import('class-validator') | undefined;

/** Loaded already by whoever has applied a validator. */
const classValidator = () =>
  (library ??= require('class-validator') as typeof import('class-validator'));

let decorators: Map<string, unknown> | undefined;

/** By name and arguments. Making a sample takes longer than the rest of reading its property. */
const samples = new Map<string, Constraint>();

/** The constraint that class-validator's own decorator of this name records. */
function sampleOf(name: string, constraints: readonly unknown[] = []): Constraint {
  const hasObjects = constraints.some((constraint) => Object(constraint) === constraint);
  if (hasObjects) return makeSample(name, constraints);
  const key = JSON.stringify([name, ...constraints.map(String)]);
  if (!samples.has(key)) samples.set(key, makeSample(name, constraints));
  return samples.get(key)!;
}

function makeSample(name: string, constraints: readonly unknown[]): Constraint {
  decorators ??= new Map(
    Object.entries(classValidator())
      .filter(([exported]) => /^[A-Z]/.test(exported))
      .map(([exported, value]) => [exported.toLowerCase(), value]),
  );
  const decorator = decorators.get((DECORATOR_NAMES[name] ?? name).toLowerCase());
  class Sample {}
  (decorator as DecoratorFactory)(...constraints)(Sample.prototype, 'value');
  return takeConstraint(takeMetadata(Sample)[0]!);
}

let sampleWrapper: string | undefined;

/**
 * Whether this is the class that class-validator puts around a validator given as an object. All
 * of those come from one class expression. Any other class is left to the user's container.
 */
function isWrapper({ target }: Constraint): boolean {
  return String(target) === (sampleWrapper ??= String(sampleOf('isString').target));
}

/**
 * Whether a validator with a built-in's name also gives that built-in's message, and so may be
 * described like it. It is still the validator itself that decides on each value.
 */
function readsAsBuiltIn(entry: Metadata, constraint: Constraint): boolean {
  const { name = '', propertyName: property, constraints, each } = entry;
  const details = { targetName: '', property, object: {}, value: '', constraints };
  let sample: Constraint;
  try {
    sample = sampleOf(name, constraints);
    const eachPrefix = classValidator().buildMessage((prefix) => prefix, { each })();
    const message = defaultMessageOf(constraint, details).replace(eachPrefix, '');
    if (message !== defaultMessageOf(sample, details)) return false;
  } catch {
    // A user's validator may have no message, or arguments that the built-in cannot take.
    return false;
  }
  const isOfOtherBuild = sample.constructor !== constraint.constructor && !isWrapper(constraint);
  if (isOfOtherBuild) assertStorageIsInUse();
  return true;
}

/** Without an instance, since the user's container may not be ready, and a built-in needs none. */
function defaultMessageOf({ target }: Constraint, details: ValidationArguments): string {
  return (target.prototype as Required<ValidatorConstraintInterface>).defaultMessage(details);
}
