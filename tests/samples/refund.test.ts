import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describeWithRedis, useRedis } from '../support/redis-server';
import { root } from '../support/user-project';

describeWithRedis('the refund sample', () => {
  const redis = useRedis();
  const run = (args, url = redis.url) =>
    spawnSync(process.execPath, [join(root, 'build/samples/refund/main.js'), ...args], {
      encoding: 'utf8',
      env: { ...process.env, REDIS_URL: url },
    });

  it('pauses in one process, refunds in a second, and only repeats itself in a third', () => {
    expect(run(['request', 'case-1']).stdout).toBe(
      'refund: pending: Waiting for approval.\n' +
        '  to approve: {"order":"A-1042","cents":12900}\n' +
        'tellCustomer: pending: Waiting for an earlier call to be approved.\n',
    );
    const effects =
      '[payments] 12900 cents leave the account\n[mail] We have reviewed your case.\n';
    const results = 'refund: ok: Refunded 12900 cents of order A-1042.\ntellCustomer: ok: Sent.\n';
    expect(run(['approve', 'case-1']).stdout).toBe(effects + results);
    expect(run(['approve', 'case-1']).stdout).toBe(results);
  });

  it('goes on without the refund when it is denied', () => {
    run(['request', 'case-2']);
    const { stdout } = run(['deny', 'case-2']);
    expect(stdout).toMatch(/^\[mail\].*\nrefund: error: The call was denied/);
  });

  it('asks for a Redis URL rather than assume one', () => {
    const stderr = expect.stringContaining('REDIS_URL');
    expect(run(['request', 'case-3'], '')).toMatchObject({ status: 1, stderr });
  });
});
