import fc from 'fast-check';
import { Dispatcher, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { RedisJournal } from 'toolbind/redis';
import { describeWithRedis, useRedis } from '../../support/redis-server';
import { ABOUT, settle } from '../../support/tools';

const decision = fc.constantFrom(
  ...[undefined, true, true, false, { deny: 'No.' }, { answer: 'wrong kind' }],
  ...[1, 2, 0].map((cents) => ({ arguments: { cents } })),
);
const attempt = fc.record({ decision, hops: fc.array(fc.nat(4), { maxLength: 12 }) });
const scenario = fc.record({
  attempts: fc.array(attempt, { minLength: 2, maxLength: 5 }),
  /** The total changes after this many journal operations. */
  changeAt: fc.option(fc.nat(25), { freq: 2 }),
});

const parameters = { type: 'object', properties: { cents: { type: 'integer', minimum: 1 } } };
const calls = [
  { id: 'a', name: 'refund', arguments: { cents: 500 } },
  { id: 'b', name: 'mail' },
];
let batches = 0;

async function play(journal, { attempts, changeAt }) {
  const [order, runs, idempotencyKey] = [{ total: 20 }, [], `race ${batches++}`];
  const refund = async ({ cents }) => {
    runs.push({ cents, total: order.total });
    order.total = 0;
    await settle();
    return cents;
  };
  const registry = ToolRegistry.of()
    .register(new ToolInfo('refund', ABOUT, parameters), refund, {
      approval: true,
      preview: () => order.total,
    })
    .register(new ToolInfo('mail', ABOUT), () => void runs.push('mail'));

  const [held] = await new Dispatcher({ registry, journal }).dispatch(calls, { idempotencyKey });
  let [operations, isStarting] = [0, false];
  /** One process, whose way to the journal is sometimes slow. */
  function resume({ decision, hops = [] }) {
    const left = [...hops];
    const slow =
      (method) =>
      async (...args) => {
        // The preview has just been checked. Only a lock could keep it true from here on.
        isStarting ||= args[0].status === 'running';
        for (let hop = left.pop() ?? 0; hop > 0; hop--) await settle();
        if (operations++ === changeAt) {
          // Redis may answer several processes at once. One that is past its check must get this far.
          await settle();
          if (!isStarting) order.total = 2_000;
        }
        return journal[method](...args);
      };
    const own = Object.fromEntries(
      ['add', 'replace', 'get', 'read', 'renew'].map((name) => [name, slow(name)]),
    );
    const decisions = decision === undefined ? undefined : { a: decision };
    return new Dispatcher({ registry, journal: own }).dispatch(calls, {
      idempotencyKey,
      decisions,
    });
  }
  const raced = await Promise.all(attempts.map(resume));
  return { held, raced, runs, final: await resume({ decision: true }) };
}

async function check(journal, numRuns) {
  const endings = new Set();
  const property = fc.asyncProperty(scenario, async (chosen) => {
    const { held, raced, runs, final } = await play(journal, chosen);
    const refunds = runs.filter((run) => run !== 'mail');
    expect(runs).toEqual([...refunds, 'mail']);
    expect(refunds).toHaveLength(final[0].status === 'ok' ? 1 : 0);
    const offered = [500, ...chosen.attempts.map(({ decision }) => decision?.arguments?.cents)];
    for (const { cents, total } of refunds) {
      expect(total).toBe(held.approval.preview);
      expect([offered, final[0].value]).toEqual([expect.arrayContaining([cents]), cents]);
      expect(cents).toBeGreaterThan(0);
    }
    for (const results of raced) {
      if (results[0].status === 'pending') expect(results[0].approval).toEqual(held.approval);
      else expect(results).toEqual(final);
    }
    endings.add(
      /changed the arguments|preview changed|denied|^500$/.exec(
        final[0].text.replace(/.*because its /, ''),
      )[0],
    );
  });
  await fc.assert(property, { seed: 13, numRuns });
  expect([...endings].sort()).toEqual([
    '500',
    'changed the arguments',
    'denied',
    'preview changed',
  ]);
}

const PROPERTY = 'raced repeats, decisions, edits and previews run what was shown or edited, once';

it(`${PROPERTY}, in memory`, () => check(new MemoryJournal(), 120));

describeWithRedis('on Redis', () => {
  const redis = useRedis();
  it(PROPERTY, () => check(new RedisJournal(redis.client), 80));
});
