import { spawnSync } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { Tool } from 'toolbind';
import { ABOUT, dispatcherOf, outcomes } from '../support/tools';
import { root } from '../support/user-project';

class Counter extends EventEmitter {
  private count = 0;
  @Tool(ABOUT) next() {
    return ++this.count;
  }
}
const twoCalls = [{ name: 'next' }, { name: 'next' }];
const texts = (results) => results.map((result) => result.text);

describe('a service', () => {
  it('is made once by default', async () => {
    const dispatcher = dispatcherOf(Counter);
    await dispatcher.dispatch(twoCalls);
    expect(texts(await dispatcher.dispatch(twoCalls))).toEqual(['3', '4']);
  });

  it('is resolved once per batch, and not kept', async () => {
    const resolve = jest.fn(async (type) => new type());
    const dispatcher = dispatcherOf(Counter, { resolve });
    await dispatcher.dispatch(twoCalls);
    expect(texts(await dispatcher.dispatch(twoCalls, { state: 'ada' }))).toEqual(['1', '2']);
    expect(resolve.mock.calls.map(([, context]) => context.state)).toEqual([undefined, 'ada']);
  });

  it('is never half built: constructor arguments, also inherited ones, need `resolve`', async () => {
    class Needy extends Counter {
      constructor(readonly db) {
        super();
      }
    }
    class Heir extends Needy {}
    class Provider extends Needy {
      constructor() {
        super('db');
      }
    }
    for (const type of [Needy, Heir]) {
      const onError = jest.fn();
      expect(outcomes(await dispatcherOf(type, { onError }).dispatch([{ name: 'next' }]))).toEqual([
        'internal_error',
      ]);
      expect(onError.mock.calls[0][0].message).toMatch(/has constructor arguments.*\{ resolve:/);
    }
    expect(texts(await dispatcherOf(Provider).dispatch(twoCalls))).toEqual(['1', '2']);
  });

  it.each([
    [() => undefined, /must return an instance of Counter/],
    [() => JSON.parse('{'), /JSON/],
  ])('that the container fails to give is an internal error', async (give, message) => {
    const [resolve, onError] = [jest.fn(give), jest.fn()];
    const results = await dispatcherOf(Counter, { resolve, onError }).dispatch(twoCalls);
    expect(outcomes(results)).toEqual(['internal_error', 'internal_error']);
    expect(resolve).toHaveBeenCalledTimes(1);
    expect(onError.mock.calls[0][0].message).toMatch(message);
  });
});

// In a process of its own, since jest cannot load Inversify, which is ESM only.
it.each(['tsyringe', 'inversify', 'typedi', 'awilix'])(
  "two users in %s's scopes never see each other",
  (name) => {
    const { stdout, stderr } = spawnSync(
      process.execPath,
      [`${root}/build/samples/containers/main.js`, name],
      { encoding: 'utf8' },
    );
    expect({ stdout, stderr }).toMatchObject({
      stdout: 'ada: apples, avocados\nbob: bread, butter\n',
    });
  },
);
