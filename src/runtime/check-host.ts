// npm refuses an install over an optional peer's range even if the peer is never used. So the
// ranges in package.json allow everything, and each subpath checks its host here as it loads.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import majorOf from 'semver/functions/major';
import satisfies from 'semver/functions/satisfies';
import { messageOf, warn } from './messages';

/** What is read of a host's package.json. */
export interface Manifest {
  version: string;
}

/** A package that an integration is built on. Each `require` is written out, for bundlers. */
export interface Host {
  name: string;
  /** The versions that work, as a semver range. */
  works: string;
  /** The newest major version that is tested. */
  newestMajor: number;
  /** What other versions lack. */
  reason?: string;
  /**
   * Leave it out for an ES module that is needed only later, and give `manifest`. Node cannot
   * `require` one that an `import()` is still loading.
   */
  load?: () => object;
  /** Gives its package.json. Some packages do not export theirs. */
  manifest?: () => Manifest | undefined;
  /** Exports that older versions lack. In a bundle they stand in for a manifest. */
  marks?: readonly string[];
}

/** How Node 20, and later versions, refuse to `require` a module that is still being imported. */
const RACES: unknown[] = ['ERR_INTERNAL_ASSERTION', 'ERR_REQUIRE_ESM_RACE_CONDITION'];

/**
 * Throws if the host is missing or too old, and warns if it is newer than any that is tested.
 * Gives its major version, where that can be read.
 */
export function checkHost(user: string, host: Host): number | undefined {
  const { name, works, newestMajor, reason, marks = [] } = host;
  const needs = `${user} needs ${name} ${works}`;
  const fix = `Run: npm install ${name}@${newestMajor}`;

  let exported: object, manifest: Manifest | undefined;
  try {
    exported = host.load?.() ?? {};
    manifest = host.manifest?.();
  } catch (cause) {
    const [problem] = messageOf(cause).split('\n');
    const { code } = Object(cause) as { code?: string };
    const advice = RACES.includes(code)
      ? `Await the import of ${name} before that of ${user}.`
      : fix;
    const error = new Error(`${needs}, and could not load it (${problem}). ${advice}`, { cause });
    // A program may test for MODULE_NOT_FOUND, to do without an integration.
    throw Object.assign(error, { code });
  }

  const version = (manifest ?? manifestOnDisk(name))?.version;
  if (version === undefined) {
    const missing = marks.find((mark) => !(mark in exported));
    if (missing) throw new Error(`${needs}, and found one without ${missing}. ${fix}`);
    return undefined;
  }
  if (!satisfies(version, works, { includePrerelease: true })) {
    throw new Error(`${needs}, and found ${version}${reason ? `, which ${reason}` : ''}. ${fix}`);
  }
  const major = majorOf(version);
  if (major > newestMajor) {
    warn(
      'TOOLBIND_UNTESTED_HOST',
      `${user} is tested up to ${name} ${newestMajor}, and found ${version}.`,
    );
  }
  return major;
}

/** Looks where Node looks for the package. A module in a bundle has no such paths. */
function manifestOnDisk(name: string): Manifest | undefined {
  const folders = (module.paths as string[] | undefined) ?? [];
  const file = folders.map((folder) => join(folder, name, 'package.json')).find(existsSync);
  return file === undefined ? undefined : (JSON.parse(readFileSync(file, 'utf8')) as Manifest);
}
