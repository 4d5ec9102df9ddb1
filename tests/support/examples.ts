// A ```ts block is an excerpt of the file that a comment above it names, or else a whole program.
// A ```text block right after a program is what it prints.
import { execFileSync, spawnSync } from 'node:child_process';
import { describeIf } from './corpus';
import { root } from './user-project';

const BLOCK = /(?:<!-- from (\S+) -->\s+)?^```ts\n([^]*?)^```\n(?:\s*```text\n([^]*?)^```)?/gm;

/** The examples of these pages, each named after its page and its place there. */
export const examplesIn = (pages, read) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(BLOCK)].map(([, from, code, output], index) => ({
      name: `${page.replace(/\W/g, '-')}-${index + 1}`,
      ...{ from, code, output },
    })),
  );

/** Release 0.2.0. A program that follows its manual must keep working. */
const RELEASE = 'c4f62b1';
const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' });

/** A shallow clone or an unpacked archive lacks the commit. */
const hasRelease = spawnSync('git', ['cat-file', '-e', RELEASE], { cwd: root }).status === 0;
export const describeWithRelease = describeIf(hasRelease);

export const readReleased = (path) => git('show', `${RELEASE}:${path}`);

/** The release's pages for users, or none without the commit. */
export function releasedPages() {
  if (!hasRelease) return [];
  const files = git('ls-tree', '-r', '--name-only', RELEASE, 'README.md', 'docs').split('\n');
  return files.filter((file) => file.endsWith('.md') && file !== 'docs/architecture.md');
}
