import { execFileSync } from 'node:child_process';
import { root } from './user-project';

/** Node's arguments for a program in `fixtures/heavy`, which dies if it needs more than 256 MB. */
export const inSmallHeap = (file, ...args) => [
  ...['--max-old-space-size=256', '--expose-gc'],
  ...[`${root}/tests/fixtures/heavy/${file}`, ...args.map(String)],
];

/** What such a program prints. The time limit only keeps a hang from holding up the suite. */
export function printedInSmallHeap(file, ...args) {
  const options = { encoding: 'utf8', timeout: 170_000 } as const;
  return execFileSync(process.execPath, inSmallHeap(file, ...args), options).trim();
}
