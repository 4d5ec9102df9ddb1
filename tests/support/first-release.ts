import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describeIf } from './corpus';
import { root } from './user-project';

const COMMIT = '06ef1dc';

/** A shallow clone or an unpacked archive lacks the commit. */
export const describeWithFirstRelease = describeIf(
  spawnSync('git', ['cat-file', '-e', COMMIT], { cwd: root }).status === 0,
);

/** The source of version 0.1.0, from the repository's history, for the enclosing `describe`. */
export function useFirstRelease() {
  let folder;
  beforeAll(() => {
    mkdirSync(join(root, 'build'), { recursive: true });
    folder = mkdtempSync(join(root, 'build/first-release-'));
    const options = { cwd: root, maxBuffer: Infinity };
    const input = execFileSync('git', ['archive', COMMIT, 'src', 'decorators'], options);
    execFileSync('tar', ['-x', '-C', folder], { input });
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return { load: (path = 'src') => require(join(folder, path)) };
}
