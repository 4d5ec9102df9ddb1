// class-validator records its own validators just as it records a user's. They are told apart by
// comparing them with samples that the installed class-validator makes, which holds when minified.
import type { ValidationArguments, ValidatorConstraintInterface } from 'class-validator';
import { warnOnce } from '../../core/warn';
import { type Constraint, type Metadata, validatorStorage } from './storage';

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

  const { validationMetadatas, constraintMetadatas } = validatorStorage();
  const { constraintCls } = validationMetadatas.get(Sample)![0]!;
  const constraint = constraintMetadatas.get(constraintCls)![0]!;
  // Every `validate` call in the process scans the classes that are kept there.
  validationMetadatas.delete(Sample);
  constraintMetadatas.delete(constraintCls);
  return constraint;
}

let sampleWrapper: string | undefined;

/**
 * Whether this is the class that class-validator puts around a validator given as an object. All
 * of those come from one class expression. Any other class is left to the user's container.
 */
export function isWrapper({ target }: Constraint): boolean {
  return String(target) === (sampleWrapper ??= String(sampleOf('isString').target));
}

/**
 * Whether a validator with a built-in's name also gives that built-in's message, and so may be
 * described like it. It is still the validator itself that decides on each value.
 */
export function readsAsBuiltIn(entry: Metadata, constraint: Constraint): boolean {
  const { name = '', propertyName: property, constraints, each } = entry;
  const details = { targetName: '', property, object: {}, value: '', constraints };
  try {
    const sample = sampleOf(name, constraints);
    const eachPrefix = classValidator().buildMessage((prefix) => prefix, { each })();
    const same =
      defaultMessageOf(constraint, details).replace(eachPrefix, '') ===
      defaultMessageOf(sample, details);
    if (same && sample.constructor !== constraint.constructor && !isWrapper(constraint)) {
      warnOfSecondBuild();
    }
    return same;
  } catch {
    // A user's validator may have no message, or arguments that the built-in cannot take.
    return false;
  }
}

/** Without an instance, since the user's container may not be ready, and a built-in needs none. */
function defaultMessageOf({ target }: Constraint, details: ValidationArguments): string {
  return (target.prototype as Required<ValidatorConstraintInterface>).defaultMessage(details);
}

/** A second class-transformer leaves no trace, but it comes with a second class-validator. */
function warnOfSecondBuild(): void {
  warnOnce(
    'TOOLBIND_SPLIT_BUNDLE',
    'Your classes use another build of class-validator than toolbind does. If that is true of ' +
      'class-transformer too, toolbind cannot see @Exclude, @Type or @Transform. Bundle toolbind, ' +
      'class-validator and class-transformer together, or leave all three external.',
  );
}
