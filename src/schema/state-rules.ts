import type { JsonSchema } from '../core/json-schema';
import type { Rule, ValueType } from './model';

/** How two values of one keyword become the stricter one. */
const STRICTER: Record<string, ((a: number, b: number) => number) | undefined> = {
  minimum: Math.max,
  exclusiveMinimum: Math.max,
  minLength: Math.max,
  minItems: Math.max,
  maximum: Math.min,
  exclusiveMaximum: Math.min,
  maxLength: Math.min,
  maxItems: Math.min,
};

/**
 * Adds each rule to `schema`, as keywords or, failing that, as words in its description.
 * `scope` says when they hold: always, under a condition, or of what a transform makes of the value.
 * `keywordRules` collects those that needed no words.
 */
export function stateRules(
  schema: JsonSchema,
  type: ValueType,
  rules: readonly Rule[],
  scope: 'always' | 'sometimes' | 'transformed',
  keywordRules?: Set<Rule>,
): JsonSchema {
  const always: string[] = [];
  const sometimes: string[] = [];
  for (const rule of rules) {
    const { words, loose } = rule.meaning;
    const keywords = scope === 'always' && rule.meaning.keywords?.(type);
    if (scope === 'sometimes' || rule.conditional) sometimes.push(words);
    else if (!keywords || !addKeywords(schema, keywords) || loose) always.push(words);
    else keywordRules?.add(rule);
  }
  addSentence(schema, scope === 'transformed' ? 'Once converted, must be' : 'Must be', always);
  addSentence(schema, 'Where it applies, must be', sometimes);
  return schema;
}

/** False, with nothing added, if the schema already has another value that must also hold. */
function addKeywords(schema: JsonSchema, keywords: JsonSchema): boolean {
  for (const key in keywords) {
    if (key in schema && schema[key] !== keywords[key] && !STRICTER[key]) return false;
  }
  for (const key in keywords) {
    const stricter = key in schema ? STRICTER[key] : undefined;
    schema[key] = stricter?.(schema[key] as number, keywords[key] as number) ?? keywords[key];
  }
  return true;
}

function addSentence(schema: JsonSchema, start: string, phrases: string[]): void {
  if (phrases.length === 0) return;
  const before = typeof schema.description === 'string' ? schema.description : '';
  const sentence = `${start} ${[...new Set(phrases)].join(', and ')}.`;
  schema.description = before ? `${before.replace(/(?<![.!?:])$/, '.')} ${sentence}` : sentence;
}
