import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

it('the public declarations are those in the committed report', () => {
  const script = join(__dirname, 'api-report.cjs');
  const { status, stdout, stderr } = spawnSync(process.execPath, [script], { encoding: 'utf8' });
  if (status !== 0) throw new Error(`If this is meant, run "npm run api".\n${stdout}${stderr}`);
  expect(stdout).toContain('TypeScript');
});
