import type { Metadata } from '../../metadata/class-validator';
import { onFirstCall } from '../../runtime/on-first-call';
import type { Checks, Rule } from '../model';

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
  const isConditional = conditionals.some((entry) => entry.name !== 'isOptional');
  const nested = entries.filter((entry) => entry.type === 'nestedValidation');
  const rules: Rule[] = [];
  for (const entry of entries) rules.push(...rulesOf(entry, isConditional));
  return {
    rules: rules.sort(builtInsFirst),
    condition: isConditional ? allOf(conditionals) : undefined,
    optional: conditionals.some((entry) => entry.name === 'isOptional'),
    lenient:
      entries.length > 0 &&
      entries.every((entry) => entry.type === 'whitelistValidation' || entry.name === 'isEmpty'),
    nested: nested.length > 0,
    nestedEach: nested.some((entry) => entry.each),
  };
}

/** Then by their words, so that neither schema nor messages depend on the decorators' order. */
const builtInsFirst = (a: Rule, b: Rule) =>
  Number(b.builtIn) - Number(a.builtIn) || (a.meaning.words < b.meaning.words ? -1 : 1);

function allOf(conditionals: readonly Metadata[]): Condition {
  const conditions = conditionals.map((entry) => entry.constraints[0] as Condition);
  return (object, value) => conditions.every((holds) => holds(object, value));
}
