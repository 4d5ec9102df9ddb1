import type { TransformFnParams, TypeMetadata } from 'class-transformer';
import type { MetadataStorage } from 'class-transformer/types/MetadataStorage';
import { isThenable } from '../runtime/promises';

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

/** A property's `@Type`. */
export function typeDecoratorOf(target: Target, key: string): TypeMetadata | undefined {
  return transformerStorage.findTypeMetadata(target, key);
}

/** The properties with `@Type` or `@Transform`, which the storage has no method to list. */
export function transformedKeysOf(lineage: readonly object[]): string[] {
  const { _typeMetadatas, _transformMetadatas } = transformerStorage as unknown as Tables;
  return [_typeMetadatas, _transformMetadatas].flatMap((table) =>
    lineage.flatMap((type) => [...((table.get(type) as Map<string, unknown>)?.keys() ?? [])]),
  );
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
  const undo = [...storages].map((storageOf) => {
    const storage = storageOf() as unknown as Pick<MetadataStorage, 'findTransformMetadatas'>;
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

/** The storage's private maps, each keyed by class. */
const TABLES = [
  '_typeMetadatas',
  '_transformMetadatas',
  '_exposeMetadatas',
  '_excludeMetadatas',
] as const;

type Tables = Record<(typeof TABLES)[number], Map<unknown, unknown>>;

type Build = { defaultMetadataStorage: Tables };

const nodeBuild = require('class-transformer/cjs/storage.js') as Build;

/**
 * class-transformer does not export its storage, and each of its builds has one. Node loads the
 * first; a bundler may pick any. The paths are written out so that bundlers can follow them.
 */
function* builds(): Generator<Build> {
  yield nodeBuild;
  try {
    yield require('class-transformer/esm5/storage.js') as Build;
    yield require('class-transformer/esm2015/storage.js') as Build;
  } catch {
    // Node cannot load the last two. Inside a `try`, bundlers do not make them static imports.
  }
}

/** The storage that the package's decorators write to, found by applying one of them. */
function liveStorage(): Tables {
  const { Exclude } = require('class-transformer') as typeof import('class-transformer');
  class Probe {}
  Exclude()(Probe);
  for (const { defaultMetadataStorage: storage } of builds()) {
    if (storage._excludeMetadatas.delete(Probe)) return storage;
  }
  throw new Error(
    "toolbind cannot reach class-transformer's metadata, so it could not honour @Exclude. In " +
      "your bundler's settings, treat class-transformer and the paths below it alike: bundle " +
      'them all, or make them all external with /^class-transformer(\\/|$)/.',
  );
}

/**
 * Copies of toolbind in one process share their tools, so they share their storages too: a class
 * from another bundle was decorated by that bundle's class-transformer.
 */
function sharedStorages(): ReadonlySet<() => Tables> {
  const scope = globalThis as unknown as Record<symbol, Set<() => Tables> | undefined>;
  // Found on first use, since that loads the whole of class-transformer.
  let own: Tables | undefined;
  const storages = (scope[Symbol.for('toolbind.transformerStorages.1')] ??= new Set());
  return storages.add(() => (own ??= liveStorage()));
}

const storages = sharedStorages();

/** The methods of class-transformer's storage, reading from the tables of all storages. */
function joinedStorage(): MetadataStorage {
  const tables = TABLES.map((table) => {
    const get = (target: unknown) => {
      for (const storage of storages) {
        const metadata = storage()[table].get(target);
        if (metadata !== undefined) return metadata;
      }
      return undefined;
    };
    return [table, { get, has: (target: unknown) => get(target) !== undefined }] as const;
  });
  const methods = Object.create(nodeBuild.defaultMetadataStorage) as MetadataStorage;
  return Object.assign(methods, Object.fromEntries(tables));
}

/** What `@Type`, `@Transform`, `@Expose` and `@Exclude` recorded. For reading only. */
const transformerStorage = joinedStorage();
