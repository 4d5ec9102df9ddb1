import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, gatedTools, outcomes, read, settle, write } from '../support/tools';

describe('the calls of a batch', () => {
  it('run side by side up to a Sequential one, which runs alone', async () => {
    const { dispatcher, started, end } = gatedTools();
    const results = dispatcher.dispatch([read(1), read(2), write(3), write(4), read(5)]);
    await end(2);
    expect(started).toEqual([1, 2]);
    await end(1);
    expect(started).toEqual([1, 2, 3]);
    await end(3);
    expect(started).toEqual([1, 2, 3, 4]);
    await end(4);
    await end(5);
    expect((await results).map((result) => result.text)).toEqual(['1', '2', '3', '4', '5']);
  });

  it('fill each slot under the cap as it comes free', async () => {
    const { dispatcher, started, end } = gatedTools({ maxConcurrency: 2 });
    const results = dispatcher.dispatch([read(1), read(2), read(3), read(4)]);
    await end(2);
    expect(started).toEqual([1, 2, 3]);
    await end(1, 3);
    await end(4);
    expect(outcomes(await results)).toEqual(['ok', 'ok', 'ok', 'ok']);
  });

  it('each get a result, with missing or repeated ids, whatever their siblings do', async () => {
    const { dispatcher, running, end } = gatedTools({ onError() {} });
    const results = dispatcher.dispatch([
      { ...write(1), id: 'a' },
      { name: 'nope' },
      null,
      { ...write(2), id: 'a' },
    ]);
    await settle();
    running.get(1).reject(new Error('broken'));
    await end(2);
    expect(outcomes(await results)).toEqual([
      'internal_error',
      'unknown_tool',
      'malformed_call',
      'ok',
    ]);
    expect((await results).map((result) => result.id)).toEqual([
      'a',
      'toolbind_1',
      'toolbind_2',
      'a',
    ]);
  });

  it('do not run at all if the reply was cut off', async () => {
    const { dispatcher, started } = gatedTools();
    const cut = { name: 'write', error: { code: 'truncated_call', message: 'Cut.' } };
    expect(outcomes(await dispatcher.dispatch([read(1), write(2), cut]))).toEqual(
      Array(3).fill('truncated_call'),
    );
    expect(started).toEqual([]);
  });
});

describe('the batches of a conversation', () => {
  it('join one order by arrival, and hold up no other conversation', async () => {
    const { dispatcher, started, end } = gatedTools();
    const all = Promise.all([
      dispatcher.dispatch([write(1), read(2)], { conversationId: 'a' }),
      dispatcher.filter(/./).dispatch([read(3), write(4)], { conversationId: 'a' }),
      dispatcher.dispatch([write(9)], { conversationId: 'b' }),
    ]);
    await end(9);
    expect(started).toEqual([1, 9]);
    await end(1);
    await end(3);
    expect(started).toEqual([1, 9, 2, 3]);
    await end(2);
    await end(4);
    expect(outcomes((await all).flat())).toEqual(Array(5).fill('ok'));
  });

  it('can leave the queue by abort without letting the next one jump it', async () => {
    const { dispatcher, started, end } = gatedTools();
    const [controller, conversationId] = [new AbortController(), 'a'];
    const first = dispatcher.dispatch([write(1)], { conversationId });
    const second = dispatcher.dispatch([write(2)], { conversationId, signal: controller.signal });
    const third = dispatcher.dispatch([write(3)], { conversationId });
    controller.abort();
    expect(outcomes(await second)).toEqual(['aborted']);
    await settle();
    expect(started).toEqual([1]);
    await end(1);
    await end(3);
    expect(outcomes([...(await first), ...(await third)])).toEqual(['ok', 'ok']);
  });
});

describe('a tool that dispatches in its own conversation', () => {
  function nested(mode, body) {
    const gated = gatedTools();
    const outer = new ToolInfo('outer', ABOUT).withExecutionMode(mode);
    const registry = ToolRegistry.of(gated.dispatcher.registry).register(outer, (args) =>
      body(dispatch, args),
    );
    const dispatcher = new Dispatcher({ registry, maxConcurrency: 2 });
    const dispatch = (calls) => dispatcher.dispatch(calls, { conversationId: 'a' });
    return { ...gated, dispatch };
  }
  const outer = (n) => ({ name: 'outer', arguments: { n } });

  it.each(Object.values(ExecutionMode))(
    'does not deadlock when %s, and inner writes keep apart',
    async (mode) => {
      const { dispatch, started, end } = nested(mode, (inner, { n }) =>
        inner([n > 1 ? outer(1) : write(n)]),
      );
      const results = dispatch([outer(0), outer(2), write(9)]);
      await settle();
      expect(started).toEqual([0]);
      await end(0);
      await end(1);
      await end(9);
      expect(outcomes(await results)).toEqual(['ok', 'ok', 'ok']);
    },
  );

  it('is not over until the calls that it did not wait for are', async () => {
    const { dispatch, started, end } = nested(
      ExecutionMode.Sequential,
      (inner) => void inner([write(1)]),
    );
    const results = dispatch([outer(0), read(2)]);
    await settle();
    expect(started).toEqual([1]);
    await end(1);
    await end(2);
    expect(outcomes(await results)).toEqual(['ok', 'ok']);
  });

  it('queues like anyone else once its own call has ended', async () => {
    let release;
    const later = new Promise((resolve) => (release = resolve));
    const { dispatch, started, end } = nested(
      ExecutionMode.Sequential,
      (inner) => void later.then(() => inner([write(2)])),
    );
    const results = dispatch([outer(0), write(1)]);
    await settle();
    release();
    await settle();
    expect(started).toEqual([1]);
    await end(1);
    await end(2);
    expect(outcomes(await results)).toEqual(['ok', 'ok']);
  });
});
