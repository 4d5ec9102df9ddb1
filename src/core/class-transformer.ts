import type { MetadataStorage } from 'class-transformer/types/MetadataStorage';
import { isThenable } from './maybe-promise';
import { transformerStorage } from './transformer-storage';

/** The package's root would load all its decorators. */
export const { TransformationType } = require('class-transformer/cjs/enums/index.js') as Pick<
  typeof import('class-transformer'),
  'TransformationType'
>;

export type Direction = import('class-transformer').TransformationType;

/** The classes that the storage is keyed by. */
export type Target = Parameters<MetadataStorage['getStrategy']>[0];

/** Runs a property's `@Transform` callbacks on its value. `obj` is the object that holds it. */
export type Transform = (value: unknown, obj: object) => unknown;

/** class-transformer's rule: a decorator with groups applies only when one of them is asked for. */
const applies = (wanted: readonly string[], groups?: readonly string[]) =>
  !groups?.length || groups.some((group) => wanted.includes(group));

export function transformOf(
  target: Target,
  key: string,
  type: Direction,
  groups: readonly string[] = [],
): Transform | undefined {
  const steps = transformerStorage
    .findTransformMetadatas(target, key, type)
    .filter((step) => applies(groups, step.options?.groups));
  if (steps.length === 0) return undefined;
  const options = { groups: groups.length > 0 ? [...groups] : undefined };

  function runFrom(index: number, value: unknown, obj: object): unknown {
    const answer: unknown = steps[index]!.transformFn({ value, key, obj, type, options });
    if (index === steps.length - 1) return answer;
    const next = (settled: unknown) => runFrom(index + 1, settled, obj);
    const promise = answer === value ? undefined : promiseIn(answer);
    return promise ? promise.then(next) : next(answer);
  }
  return (value, obj) => runFrom(0, value, obj);
}

/** What to wait for, if a callback is async or maps a list with an async function. */
export function promiseIn(answer: unknown): Promise<unknown> | undefined {
  if (Array.isArray(answer) && answer.some(isThenable)) return Promise.all(answer);
  return isThenable(answer) ? Promise.resolve(answer) : undefined;
}

/** What `@Expose` and `@Exclude` say of a class's properties in one direction. */
export function exposureOf(target: Target, type: Direction, groups: readonly string[] = []) {
  const exposed = transformerStorage.getExposedProperties(target, type);
  const excluded = transformerStorage.getExcludedProperties(target, type);
  const onlyExposed = transformerStorage.getStrategy(target) === 'excludeAll';
  const optionsOf = (key: string) => transformerStorage.findExposeMetadata(target, key)?.options;
  return {
    exposed,
    excluded,
    hides: (key: string): boolean =>
      excluded.includes(key) ||
      (onlyExposed && !exposed.includes(key)) ||
      !applies(groups, optionsOf(key)?.groups),
    /** The property's name in JSON. */
    nameOf(this: void, key: string): string {
      const { name = key, toPlainOnly } = optionsOf(key) ?? {};
      return toPlainOnly && type === TransformationType.PLAIN_TO_CLASS ? key : name;
    },
  };
}
