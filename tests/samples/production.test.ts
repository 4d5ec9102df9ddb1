import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeWithPostgres, usePostgres } from '../support/postgres-server';
import { root } from '../support/user-project';

describeWithPostgres('the production guide', () => {
  const postgres = usePostgres();
  const page = readFileSync(join(root, 'docs/production.md'), 'utf8');
  const node = (...args) =>
    spawnSync(process.execPath, args, {
      ...{ cwd: root, encoding: 'utf8' },
      env: { ...process.env, DATABASE_URL: postgres.url },
    });
  const calls = (command, ...args) =>
    node(
      'dist/src/cli/main.js',
      'calls',
      command,
      'build/samples/production/dispatcher.js',
      ...args,
    );

  it('prints what its page shows, and leaves a call that the command resolves', () => {
    const [, stdout] = /```text\n([^]*?)```/.exec(page);
    expect(node('build/samples/production/main.js')).toMatchObject({
      status: 0,
      stdout,
      stderr: '',
    });
    const [{ ref }] = JSON.parse(calls('list', '--status', 'unknown', '--json').stdout).calls;
    expect(calls('resolve', ref, '--ran', 'Booked for Monday.').stdout).toMatch(/status +done/);
  });
});
