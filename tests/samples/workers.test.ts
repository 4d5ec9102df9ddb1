import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describeWithRedis, useRedis } from '../support/redis-server';
import { root } from '../support/user-project';

describeWithRedis('the workers sample', () => {
  const redis = useRedis();
  const run = (url) =>
    spawnSync(process.execPath, [join(root, 'build/samples/workers/main.js')], {
      encoding: 'utf8',
      env: { ...process.env, REDIS_URL: url },
      timeout: 60_000,
    });

  it('builds the reports in other processes, publishes them, and ends by itself', () => {
    const { status, stdout, stderr, pid } = run(redis.url);
    expect([status, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/started in process \d+/);
    expect(stdout).not.toContain(`process ${pid}\n`);
    expect(stdout.trim().split('\n').slice(-5)).toEqual([
      ...['north', 'east', 'south', 'west'].map((name) => `The ${name} report of acme is ready.`),
      'Published for acme.',
    ]);
  });

  it('asks for a Redis URL rather than assume one', () => {
    expect(run('')).toMatchObject({ status: 1, stderr: expect.stringContaining('REDIS_URL') });
  });
});
