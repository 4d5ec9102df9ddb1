import type { Metadata } from '../../metadata/class-validator';
import { onFirstCall } from '../../runtime/on-first-call';
import type { Checks } from '../model';

const rulesOf = onFirstCall(() => (require('./rules-of') as typeof import('./rules-of')).rulesOf);

/** What the class-validator decorators on one property add up to. */
export interface Validators extends Checks {
  /** Nothing here refuses an absent value: only `@Allow` or `@IsEmpty`. */
  lenient: boolean;
  /** `@ValidateNested`. */
  nested: boolean;
  /** `@ValidateNested({ each: true })`. */
  nestedEach: boolean;
}

type Condition = NonNullable<Checks['condition']>;

export function readValidators(entries: readonly Metadata[]): Validators {
  const conditionals = entries.filter((entry) => entry.type === 'conditionalValidation');
  const conditions = conditionals.map((entry) => entry.constraints[0] as Condition);
  const optional = conditionals.filter((entry) => entry.name === 'isOptional');
  const conditional = optional.length < conditionals.length;
  const nested = entries.filter((entry) => entry.type === 'nestedValidation');
  // Sorted, so that neither schema nor messages depend on the order of the decorators.
  const rules = entries
    .flatMap((entry) => rulesOf(entry, conditional))
    .sort(
      (a, b) =>
        Number(!a.builtIn) - Number(!b.builtIn) || (a.meaning.words < b.meaning.words ? -1 : 1),
    );
  return {
    rules,
    condition: conditional
      ? (object, value) => conditions.every((holds) => holds(object, value))
      : undefined,
    optional: optional.length > 0,
    lenient:
      entries.length > 0 &&
      entries.every((entry) => entry.type === 'whitelistValidation' || entry.name === 'isEmpty'),
    nested: nested.length > 0,
    nestedEach: nested.some((entry) => entry.each),
  };
}
