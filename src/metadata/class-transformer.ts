import { types } from 'node:util';
import type { TransformFnParams, TypeMetadata } from 'class-transformer';
import type { MetadataStorage } from 'class-transformer/types/MetadataStorage';
import { isThenable } from '../runtime/promises';
import { findAllStorages, joinedStorage, storages, type Tables } from './transformer-storages';

/** Loaded from its own file, since the package's root would load all its decorators. */
export const { TransformationType } = require('class-transformer/cjs/enums/index.js') as Pick<
  typeof import('class-transformer'),
  'TransformationType'
>;

export type Direction = import('class-transformer').TransformationType;

/** A class. The storage's own type for one would put a deep import into the public types. */
export type Target = NewableFunction;

/** Runs a property's `@Transform` callbacks on its value. `obj` is the object that holds it. */
export interface Transform {
  (value: unknown, obj: object): unknown;
  /** One of the callbacks is an async function. */
  readonly isAsync: boolean;
}

/** class-transformer's rule: a decorator with groups applies only when one of them is asked for. */
const applies = (wanted: readonly string[], groups?: readonly string[]) =>
  !groups?.length || groups.some((group) => wanted.includes(group));

export function transformOf(
  target: Target,
  key: string,
  type: Direction,
  groups: readonly string[] = [],
): Transform | undefined {
  const steps = joinedStorage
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
  const isAsync = steps.some((step) => types.isAsyncFunction(step.transformFn));
  return Object.assign((value: unknown, obj: object) => runFrom(0, value, obj), { isAsync });
}

/** What to wait for, if a callback is async or maps a list with an async function. */
export function promiseIn(answer: unknown): Promise<unknown> | undefined {
  if (Array.isArray(answer) && answer.some(isThenable)) return Promise.all(answer);
  return isThenable(answer) ? Promise.resolve(answer) : undefined;
}

/** What `@Expose` and `@Exclude` say of a class's properties in one direction. */
export function exposureOf(target: Target, type: Direction, groups: readonly string[] = []) {
  findAllStorages();
  const exposed = joinedStorage.getExposedProperties(target, type);
  const excluded = joinedStorage.getExcludedProperties(target, type);
  const onlyExposed = joinedStorage.getStrategy(target) === 'excludeAll';
  const optionsOf = (key: string) => joinedStorage.findExposeMetadata(target, key)?.options;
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

/** A property's `@Type`. */
export function typeDecoratorOf(target: Target, key: string): TypeMetadata | undefined {
  return joinedStorage.findTypeMetadata(target, key);
}

/** The properties with `@Type` or `@Transform`, which the storage has no method to list. */
export function transformedKeysOf(lineage: readonly object[]): string[] {
  const { _typeMetadatas, _transformMetadatas } = joinedStorage as unknown as Tables;
  const keys: string[] = [];
  for (const table of [_typeMetadatas, _transformMetadatas]) {
    for (const type of lineage)
      keys.push(...((table.get(type) as Map<string, unknown>)?.keys() ?? []));
  }
  return keys;
}

/**
 * Runs `work`, and tells `onRun` of each `@Transform` callback that class-transformer runs for it
 * while it writes an object. Nothing else says whether a `toJSON` has applied them already. The
 * storages are as they were by the time this returns.
 */
export function watchTransforms<T>(
  work: () => T,
  onRun: (holder: object, key: string, output: unknown) => void,
): T {
  const watched = (run: (params: TransformFnParams) => unknown) => (params: TransformFnParams) => {
    const output = run(params);
    if (params.type === TransformationType.CLASS_TO_PLAIN)
      onRun(params.obj as object, params.key, output);
    return output;
  };
  const undo = storages().map((tables) => {
    const storage = tables as unknown as Pick<MetadataStorage, 'findTransformMetadatas'>;
    const find = storage.findTransformMetadatas;
    storage.findTransformMetadatas = (...query) =>
      find
        .apply(storage, query)
        .map((step) => ({ ...step, transformFn: watched(step.transformFn) }));
    return () => (storage.findTransformMetadatas = find);
  });
  try {
    return work();
  } finally {
    for (const restore of undo.reverse()) restore();
  }
}
