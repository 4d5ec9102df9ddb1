import type { Literal } from './model';

/** The values of a list or a TypeScript enum, without a numeric enum's reverse mappings. */
export function enumValues(entity: object): Literal[] {
  if (Array.isArray(entity)) return [...(entity as Literal[])];
  const members = entity as Record<string, Literal>;
  const isReverse = (key: string, value: Literal) =>
    typeof value === 'string' &&
    typeof members[value] === 'number' &&
    String(members[value]) === key;
  const entries = Object.entries(members).filter(([key, value]) => !isReverse(key, value));
  return [...new Set(entries.map(([, value]) => value))];
}
