import { Exclude } from 'class-transformer';
import { Dispatcher, MemoryJournal, Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf, gatedTools, outcomes, write } from '../support/tools';

class User {
  name = 'Ann';
  @Exclude() password = 'hunter2';
}

const registry = ToolRegistry.of().register(new ToolInfo('write', ABOUT), () => new User());

afterEach(() => jest.useRealTimers());

it('a gap in the list of middleware skips no layer behind it', async () => {
  const layer = jest.fn((_call, _context, next) => next());
  const dispatcher = new Dispatcher({ registry, middleware: [undefined, layer, false] });
  expect(outcomes(await dispatcher.dispatch([write(1)]))).toEqual(['ok']);
  expect(layer).toHaveBeenCalledTimes(1);
});

it.each([
  ['turns into an error', () => ({ status: 'error', error: { code: 'denied', message: 'No.' } })],
  ['adds its own data to', ({ value }) => ({ audit: { user: value, at: 1n, undo() {} } })],
])('a result that middleware %s is sent and recorded without what is hidden', async (_, more) => {
  const [journal, events] = [new MemoryJournal(), []];
  const recorded = jest.spyOn(journal, 'replace');
  const middleware = (_call, _context, next) =>
    next().then((result) => ({ ...result, ...more(result) }));
  await new Dispatcher({ registry, journal, middleware }).dispatch([write(1)], {
    idempotencyKey: 'k',
    onEvent: (event) => events.push(event),
  });
  expect(events.filter(({ type }) => type === 'result')).toMatchObject([{ ran: true }]);
  expect(JSON.stringify(recorded.mock.calls)).toMatch('Ann');
  expect(JSON.stringify([events, recorded.mock.calls])).not.toMatch('hunter2');
});

it('a recorded result that middleware gave is kept from a caller whom authorize refuses', async () => {
  const dispatcher = new Dispatcher({
    registry,
    principal: () => 'ann',
    authorize: (_call, { state }) => state === 'owner',
    middleware: ({ name }) => ({ id: '', name, status: 'ok', text: 'Cached.', value: 'Cached.' }),
  });
  const attempt = (state) => dispatcher.dispatch([write(1)], { idempotencyKey: 'k', state });
  const results = [await attempt('owner'), await attempt('guest'), await attempt('owner')];
  expect(outcomes(results.flat())).toEqual(['ok', 'denied', 'ok']);
});

it.each([
  ['resolve', 'ok'],
  ['middleware', 'timeout'],
])('after a timeout in a hanging %s, the next call with its lock is %s', async (hook, outcome) => {
  jest.useFakeTimers();
  class Orders {
    @Tool({ description: ABOUT, lock: () => 'order' }) cancel() {}
  }
  const [dispatcher, calls] = [dispatcherOf(Orders, { timeoutMs: 100 }), [{ name: 'cancel' }]];
  const hanging = dispatcher.with({ [hook]: () => new Promise(() => {}) });
  const results = hanging.dispatch(calls).then(() => dispatcher.dispatch(calls));
  await jest.advanceTimersByTimeAsync(300);
  expect(outcomes(await results)).toEqual([outcome]);
});

it('a delegate that has answered is not asked to withdraw the call', async () => {
  jest.useFakeTimers();
  const result = { id: '', name: '', status: 'ok', text: 'Paid.', value: undefined };
  // The call is no longer in its queue, which is all that this one looks at.
  const queue = { name: 'queue', run: async () => ({ result, ran: true }), withdraw: () => true };
  const middleware = (_call, { handOver }) => handOver(queue).then(() => new Promise(() => {}));
  const results = gatedTools({ middleware, timeoutMs: 100 }).dispatcher.dispatch([write(1)]);
  await jest.advanceTimersByTimeAsync(100);
  expect((await results)[0].text).not.toMatch('did not run');
});
