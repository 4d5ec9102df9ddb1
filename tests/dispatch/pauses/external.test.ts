import { outcomes } from '../journal/shop';
import { desk, SIZE } from './desk';

it("hands the call to the client, and takes the first result in the method's place", async () => {
  const { act, attempt, runs } = desk({ external: true });
  expect((await act()).external).toEqual({ arguments: { cents: 500 } });
  const results = await attempt({ result: { photo: 1 } });
  expect(results).toMatchObject([
    { status: 'ok', text: '{"photo":1}', value: { photo: 1 } },
    { status: 'ok' },
  ]);
  expect([await attempt({ error: 'Late.' }), runs]).toEqual([results, []]);
});

it("gives the model the client's error", async () => {
  const { act } = desk({ external: true });
  await act();
  expect((await act({ error: 'No camera.' })).error).toEqual({
    code: 'tool_error',
    message: 'No camera.',
  });
});

it("passes the client's result through middleware", async () => {
  const middleware = async (_call, _context, next) => ({ ...(await next()), text: 'redacted' });
  const { act } = desk({ external: true }, { middleware });
  await act();
  expect((await act({ result: 'secret' })).text).toBe('redacted');
});

it.each([
  [true, 'waits for the client'],
  [{ result: 'x'.repeat(200) }, 'larger than 100 bytes'],
])('stays pending after %j', async (decision, problem) => {
  const { act, runs } = desk({ external: true }, { limits: { maxArgumentBytes: 100 } });
  const held = await act();
  expect([await act(decision), runs]).toEqual([
    { ...held, problems: expect.stringContaining(problem) },
    [],
  ]);
});

it('never enters the method, also where the batch cannot pause', async () => {
  const { dispatcher, calls, runs } = desk({ external: true }, { approve: () => true });
  expect([outcomes(await dispatcher.dispatch(calls)), runs]).toEqual([['denied', 'ok'], []]);
});

it('is not handed over from behind a paused call, nor takes a result before it was', async () => {
  const { dispatcher } = desk({ external: true });
  const calls = ['a', 'b'].map((id) => ({ id, name: 'act' }));
  const attempt = (decisions) => dispatcher.dispatch(calls, { idempotencyKey: 'k', decisions });
  expect((await attempt()).map(({ external }) => !!external)).toEqual([true, false]);
  const results = await attempt({ a: { result: 1 }, b: { result: 2 } });
  expect([outcomes(results), results[1].external]).toEqual([['ok', 'pending'], { arguments: {} }]);
});

describe('after a question and an approval', () => {
  function staged() {
    const world = { stock: 3 };
    const ask = () => ({ ...SIZE, message: `${world.stock} left. Which size?` });
    return { world, ...desk({ ask, approval: true, preview: () => world.stock, external: true }) };
  }

  it('gets the answer and the edit, whatever the client then changes', async () => {
    const { act, world } = staged();
    await act();
    await act({ answer: 'L' });
    expect((await act({ arguments: { cents: 5 } })).external).toEqual({
      arguments: { cents: 5 },
      answer: 'L',
    });
    world.stock--;
    expect((await act(false)).external).toBeDefined();
    expect((await act({ result: 'ordered' })).text).toMatch(/\{"cents":5\}\nordered$/);
  });

  it('is not handed over if the preview has changed', async () => {
    let total = 20;
    const { act } = desk({ approval: true, preview: () => total, external: true });
    await act();
    total = 2_000;
    expect((await act(true)).error.code).toBe('denied');
  });
});
