import type { MetadataStorage } from 'class-transformer/types/MetadataStorage';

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

/** The methods of class-transformer's storage, reading from the tables of all storages. */
function joinedStorage(): MetadataStorage {
  const storages = sharedStorages();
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
export const transformerStorage = joinedStorage();
