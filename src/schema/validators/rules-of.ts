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
  // `@ValidateNested` lets a missing object pass. Under a condition a rule refuses it; else `required`.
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
  private validator: Validator | undefined;
  private readonly prepare: BuiltIn['prepare'];
  private readonly also: BuiltIn['also'];
  private readonly property: string;
  private readonly constraints: unknown[];
  private lastClass: unknown;
  private targetName = '';

  constructor(
    private readonly entry: Metadata,
    private readonly constraint: Constraint,
  ) {
    const builtIn = builtInMeaningOf(entry, constraint);
    this.meaning = builtIn ?? custom(entry, constraint);
    this.builtIn = builtIn !== undefined;
    this.each = entry.each === true;
    this.conditional = entry.validateIf !== undefined;
    this.prepare = this.meaning.prepare;
    this.also = this.meaning.also;
    this.property = entry.propertyName;
    this.constraints = entry.constraints;
  }

  test(item: unknown, object: object, value: unknown): unknown {
    if (this.conditional && this.entry.validateIf && !this.entry.validateIf(object, value))
      return true;
    const { prepare, also } = this;
    const validator = (this.validator ??= validatorOf(this.constraint));
    try {
      const verdict = validator.validate(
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
    const validator = (this.validator ??= validatorOf(this.constraint));
    const template =
      this.entry.message ?? (this.meaning.ownMessage && validator.defaultMessage(details));
    if (!template) return undefined;
    type Module = typeof import('class-validator/types/validation/ValidationUtils');
    const { ValidationUtils } =
      require('class-validator/cjs/validation/ValidationUtils.js') as Module;
    return ValidationUtils.replaceMessageSpecialTokens(template, details);
  }

  private details(object: object, value: unknown): ValidationArguments {
    // The class's name is kept, since reading it takes longer than most validators do.
    if (object.constructor !== this.lastClass) {
      this.lastClass = object.constructor;
      this.targetName = object.constructor.name;
    }
    const { targetName, property, constraints } = this;
    return { targetName, property, object, value, constraints };
  }
}

/** A wrapper is called directly. Any other class is made by the user's container, for its dependencies. */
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

/**
 * What a validator means, if it has a built-in's name and gives that built-in's message. It is
 * still the validator itself that decides on each value.
 */
function builtInMeaningOf(entry: Metadata, constraint: Constraint): BuiltIn | undefined {
  const { name = '', constraints, each } = entry;
  if (!BUILT_INS.has(name)) return undefined;
  let sample: Sample;
  try {
    sample = sampleOf(name, constraints);
    const eachPrefix = each ? classValidator().buildMessage((prefix) => prefix, { each })() : '';
    const message = defaultMessageOf(constraint, constraints).replace(eachPrefix, '');
    if (message !== sample.message) return undefined;
  } catch {
    // A user's validator may have no message, or arguments that the built-in cannot take.
    return undefined;
  }
  const isOfOtherBuild =
    sample.constraint.constructor !== constraint.constructor && !isWrapper(constraint);
  if (isOfOtherBuild) assertStorageIsInUse();
  return (sample.meaning ??= BUILT_INS.get(name)!(...((constraints ?? []) as unknown[])));
}

/** A validator's message, got without an instance: the user's container may not be ready yet. */
function defaultMessageOf({ target }: Constraint, constraints: unknown[]): string {
  const details = { targetName: '', property: '', object: {}, value: '', constraints };
  return (target.prototype as Validator).defaultMessage(details);
}

let wrapperSource: string | undefined;

/**
 * Whether this is the class that class-validator puts around a validator given as an object. All
 * of those come from one class expression, and so have the same source text.
 */
function isWrapper({ target }: Constraint): boolean {
  return String(target) === (wrapperSource ??= String(sampleOf('isString').constraint.target));
}

/** What class-validator's own decorator of some name records for some arguments. */
interface Sample {
  constraint: Constraint;
  message: string;
  meaning?: BuiltIn;
}

/** Kept by name and arguments, since making a sample takes longer than reading its property. */
const samples = new Map<string, Sample>();

function sampleOf(name: string, constraints: unknown[] = []): Sample {
  let key = name;
  for (const given of constraints) {
    if (Object(given) === given) return makeSample(name, constraints);
    key += `,${typeof given === 'string' ? JSON.stringify(given) : typeof given + String(given)}`;
  }
  if (!samples.has(key)) samples.set(key, makeSample(name, constraints));
  return samples.get(key)!;
}

/** The recorded names that are not their decorator's name in some letter case. */
const DECORATOR_NAMES: Record<string, string | undefined> = { isLength: 'Length' };

let decorators: Map<string, unknown> | undefined;

function makeSample(name: string, constraints: unknown[]): Sample {
  decorators ??= new Map(
    Object.entries(classValidator())
      .filter(([exported]) => /^[A-Z]/.test(exported))
      .map(([exported, value]) => [exported.toLowerCase(), value]),
  );
  const decorator = decorators.get((DECORATOR_NAMES[name] ?? name).toLowerCase());
  class Holder {}
  (decorator as (...given: unknown[]) => PropertyDecorator)(...constraints)(
    Holder.prototype,
    'value',
  );
  const constraint = takeConstraint(takeMetadata(Holder)[0]!);
  return { constraint, message: defaultMessageOf(constraint, constraints) };
}

/** The whole package. That costs nothing here, since whoever has applied a validator has loaded it. */
const classValidator = () => require('class-validator') as typeof import('class-validator');
