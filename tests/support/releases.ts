import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describeIf } from './corpus';
import { root } from './user-project';

const COMMITS = { 0.1: '06ef1dc', 0.2: 'c4f62b1' };

/** A shallow clone or an unpacked archive lacks the commits. */
export const describeWithReleases = describeIf(
  spawnSync('git', ['cat-file', '-e', COMMITS['0.1']], { cwd: root }).status === 0,
);

/** The source of an earlier version, from the repository's history, for the enclosing `describe`. */
export function useRelease(version) {
  let folder;
  beforeAll(() => {
    mkdirSync(join(root, 'build'), { recursive: true });
    folder = mkdtempSync(join(root, 'build/release-'));
    const options = { cwd: root, maxBuffer: Infinity };
    const input = execFileSync('git', ['archive', COMMITS[version], 'src', 'decorators'], options);
    execFileSync('tar', ['-x', '-C', folder], { input });
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return { load: (path = 'src') => require(join(folder, path)) };
}
