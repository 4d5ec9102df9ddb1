import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry, UnknownOutcomeError } from 'toolbind';

const cause = new Error('socket hang up');
const lose = () => Promise.reject(new UnknownOutcomeError('No answer.', { cause }));
const calls = [{ name: 'charge' }, { name: 'ship' }];

function setUp(charge, options = {}, mode = ExecutionMode.Sequential) {
  const [ship, onError, ran] = [jest.fn(), jest.fn(), {}];
  const registry = ToolRegistry.of()
    .register(new ToolInfo('charge', 'Charges the card.').withExecutionMode(mode), charge)
    .register(new ToolInfo('ship', 'Ships the order.'), ship);
  const onEvent = (event) => event.type === 'result' && (ran[event.name] = event.ran);
  const dispatcher = new Dispatcher({ registry, onError, onEvent, ...options });
  return { dispatcher, ship, onError, ran };
}

afterEach(() => jest.useRealTimers());

it.each([[[]], [[(_call, _context, next) => next()]]])(
  'a write that is lost stops its batch, and a repeat of it',
  async (middleware) => {
    const charge = jest.fn(lose);
    const { dispatcher, ship, onError, ran } = setUp(charge, { middleware });
    const results = await dispatcher.dispatch(calls, { idempotencyKey: 'k' });
    expect(results[0].text).toMatch(/^No answer\. Its outcome is unknown/);
    expect(results[1].error.code).toBe('aborted');
    expect(ran).toEqual({ charge: 'unknown', ship: false });
    expect(onError.mock.calls.map(([error]) => error)).toEqual([cause]);

    expect(await dispatcher.dispatch(calls, { idempotencyKey: 'k' })).toEqual(results);
    expect(charge).toHaveBeenCalledTimes(1);
    expect(ship).not.toHaveBeenCalled();
  },
);

it('a read that is lost has only failed', async () => {
  const { dispatcher } = setUp(lose, {}, ExecutionMode.Parallel);
  const results = await dispatcher.dispatch(calls);
  expect(results).toMatchObject([{ text: 'No answer.', status: 'error' }, { status: 'ok' }]);
});

it.each([
  ['stays unknown if the write was then lost', lose, { ran: 'unknown' }],
  ['gets the true result if the write then ended', () => 'paid', { ran: true, text: 'paid' }],
])('the repeat of a batch that timed out %s', async (_title, end, expected) => {
  jest.useFakeTimers();
  const charge = () => new Promise((resolve) => setTimeout(resolve, 20)).then(end);
  const { dispatcher, ship } = setUp(charge, { timeoutMs: 10 });
  const first = dispatcher.dispatch(calls, { idempotencyKey: 'k' });
  await jest.advanceTimersByTimeAsync(30);
  const [, notShipped] = await first;
  expect(await dispatcher.dispatch(calls, { idempotencyKey: 'k' })).toMatchObject([
    expected,
    notShipped,
  ]);
  expect(ship).not.toHaveBeenCalled();
});
