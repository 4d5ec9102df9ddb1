import type { JsonSchema } from '../../core/json-schema';
import { count, showValue } from '../../schema/describe-value';
import { eachOf, type Field, withoutNull } from '../../schema/model';

type Phrase = (value: never, keywords: JsonSchema) => string | false;

/** OpenAPI 3.0 makes a bound exclusive with `true` beside it, and 3.1 with a number of its own. */
const PHRASES: Record<string, Phrase> = {
  type: (type: string) => type === 'integer' && 'an integer',
  enum: (values: unknown[]) => `one of ${values.map(showValue).join(', ')}`,
  minimum: (n: number, all) => `${all.exclusiveMinimum === true ? 'above' : 'at least'} ${n}`,
  maximum: (n: number, all) => `${all.exclusiveMaximum === true ? 'below' : 'at most'} ${n}`,
  exclusiveMinimum: (n: number | boolean) => typeof n === 'number' && `above ${n}`,
  exclusiveMaximum: (n: number | boolean) => typeof n === 'number' && `below ${n}`,
  multipleOf: (n: number) => `divisible by ${n}`,
  minLength: (n: number) => `at least ${count(n, 'character')} long`,
  maxLength: (n: number) => `at most ${count(n, 'character')} long`,
  pattern: (source: string) => `text matching /${source}/`,
  format: (name: string) => `in the format ${name}`,
};

const LIST_PHRASES: Record<string, Phrase> = {
  minItems: (n: number) => `a list of at least ${count(n, 'item')}`,
  maxItems: (n: number) => `a list of at most ${count(n, 'item')}`,
  uniqueItems: (unique: boolean) => unique && 'without duplicates',
};

/**
 * A field's description, followed by the limits that only its documentation states. They become
 * sentences and not schema keywords, because nothing enforces them.
 */
export function withAdvice(field: Field, documented: JsonSchema = {}): string | undefined {
  if (Object.keys(documented).length === 0) return field.description;
  const enforced = enforcedKeywords(field);
  const should = (subject: string, phrases: Record<string, Phrase>) => {
    const said = Object.entries(phrases)
      .filter(([keyword]) => documented[keyword] !== undefined && !enforced.has(keyword))
      .flatMap(([keyword, phrase]) => phrase(documented[keyword] as never, documented) || []);
    return said.length > 0 && `${subject} be ${said.join(', and ')}.`;
  };
  const isList = eachOf(field.type) !== undefined;
  const hasOwnDefault = (field.default ?? field.shownDefault) !== undefined;
  const mayUseDefault = !field.required && !hasOwnDefault && documented.default !== undefined;
  const examples = (documented.examples ?? []) as unknown[];
  const advice = [
    isList && should('Should', LIST_PHRASES),
    should(isList ? 'Each item should' : 'Should', PHRASES),
    mayUseDefault && `Documented default: ${showValue(documented.default)}.`,
    examples.length > 0 && `For example: ${examples.map(showValue).join(' or ')}.`,
  ].filter(Boolean);
  if (advice.length === 0) return field.description;
  return [field.description?.replace(/(?<![.!?:])$/, '.'), ...advice].filter(Boolean).join(' ');
}

/** The keywords on which the type or a validator has the last word. */
function enforcedKeywords({ type, checks }: Field): Set<string> {
  const value = withoutNull(type);
  const item = withoutNull(eachOf(value) ?? value);
  const ofRules = (checks?.rules ?? []).flatMap(({ meaning, each }) => {
    if (meaning.values) return ['enum'];
    // Text that no keyword describes is described in words, as "an email address" is.
    if (meaning.implies === 'string' && !meaning.keywords) return ['format', 'pattern'];
    return Object.keys(meaning.keywords?.(each ? item : value) ?? {});
  });
  return new Set([
    ...ofRules,
    ...(ofRules.includes('exclusiveMinimum') ? ['minimum'] : []),
    ...(ofRules.includes('exclusiveMaximum') ? ['maximum'] : []),
    ...(item.kind === 'enum' ? ['enum'] : []),
    ...(item.kind === 'number' ? [] : ['type']),
    ...(item.kind === 'string' ? [] : ['format']),
  ]);
}
