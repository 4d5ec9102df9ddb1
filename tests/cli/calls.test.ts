import { UnknownOutcomeError } from 'toolbind';
import { RedisJournal } from 'toolbind/redis';
import { callsTo, shop } from '../dispatch/journal/shop';
import { describeWithRedis, useRedis } from '../support/redis-server';
import { commandProject } from './command-project';

describeWithRedis('toolbind calls', () => {
  const redis = useRedis();
  let project, dispatcher, pending, unknown;
  const calls = (command, ...args) => project.toolbind(['calls', command, 'journal.js', ...args]);

  beforeAll(async () => {
    project = commandProject(['ioredis']);
    project.write({
      'journal.js': `const { Redis } = require('ioredis');
        module.exports = new (require('toolbind/redis').RedisJournal)(new Redis('${redis.url}'));`,
    });
    const does = { note: () => Promise.reject(new UnknownOutcomeError('No answer.')) };
    ({ dispatcher } = shop({
      journal: new RedisJournal(redis.client),
      does,
      principal: (id) => id,
    }));
    [pending] = await dispatcher.dispatch(callsTo('refund'), { idempotencyKey: 'a', state: 'ann' });
    [unknown] = await dispatcher.dispatch(callsTo('note'), {
      idempotencyKey: 'b',
      state: 'b\x1b[2Jo\nb',
    });
  });
  afterAll(() => project.remove());

  it('lists a table for people, in which text stays text', () => {
    const { stdout } = calls('list');
    expect(stdout.trim().split('\n')).toEqual([
      expect.stringMatching(/^REF +STATUS +TOOL +PRINCIPAL +CREATED +ARGUMENTS$/),
      expect.stringMatching(new RegExp(`^${pending.ref} +pending +refund +ann .*{"cents":500}$`)),
      expect.stringContaining(`${unknown.ref}  unknown`),
    ]);
    expect(stdout).not.toContain('\x1b');
  });

  it('lists JSON, by status, principal and tool', async () => {
    const filter = ['--status', 'pending', '--principal', 'ann', '--tool', 'refund'];
    expect(JSON.parse(calls('list', ...filter, '--json').stdout)).toEqual({
      calls: [await dispatcher.calls.get(pending.ref)],
    });
  });

  it('denies a pending call, once', async () => {
    const deny = () => calls('deny', pending.ref, '--reason', 'Offer credit.', '--by', 'boss');
    expect(deny().stdout).toMatch(/status +not_run[^]*boss[^]*Offer credit/);
    expect(deny()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Only a pending call'),
    });
  });

  it('resolves an unknown call, if it is told how', () => {
    expect(calls('resolve', unknown.ref).stderr).toContain('--ran <result> or --not-run');
    expect(calls('resolve', unknown.ref, '--ran', 'Noted.').status).toBe(0);
    expect(JSON.parse(calls('show', unknown.ref, '--json').stdout)).toMatchObject({
      status: 'done',
      result: { text: 'Noted.' },
    });
  });
});
