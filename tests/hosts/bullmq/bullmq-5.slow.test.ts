import { join } from 'node:path';
import { describeWithRedis } from '../../support/redis-server';
import { installedProject } from '../../support/installs';
import { root } from '../../support/user-project';

describeWithRedis('on the oldest BullMQ that is supported', () => {
  it.each(['tool-queue', 'interruptions', 'pauses'])('%s.test.ts passes', (suite) => {
    const project = installedProject('oldest');
    const base = require('../../../jest.config');
    const moduleNameMapper = {
      ...base.moduleNameMapper,
      '^bullmq(/package.json)?$': join(project.folder, '../node_modules/bullmq$1'),
    };
    const config = JSON.stringify({ ...base, rootDir: root, moduleNameMapper });
    const jest = [require.resolve('jest/bin/jest'), '--runInBand', '--config', config];
    // BullMQ 5 itself does not take a bare node-redis client.
    jest.push('--testNamePattern', '^(?!.*client of node-redis)');
    const file = join(__dirname, `${suite}.test.ts`);
    const { status, stderr } = project.run(process.execPath, [...jest, file], { cwd: root });
    expect(stderr).toMatch(/Tests: +(1 skipped, )?\d+ passed/);
    expect(status).toBe(0);
  });
});
