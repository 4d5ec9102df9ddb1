import type { JsonSchema } from '../../core/json-schema';

/** `schema` with `rules`, which the provider would refuse as keywords, in its description. */
export function describeRules(schema: JsonSchema, rules: JsonSchema): JsonSchema {
  const text = JSON.stringify(rules);
  if (text === '{}') return schema;
  const own = typeof schema.description === 'string' ? schema.description : '';
  return { ...schema, description: `${own}${own && '\n'}Also applies (JSON Schema): ${text}` };
}

/** By keyword, whether the provider takes it: always, or with certain values. */
export type Keywords = Readonly<Record<string, true | ((value: unknown) => boolean)>>;

/** `schema` with every keyword that is not in `keywords` moved into its description. */
export function moveRules(schema: JsonSchema, keywords: Keywords): JsonSchema {
  const sent: [string, unknown][] = [];
  const moved: [string, unknown][] = [];
  for (const [keyword, value] of Object.entries(schema)) {
    const takes = Object.hasOwn(keywords, keyword) ? keywords[keyword] : undefined;
    (takes === true || takes?.(value) ? sent : moved).push([keyword, value]);
  }
  return describeRules(Object.fromEntries(sent), Object.fromEntries(moved));
}

export const oneOf =
  (...allowed: unknown[]) =>
  (value: unknown) =>
    allowed.includes(value);
