import { ToolInfo, ToolRegistry } from 'toolbind';
import { outcomes } from '../../dispatch/journal/shop';
import { describeWithRedis } from '../../support/redis-server';
import { until } from '../../support/waiting';
import { useFleet } from './fleet';

const PARAMETERS = { type: 'object', properties: { cents: { type: 'integer', minimum: 1 } } };
const SIZE = { message: 'Which size?', schema: { type: 'string', enum: ['S', 'M'] } };
const CALLS = [{ id: 'pay', name: 'pay', arguments: { cents: 500 } }];

describeWithRedis('paused calls on workers', () => {
  const { caller, worker, rawQueue } = useFleet();

  /** A caller with one tool, and the way to start a worker with it. Each side logs its own runs. */
  function desk(behaviour) {
    const runs = [];
    const registryOf = (side) =>
      ToolRegistry.of().register(
        new ToolInfo('pay', 'Pays an amount.', PARAMETERS),
        ({ cents }, { answer }) => (runs.push({ side, cents, answer }), 'paid'),
        behaviour,
      );
    const here = caller({ registry: registryOf('caller') });
    const send = async (pay = undefined) => {
      const decisions = pay === undefined ? undefined : { pay };
      return (await here.dispatch(CALLS, { idempotencyKey: 'k', decisions }))[0];
    };
    return { runs, send, startWorker: () => worker({ registry: registryOf('worker') }) };
  }

  it('run once after a yes to their preview', async () => {
    const { runs, send, startWorker } = desk({ approval: true, preview: () => ({ total: 20 }) });
    startWorker();
    expect((await send()).approval.preview).toEqual({ total: 20 });
    expect(outcomes(await Promise.all([send(true), send(true)]))).toEqual(['ok', 'ok']);
    expect(runs).toEqual([{ side: 'worker', cents: 500 }]);
  });

  it('are denied for good if the preview changes while the job is queued', async () => {
    let total = 20;
    const { runs, send, startWorker } = desk({ approval: true, preview: () => total });
    const queue = rawQueue();
    await send();
    const result = send(true);
    await until(() => queue.getWaitingCount());
    total = 2000;
    startWorker();
    expect((await result).error).toMatchObject({
      code: 'denied',
      message: expect.stringContaining('its preview changed'),
    });
    total = 20;
    expect([await send(true), runs]).toEqual([await result, []]);
  });

  it('run with edited arguments, once those are valid, and say so once', async () => {
    const { runs, send, startWorker } = desk({ approval: true, preview: ({ cents }) => cents });
    startWorker();
    await send();
    expect((await send({ arguments: { cents: 0 } })).problems).toContain('cents');
    expect((await send({ arguments: { cents: 5 } })).text).toBe(
      'The user changed the arguments. The call ran with {"cents":5}\npaid',
    );
    expect(runs).toEqual([{ side: 'worker', cents: 5 }]);
  });

  it('bring their answer to the worker, also past an edit that would not have asked', async () => {
    const ask = ({ cents }) => (cents > 100 ? SIZE : undefined);
    const { runs, send, startWorker } = desk({ ask, approval: true });
    startWorker();
    expect((await send()).question.message).toBe('Which size?');
    expect((await send({ answer: 'XL' })).status).toBe('pending');
    expect((await send({ answer: 'M' })).approval).toBeDefined();
    expect((await send({ arguments: { cents: 5 } })).status).toBe('ok');
    expect(runs).toEqual([{ side: 'worker', cents: 5, answer: 'M' }]);
  });

  it('are denied if the question changes while the job is queued', async () => {
    let question = SIZE;
    const { runs, send, startWorker } = desk({ ask: () => question });
    const queue = rawQueue();
    await send();
    const result = send({ answer: 'M' });
    await until(() => queue.getWaitingCount());
    question = { ...SIZE, message: 'Which size of shoe?' };
    startWorker();
    expect([outcomes([await result]), runs]).toEqual([['denied'], []]);
  });

  it.each([
    [{ approval: true }, false, 'denied', 'did not run'],
    [{ approval: true }, { deny: 'Offer credit.' }, 'denied', 'Offer credit.'],
    [{ external: true }, { result: 'a photo' }, 'ok', 'a photo'],
    [{ external: true }, { error: 'No camera.' }, 'tool_error', 'No camera.'],
  ])('with %j need no worker after %j', async (behaviour, decision, outcome, text) => {
    const { runs, send } = desk(behaviour);
    expect((await send()).status).toBe('pending');
    const result = await send(decision);
    expect([outcomes([result]), runs]).toEqual([[outcome], []]);
    expect(result.text).toContain(text);
  });
});
