import { Dispatcher, MemoryJournal, MemoryLocks, ToolInfo, ToolRegistry } from 'toolbind';

/** `tools` has each tool's handler and options, by name. */
function dispatcherOf(tools, options = {}) {
  const registry = ToolRegistry.of();
  for (const [name, [handler = () => 'ran here', behaviour]] of Object.entries(tools)) {
    registry.register(
      new ToolInfo(name, 'A tool for a test.', { type: 'object' }),
      handler,
      behaviour,
    );
  }
  return new Dispatcher({ registry, timeoutMs: 2_000, journal: new MemoryJournal(), ...options });
}

const sendTo = (other) => (call, context) =>
  context.handOver({
    name: 'other',
    async run(handover) {
      const sent = { name: call.name, arguments: call.rawArguments };
      const [result] = await other.dispatch([sent], { handover });
      return { result, ran: true };
    },
  });

describe('a dispatcher that is handed a call', () => {
  it('carries what middleware sends along, to that call alone', async () => {
    const carried = [];
    const there = dispatcherOf({
      outer: [
        (_, context) => (carried.push(context.carried), context.dispatch([{ name: 'inner' }])),
      ],
      inner: [(_, context) => carried.push(context.carried)],
    });
    const tag = Object.assign((_call, _context, next) => next(), {
      onHandOver: ({ state }) => ({ tenant: state }),
    });
    const here = dispatcherOf({ outer: [] }, { middleware: [tag, sendTo(there)] });
    await here.dispatch([{ name: 'outer' }], { state: 'acme' });
    expect(carried).toEqual([{ tenant: 'acme' }, undefined]);
  });

  it('applies an edit even if its own tool needs no approval', async () => {
    const there = dispatcherOf({ refund: [({ cents }) => cents] });
    const here = dispatcherOf(
      { refund: [undefined, { approval: true }] },
      { middleware: sendTo(there), approve: () => ({ arguments: { cents: 5 } }) },
    );
    const [result] = await here.dispatch([{ name: 'refund', arguments: { cents: 500 } }]);
    expect(result.value).toBe(5);
  });

  it.each([
    ['takes a lock that the sender does not know', {}, ['tool:stock']],
    ['leaves a lock to a sender that holds it', { lock: 'stock' }, []],
  ])('%s', async (_, behaviour, expected) => {
    const locks = new MemoryLocks();
    const acquire = jest.spyOn(locks, 'acquire');
    const there = dispatcherOf({ count: [() => 1, { lock: 'stock' }] }, { locks });
    const here = dispatcherOf({ count: [undefined, behaviour] }, { middleware: sendTo(there) });
    expect(await here.dispatch([{ name: 'count' }])).toMatchObject([{ value: 1 }]);
    expect(acquire.mock.calls.map(([key]) => key)).toEqual(expected);
  });

  it('may use a key that is held around the call that was sent', async () => {
    const locks = new MemoryLocks();
    const calls =
      (name) =>
      async (_, { dispatch }) =>
        (await dispatch([{ name }]))[0].text;
    const there = dispatcherOf(
      { middle: [calls('inner')], inner: [() => 'reached', { lock: 'stock' }] },
      { locks },
    );
    const middleware = (call, context, next) =>
      call.name === 'middle' ? sendTo(there)(call, context) : next();
    const here = dispatcherOf(
      { outer: [calls('middle'), { lock: 'stock' }], middle: [] },
      { locks, middleware },
    );
    expect(await here.dispatch([{ name: 'outer' }])).toMatchObject([{ text: 'reached' }]);
  });

  it('tells its middleware where the call, and each call that it makes, came from', async () => {
    const seen = [];
    const there = dispatcherOf(
      { outer: [(_, { dispatch }) => dispatch([{ name: 'inner' }])], inner: [] },
      { middleware: ({ name, via }, _context, next) => (seen.push([name, via]), next()) },
    );
    await dispatcherOf({ outer: [] }, { middleware: sendTo(there) }).dispatch([{ name: 'outer' }]);
    expect(seen).toEqual([
      ['outer', 'other'],
      ['inner', 'other'],
    ]);
  });
});
