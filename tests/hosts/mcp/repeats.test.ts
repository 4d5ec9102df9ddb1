import { createServer } from 'node:http';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { defineTool, Dispatcher, MemoryJournal, ToolRegistry } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';
import { through } from '../../dispatch/journal/shop';
import { withSettleUp } from '../../extend/settle-up.cjs';
import { connect, connectTo, deferred, listen, REVISIONS } from './connect';

const byUser = { authenticate: ({ headers }) => ({ conversationId: headers.user }) };
const PAY = { name: 'pay', arguments: { n: 1 } };
const EARLIER = /^\[This call did not run again.*\npaid 1$/;
const textOf = async (answer) => (await answer).content[0].text;
const accept = () => ({ action: 'accept', content: {} });

afterEach(() => jest.restoreAllMocks());

/** `pay` counts its runs. After `hold`, its next run waits until that is released. */
function bank(behaviour = {}, options = {}) {
  const ran = [];
  let held;
  const tool = (name, more) =>
    defineTool({
      name,
      description: 'A tool for a test.',
      input: { type: 'object' },
      async run(_args, { signal }) {
        const [count, { started, release } = {}] = [ran.push(name), held];
        held = undefined;
        started?.resolve(signal);
        await release;
        return `paid ${count}`;
      },
      ...more,
    });
  const registry = ToolRegistry.of(tool('pay', behaviour), tool('note'));
  const hold = () => (held = { started: deferred(), release: deferred() });
  return { ran, hold, registry, dispatcher: new Dispatcher({ registry, ...options }) };
}

/** A server, and a way to wait until it has seen the next response cut short or ended. */
async function watched(dispatcher, options) {
  const handle = createHttpHandler(dispatcher, options);
  let onClose;
  const server = createServer((request, response) => {
    response.on('close', () => setImmediate(() => onClose?.()));
    void handle(request, response);
  });
  return { url: await listen(server), closed: () => new Promise((done) => (onClose = done)) };
}

it('closes the pause of a client that leaves while its form is open', async () => {
  const ended = deferred();
  const onEvent = ({ result }) => result?.status === 'error' && ended.resolve(result.ref);
  const { dispatcher } = bank({ approval: true }, { onEvent });
  const { url } = await watched(dispatcher, { clientApproves: true });
  const options = { capabilities: { elicitation: {} } };
  const client = await connectTo(new StreamableHTTPClientTransport(url), REVISIONS[0], options);
  client.setRequestHandler('elicitation/create', () => client.close().then(accept));
  await expect(client.callTool(PAY)).rejects.toThrow();
  expect((await dispatcher.calls.get(await ended)).status).toBe('not_run');
});

describe.each(REVISIONS)('repeats over HTTP, for clients of %s', (revision) => {
  async function open(made, options = byUser) {
    const { url, closed } = await watched(made.dispatcher, options);
    const as = (user, headers) => connect(url, revision, { user, ...headers });
    /** Sends a call, and gives up on it once it runs. It ends when `release` is resolved. */
    async function abandon(client, call = PAY, how = 'cancels') {
      const [{ started, release }, controller] = [made.hold(), new AbortController()];
      client.callTool(call, { signal: controller.signal }).catch(() => {});
      const signal = await started;
      const noticed = closed();
      if (how === 'cancels') controller.abort();
      else await client.close();
      await noticed;
      return { signal, release: release.resolve };
    }
    async function user(respond) {
      const transport = new StreamableHTTPClientTransport(url, {
        requestInit: { headers: { user: 'ann' } },
      });
      const client = await connectTo(transport, revision, { capabilities: { elicitation: {} } });
      client.setRequestHandler('elicitation/create', ({ params }) => respond(params));
      return client;
    }
    return { ...made, as, abandon, user };
  }

  it.each(['cancels', 'leaves'])(
    'lets a write end when its client %s, and answers the retry with it',
    async (how) => {
      const { ran, as, abandon } = await open(bank());
      const { signal, release } = await abandon(await as('ann'), PAY, how);
      const ann = await as('ann');
      const retry = textOf(ann.callTool(PAY));
      await ann.listTools();
      release();
      expect(await retry).toMatch(EARLIER);
      expect([signal.aborted, ran]).toEqual([false, ['pay']]);
      expect(await textOf(ann.callTool(PAY))).toBe('paid 2');
    },
  );

  it('runs once for a client that times out twice', async () => {
    const { ran, hold, as } = await open(bank());
    const [ann, { started, release }] = [await as('ann'), hold()];
    await expect(ann.callTool(PAY, { timeout: 1000 })).rejects.toThrow(/timed out/);
    await started;
    await expect(ann.callTool(PAY, { timeout: 50 })).rejects.toThrow(/timed out/);
    await ann.listTools();
    release.resolve();
    expect(await textOf(ann.callTool(PAY))).toMatch(EARLIER);
    expect(ran).toEqual(['pay']);
  });

  it('runs equal calls whose answers are delivered, in turn or sent together', async () => {
    const ann = await (await open(bank())).as('ann');
    await ann.callTool(PAY);
    const answers = await Promise.all([PAY, PAY].map((call) => textOf(ann.callTool(call))));
    expect(answers.sort()).toEqual(['paid 2', 'paid 3']);
  });

  it('keeps an answer across other calls, for the same arguments and for ten minutes', async () => {
    const { dispatcher, as, abandon } = await open(bank());
    const ann = await as('ann');
    (await abandon(ann)).release();
    expect(await textOf(ann.callTool({ ...PAY, arguments: { n: 2 } }))).toBe('paid 2');
    const now = Date.now.bind(Date);
    const clock = jest.spyOn(Date, 'now').mockImplementation(() => now() + 9 * 60_000);
    expect(await textOf(ann.callTool(PAY))).toMatch(EARLIER);

    (await abandon(ann)).release();
    await ann.callTool({ name: 'note' });
    clock.mockImplementation(() => now() + 20 * 60_000);
    expect(await textOf(ann.callTool(PAY))).toBe('paid 5');
    const { calls } = await dispatcher.calls.list({ principal: 'ann' });
    expect(calls.map(({ status }) => status)).toEqual(Array(5).fill('done'));
  });

  it.each([
    ['another caller', byUser, {}],
    ['a stranger, whose write waits for its end', {}, {}],
    [
      'another principal of the same conversation',
      { authenticate: ({ headers }) => ({ conversationId: 'team', state: headers.user }) },
      { principal: (user) => user },
    ],
  ])('gives no undelivered answer to %s', async (_who, options, hooks) => {
    const { as, abandon } = await open(bank({}, hooks), options);
    const { release } = await abandon(await as('ann'));
    const bob = await as('bob');
    const answer = textOf(bob.callTool(PAY));
    await bob.listTools();
    release();
    expect(await answer).toBe('paid 2');
  });

  it('answers a retry that reaches another process on the same journal', async () => {
    const journal = new MemoryJournal();
    const here = await open(bank({}, { journal }));
    const there = await open({ dispatcher: new Dispatcher({ registry: here.registry, journal }) });
    const { release } = await here.abandon(await here.as('ann'));
    const ann = await there.as('ann');
    const retry = textOf(ann.callTool(PAY));
    await ann.listTools();
    release();
    expect(await retry).toMatch(EARLIER);
    expect(here.ran).toEqual(['pay']);
  });

  it('has stored all that it will about an undelivered answer, once it is drained', async () => {
    let isDrained = false;
    const late = [];
    const journal = through(new MemoryJournal(), (method, send) => {
      if (isDrained) late.push(method);
      return send();
    });
    const answered = deferred();
    const onEvent = ({ type }) => type === 'result' && answered.resolve();
    const { dispatcher, as, abandon } = await open(bank({}, { journal, onEvent }));
    const { release } = await abandon(await as('ann'));
    const drained = dispatcher.drain().then(() => (isDrained = true));
    release();
    await Promise.all([drained, answered]);
    expect(late).toEqual([]);
  });

  it('runs equal calls that overlap in two processes, if both answers are delivered', async () => {
    const journal = new MemoryJournal();
    const here = await open(bank({}, { journal }));
    const there = await open({ dispatcher: new Dispatcher({ registry: here.registry, journal }) });
    const { started, release } = here.hold();
    const first = textOf((await here.as('ann')).callTool(PAY));
    await started;
    const ann = await there.as('ann');
    const second = textOf(ann.callTool(PAY));
    await ann.listTools();
    release.resolve();
    expect(await Promise.all([first, second])).toEqual(['paid 1', 'paid 2']);
  });

  describe.each([
    [
      '_meta',
      async (as, user, key, call) =>
        (await as(user)).callTool({ ...call, _meta: { idempotencyKey: key } }),
    ],
    [
      'the header',
      async (as, user, key, call) => (await as(user, { 'Idempotency-Key': key })).callTool(call),
    ],
  ])('with a key in %s', (_where, send) => {
    it('runs a call once for each key and caller, delivered or not', async () => {
      const { as } = await open(bank());
      const pay = (user, key) => textOf(send(as, user, key, PAY));
      expect(await Promise.all([pay('ann', 'k1'), pay('ann', 'k1')])).toEqual(['paid 1', 'paid 1']);
      expect([await pay('ann', 'k2'), await pay('bob', 'k1')]).toEqual(['paid 2', 'paid 3']);
    });

    it('refuses a key that is empty, or was used for another call', async () => {
      const { ran, as } = await open(bank(), {});
      await send(as, 'ann', 'k1', PAY);
      await expect(send(as, 'ann', 'k1', { name: 'note' })).rejects.toThrow(/for another call/);
      await expect(send(as, 'ann', '', PAY)).rejects.toThrow(/not empty/);
      expect(ran).toEqual(['pay']);
    });
  });

  it('reads a quoted header as the same key, and a new key as a new call', async () => {
    const { as, abandon } = await open(bank());
    (await abandon(await as('ann', { 'Idempotency-Key': '"k1"' }))).release();
    const pay = async (idempotencyKey) =>
      textOf((await as('ann')).callTool({ ...PAY, _meta: { idempotencyKey } }));
    expect([await pay('k2'), await pay('k1')]).toEqual(['paid 2', 'paid 1']);
  });

  const TRUSTING = { ...byUser, clientApproves: true };

  it('asks once for an approved write whose answer is lost', async () => {
    const { ran, user, abandon } = await open(bank({ approval: true }), TRUSTING);
    const respond = jest.fn(accept);
    const ann = await user(respond);
    (await abandon(ann)).release();
    expect(await textOf(ann.callTool(PAY))).toMatch(EARLIER);
    expect([respond.mock.calls.length, ran]).toEqual([1, ['pay']]);
  });

  it('asks once for a call with a key', async () => {
    const { ran, user } = await open(bank({ approval: true }), TRUSTING);
    const respond = jest.fn(accept);
    const [ann, call] = [await user(respond), { ...PAY, _meta: { idempotencyKey: 'k1' } }];
    expect([await textOf(ann.callTool(call)), await textOf(ann.callTool(call))]).toEqual([
      'paid 1',
      'paid 1',
    ]);
    expect([respond.mock.calls.length, ran]).toEqual([1, ['pay']]);
  });

  /** Sends `settle_up`, whose second step asks, and gives up while the form is open. */
  async function leaveInForm(options) {
    const made = bank({ approval: true });
    const server = await open({ ...made, dispatcher: made.dispatcher.wrap(withSettleUp) }, options);
    const [shown, controller] = [deferred(), new AbortController()];
    const leaving = await server.user(() => (shown.resolve(), new Promise(() => {})));
    leaving.callTool({ name: 'settle_up' }, { signal: controller.signal }).catch(() => {});
    await shown;
    controller.abort();
    await leaving.listTools();
    return server;
  }

  it('goes on from the pause when a client that left in a form sends the call again', async () => {
    const { ran, user } = await leaveInForm(TRUSTING);
    expect(await textOf((await user(accept)).callTool({ name: 'settle_up' }))).toBe('Settled: ok.');
    expect(ran).toEqual(['note', 'pay']);
  });

  it.each([
    [undefined, 0],
    [true, 1],
  ])(
    'with clientApproves %p, lets the client lift %i holds of authorize',
    async (clientApproves, runs) => {
      for (const behaviour of [{}, { parallel: true }]) {
        const made = bank(behaviour, { authorize: () => ({ ask: 'Above the limit.' }) });
        const { ran, user } = await open(made, { ...byUser, clientApproves });
        const respond = jest.fn(accept);
        const { isError = false } = await (await user(respond)).callTool(PAY);
        expect([ran.length, isError]).toEqual([runs, runs === 0]);
        const forms = respond.mock.calls.map(([{ message }]) => message);
        expect(forms).toEqual(Array(runs).fill(expect.stringContaining('Above the limit.')));
      }
    },
  );

  it('tells onError, and not the client, why a call has no principal', async () => {
    const onError = jest.fn();
    const made = bank({}, { principal: (user) => user.id, onError });
    const authenticate = () => ({ conversationId: 'ann', state: {} });
    const ann = await (await open(made, { authenticate })).as('ann');
    await expect(ann.callTool(PAY)).rejects.toThrow(/could not be started\.$/);
    expect(onError.mock.calls[0][0].message).toMatch(/principal/);
  });
});
