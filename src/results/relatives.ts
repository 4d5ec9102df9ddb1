import { types } from 'node:util';
import { type ClassRules, type Declared, fieldOf, rulesOf } from './class-rules';
import { kindOf } from './kinds';
import { entitiesIn, storedValuesOf } from './orms';

/** A value, and the class that `@Type` declares for it. */
export type Found = [value: unknown, declared?: Declared];

/** How many relations are followed: `order.user.company.owner` has three. */
const MOST_STEPS = 3;

export const itemsIn = (value: object): Iterable<unknown> | undefined =>
  Array.isArray(value) || types.isSet(value) ? value : entitiesIn(value);

/**
 * These objects, and the records that their properties lead to. Only their own lists are followed:
 * a relation's list often leads back to every other row, and each row would then read them all.
 */
export function relativesOf(objects: [object, Declared | undefined][]): Found[] {
  const relatives = new Map(objects);
  let latest = objects;
  for (let step = 1; step <= MOST_STEPS; step++) {
    const relations = latest.flatMap(([object, declared]) =>
      relationsOf(object, rulesOf(object, declared), step === 1),
    );
    latest = [];
    for (const [relation, declared] of relations) {
      if (relatives.has(relation)) continue;
      relatives.set(relation, declared);
      latest.push([relation, declared]);
    }
  }
  return [...relatives];
}

function relationsOf(holder: object, rules: readonly ClassRules[], withLists: boolean) {
  if (!isOfRecordKind(holder) || itemsIn(holder)) return [];
  return Object.entries(storedValuesOf(holder)).flatMap(([key, value]: [string, unknown]) => {
    if (typeof value !== 'object' || value === null) return [];
    const items = types.isMap(value) ? value.values() : itemsIn(value);
    // A MikroORM reference is a list of one.
    const isSingle = !items || (Array.isArray(items) && items.length === 1);
    if (!isSingle && !withLists) return [];
    const declared = fieldOf(rules, key)?.declaredIn?.(holder);
    return [...(items ?? [value])].filter(isOfRecordKind).map((item) => [item, declared] as const);
  });
}

const isOfRecordKind = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && kindOf(value) === 'record';
