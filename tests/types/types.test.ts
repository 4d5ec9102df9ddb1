// The files in uses/ hold right uses, and wrong ones under @ts-expect-error, which fails if unused.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { root } from '../support/user-project';

it.each(['typescript', 'typescript7'])('%s takes the right uses and no wrong one', (compiler) => {
  const tsc = join(root, 'node_modules', compiler, 'bin/tsc');
  const { status, stdout } = spawnSync(process.execPath, [tsc, '-p', join(__dirname, 'uses')], {
    encoding: 'utf8',
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
