// This checkout beside release 0.1.0, which is built from the repository's history.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { interleaved, printTable } from './measure';

const RELEASE = '06ef1dc';
const ROUNDS = 41;

const root = join(__dirname, '../..');

function buildRelease(): string {
  const folder = join(root, 'build', `release-${RELEASE}`);
  if (existsSync(join(folder, 'dist'))) return folder;
  mkdirSync(folder, { recursive: true });
  const archive = execFileSync('git', ['archive', RELEASE], { cwd: root, maxBuffer: Infinity });
  execFileSync('tar', ['-x', '-C', folder], { input: archive });
  const tsc = require.resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', join(folder, 'tsconfig.build.json')]);
  return folder;
}

export async function againstRelease(): Promise<void> {
  const folders = [buildRelease(), root];
  const rows = [];
  for (const workload of ['No validators', 'Flat', 'Nested']) {
    // Two copies in one process would share their decorators' records, and the JIT's feedback.
    const children = folders.map((folder) =>
      fork(join(__dirname, 'one-call.js'), [folder, workload]),
    );
    const rounds = children.map((child) => async () => {
      child.send('measure');
      return (await once(child, 'message'))[0] as number;
    });
    const [before = NaN, now = NaN] = await interleaved(ROUNDS, rounds);
    for (const child of children) child.disconnect();
    rows.push([
      workload,
      `${before.toFixed(2)} µs`,
      `${now.toFixed(2)} µs`,
      `${(now / before).toFixed(2)}x`,
    ]);
  }
  printTable('One call, beside 0.1.0', [['Call', '0.1.0', 'Now', 'Ratio'], ...rows]);
}
