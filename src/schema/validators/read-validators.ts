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
  const isConditional = entries.some((entry) => isCondition(entry) && entry.name !== 'isOptional');
  const validators: Omit<Validators, 'rules'> & { rules: Rule[] } = {
    rules: [],
    condition: isConditional ? allOf(entries.filter(isCondition)) : undefined,
    optional: false,
    lenient: entries.length > 0,
    nested: false,
    nestedEach: false,
  };
  for (const entry of entries) {
    const { type, name, each } = entry;
    validators.rules.push(...rulesOf(entry, isConditional));
    validators.optional ||= isCondition(entry) && name === 'isOptional';
    validators.lenient &&= type === 'whitelistValidation' || name === 'isEmpty';
    validators.nested ||= type === 'nestedValidation';
    validators.nestedEach ||= type === 'nestedValidation' && each === true;
  }
  validators.rules.sort(builtInsFirst);
  return validators;
}

const isCondition = ({ type }: Metadata) => type === 'conditionalValidation';

/** Then by their words, so that neither schema nor messages depend on the decorators' order. */
const builtInsFirst = (a: Rule, b: Rule) =>
  Number(b.builtIn) - Number(a.builtIn) || (a.meaning.words < b.meaning.words ? -1 : 1);

function allOf(conditionals: readonly Metadata[]): Condition {
  const conditions = conditionals.map((entry) => entry.constraints[0] as Condition);
  return (object, value) => conditions.every((holds) => holds(object, value));
}
