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
 * `schema` with each rule added as keywords or, failing that, as words in its description.
 * `conditional` says that all of them hold only sometimes. `keywordRules` collects those
 * that needed no words.
 */
export function stateRules(
  schema: JsonSchema,
  type: ValueType,
  rules: readonly Rule[],
  conditional: boolean,
  keywordRules?: Set<Rule>,
): JsonSchema {
  if (rules.length === 0) return schema;
  const { description, ...stated } = schema;
  const [always, sometimes] = [new Set<string>(), new Set<string>()];
  for (const rule of rules) {
    const keywords = rule.meaning.keywords?.(type);
    if (conditional || rule.conditional) sometimes.add(rule.meaning.words);
    else if (!keywords || !addKeywords(stated, keywords) || rule.meaning.loose)
      always.add(rule.meaning.words);
    else keywordRules?.add(rule);
  }
  const sentences = [
    typeof description === 'string' ? description : '',
    always.size > 0 ? `Must be ${[...always].join(', and ')}.` : '',
    sometimes.size > 0 ? `Where it applies, must be ${[...sometimes].join(', and ')}.` : '',
  ].filter(Boolean);
  if (sentences.length > 1) sentences[0] = sentences[0]!.replace(/(?<![.!?:])$/, '.');
  return sentences.length > 0 ? { ...stated, description: sentences.join(' ') } : stated;
}

/** False, with nothing added, if the schema already has another value that must also hold. */
function addKeywords(schema: JsonSchema, keywords: JsonSchema): boolean {
  const entries = Object.entries(keywords);
  if (entries.some(([k, value]) => k in schema && schema[k] !== value && !STRICTER[k]))
    return false;
  for (const [keyword, value] of entries) {
    const stricter = keyword in schema ? STRICTER[keyword] : undefined;
    schema[keyword] = stricter ? stricter(schema[keyword] as number, value as number) : value;
  }
  return true;
}
