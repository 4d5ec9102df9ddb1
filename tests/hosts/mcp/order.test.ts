import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import express from 'express';
import { createHttpHandler } from 'toolbind/mcp';
import { connect, deferred, dispatcherOf, listen, REVISIONS, serve, text } from './connect';

const byUser = { authenticate: ({ headers }) => ({ conversationId: headers.user }) };

/** A tool that runs until it is released or its signal aborts. */
function held() {
  const [started, release, aborted] = [deferred(), deferred(), deferred()];
  const run = async (_args, { signal }) => {
    started.resolve(signal);
    await Promise.race([release, once(signal, 'abort').then(aborted.resolve)]);
    return 'released';
  };
  return { run, started, release, aborted };
}

/** Hooks for a dispatcher, and a way to wait for its next event of a type. */
function events() {
  const emitter = new EventEmitter();
  return { onEvent: ({ type }) => emitter.emit(type), next: (type) => once(emitter, type) };
}

describe.each(REVISIONS)('order and cancellation over HTTP, for clients of %s', (revision) => {
  const clientsOf = async (dispatcher, options, ...users) => {
    const url = await serve(dispatcher, options);
    return Promise.all(users.map((user) => connect(url, revision, { user })));
  };

  it.each([
    ['any two clients, when nobody is authenticated', {}, 'bob'],
    ['two clients of one user', byUser, 'ann'],
  ])('never overlaps the writes of %s', async (_who, options, user) => {
    const [first, second] = [held(), jest.fn()];
    const { onEvent, next } = events();
    const dispatcher = dispatcherOf({ first: first.run, second }, { onEvent });
    const [one, other] = await clientsOf(dispatcher, options, 'ann', user);
    const calls = [one.callTool({ name: 'first' })];
    await first.started;
    const arrived = next('call');
    calls.push(other.callTool({ name: 'second' }));
    await arrived;
    await other.listTools();
    expect(second).not.toHaveBeenCalled();
    first.release.resolve();
    await Promise.all(calls);
    expect(second).toHaveBeenCalledTimes(1);
  });

  it('does not make one user wait for another', async () => {
    const first = held();
    const dispatcher = dispatcherOf({ first: first.run, second: () => 'done' });
    const [ann, bob] = await clientsOf(dispatcher, byUser, 'ann', 'bob');
    const waiting = ann.callTool({ name: 'first' });
    await first.started;
    expect((await bob.callTool({ name: 'second' })).content).toEqual(text('done'));
    first.release.resolve();
    await waiting;
  });

  it("runs one client's reads side by side", async () => {
    const readA = held();
    const dispatcher = dispatcherOf({ readA: readA.run, readB: readA.release.resolve });
    const [client] = await clientsOf(dispatcher, {}, 'ann');
    const waiting = client.callTool({ name: 'readA' });
    await readA.started;
    await client.callTool({ name: 'readB' });
    expect((await waiting).content).toEqual(text('released'));
  });

  it("aborts a cancelled call, and not another client's call with the same request id", async () => {
    const [mine, theirs] = [held(), held()];
    const dispatcher = dispatcherOf({ readMine: mine.run, readTheirs: theirs.run });
    const [me, they] = await clientsOf(dispatcher, {}, 'ann', 'bob');
    me.onerror = jest.fn();
    const controller = new AbortController();
    const cancelled = me.callTool({ name: 'readMine' }, { signal: controller.signal });
    await mine.started;
    const kept = they.callTool({ name: 'readTheirs' });
    const signal = await theirs.started;

    controller.abort();
    await expect(cancelled).rejects.toThrow();
    await mine.aborted;
    expect(signal.aborted).toBe(false);
    theirs.release.resolve();
    expect((await kept).content).toEqual(text('released'));
    expect(me.onerror).not.toHaveBeenCalled();
  });

  it('never starts a write that was cancelled while it waited', async () => {
    const [first, second] = [held(), jest.fn()];
    const { onEvent, next } = events();
    const dispatcher = dispatcherOf({ first: first.run, second, third: () => {} }, { onEvent });
    const [client] = await clientsOf(dispatcher, {}, 'ann');
    const running = client.callTool({ name: 'first' });
    await first.started;
    const [arrived, controller] = [next('call'), new AbortController()];
    const queued = client.callTool({ name: 'second' }, { signal: controller.signal });
    await arrived;

    const answered = next('result');
    controller.abort();
    await expect(queued).rejects.toThrow();
    await answered;
    first.release.resolve();
    await Promise.all([running, client.callTool({ name: 'third' })]);
    expect(second).not.toHaveBeenCalled();
  });

  it('never starts a write that was cancelled during its authentication', async () => {
    const [write, waiting, released, closed] = [jest.fn(), deferred(), deferred(), deferred()];
    let step = 'connecting';
    async function authenticate(_request, response) {
      // An old client cancels with a request of its own, and a new one by leaving.
      if (step !== 'connecting') response.on('close', closed.resolve);
      if (step === 'calling') {
        step = 'cancelling';
        waiting.resolve();
        await released;
      }
      return { conversationId: 'ann' };
    }
    const dispatcher = dispatcherOf({ write, next: () => {} });
    // With the body already read, nothing but the closed response shows that the client left.
    const app = express().use(express.json(), createHttpHandler(dispatcher, { authenticate }));
    const client = await connect(await listen(createServer(app)), revision);
    await client.listTools();
    step = 'calling';
    const controller = new AbortController();
    client.callTool({ name: 'write' }, { signal: controller.signal }).catch(() => {});
    await waiting;
    controller.abort();
    await closed;
    released.resolve();
    await client.callTool({ name: 'next' });
    expect(write).not.toHaveBeenCalled();
  });
});
