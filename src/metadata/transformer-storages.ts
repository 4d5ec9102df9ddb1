// class-transformer does not export its storage, and each build and copy of it has its own. A class
// whose storage is missed would seem to hide nothing, so all are found, or else toolbind refuses.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { MetadataStorage } from 'class-transformer/types/MetadataStorage';
import { ToolDefinitionError } from '../core/errors';

/** The storage's private maps, each keyed by class. */
const TABLES = [
  '_typeMetadatas',
  '_transformMetadatas',
  '_exposeMetadatas',
  '_excludeMetadatas',
] as const;

export type Tables = Record<(typeof TABLES)[number], Map<unknown, unknown>>;

type Build = { defaultMetadataStorage: Tables };

const nodeBuild = require('class-transformer/cjs/storage.js') as Build;

/** Node loads the first build; a bundler may pick any. The paths are written out for bundlers. */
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

const SHARED = 'toolbind.transformerStorages.1';

/**
 * Copies of toolbind in one process share their tools, so they share their storages too: a class
 * from another bundle was decorated by that bundle's class-transformer.
 */
const scope = globalThis as unknown as Record<symbol, Set<() => Tables> | undefined>;
const finders = (scope[Symbol.for(SHARED)] ??= new Set());

// Found on first use, since that loads the whole of class-transformer.
let own: Tables | undefined;
finders.add(() => (own ??= liveStorage()));

export const storages = (): Tables[] => [...new Set([...finders].map((find) => find()))];

const joinedTables = TABLES.map((table) => {
  const get = (target: unknown) => {
    for (const find of finders) {
      const metadata = find()[table].get(target);
      if (metadata !== undefined) return metadata;
    }
    return undefined;
  };
  return [table, { get, has: (target: unknown) => get(target) !== undefined }] as const;
});

/** The methods of class-transformer's storage, over the tables of all storages. For reading only. */
export const joinedStorage = Object.assign(
  Object.create(nodeBuild.defaultMetadataStorage) as MetadataStorage,
  Object.fromEntries(joinedTables),
);

/** By each loaded file that has been looked at, whether it has a storage out of reach. */
const lookedAt = new Map<string, boolean>();
let hasJustLooked = false;

/**
 * Joins the storages of other installed copies, and throws if the application has bundled one
 * without toolbind. Asked whenever a class is first read, since files load at any time.
 */
export function findAllStorages(): void {
  if (hasJustLooked) return;
  const { cache } = createRequire(process.execPath);
  // The main file is added by hand: as an ES module, it is not in the cache.
  for (const file of [process.argv[1] ?? '', ...Object.keys(cache)]) {
    if (!lookedAt.has(file)) {
      const isStorage = /[\\/]class-transformer[\\/]cjs[\\/]storage\.js$/.test(file);
      if (isStorage) finders.add(constant((cache[file]!.exports as Build).defaultMetadataStorage));
      lookedAt.set(file, !file.includes('node_modules') && hasBundledStorage(file));
    }
    if (lookedAt.get(file)) throw outOfReach(`${file} has a copy of class-transformer inside`);
  }
  hasJustLooked = true;
  queueMicrotask(() => (hasJustLooked = false));
}

const constant = (storage: Tables) => () => storage;

/** Whether a file has a storage but no toolbind to share it. Minifiers keep the property's name. */
function hasBundledStorage(file: string): boolean {
  try {
    const source = /\.[cm]?js$/.test(file) ? readFileSync(file, 'latin1') : '';
    return /\._excludeMetadatas\s*=[^;,]*new Map/.test(source) && !source.includes(SHARED);
  } catch {
    return false;
  }
}

/**
 * Throws if no decorator of class-transformer's has been seen. Call it for a class with validators
 * from another build: that comes of bundling, so its class-transformer is likely bundled too.
 */
export function assertStorageIsInUse(): void {
  const isInUse = (storage: Tables) => TABLES.some((table) => storage[table].size > 0);
  if (storages().length > 1 || storages().some(isInUse)) return;
  throw outOfReach('Your classes use another build of class-validator than toolbind does');
}

const outOfReach = (evidence: string) =>
  new ToolDefinitionError(
    `${evidence}, so toolbind could miss @Exclude, @Type and @Transform. Bundle toolbind, ` +
      'class-validator and class-transformer together, or leave all three external and install ' +
      'each once.',
  );
