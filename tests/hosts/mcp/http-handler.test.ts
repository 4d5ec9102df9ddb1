import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { json, text as readText } from 'node:stream/consumers';
import express from 'express';
import { Dispatcher, Tool, ToolRegistry } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';
import { createToolServer } from '../../../samples/mcp/http';
import { connect, deferred, dispatcherOf, listen, REVISIONS, serve, text } from './connect';

const CALL = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'run' } };

/** `fetch` would not send a Host header of our choosing. */
async function post(url, headers = {}, body = JSON.stringify(CALL)) {
  const accept = 'application/json, text/event-stream';
  const sent = request(url, {
    method: 'POST',
    headers: { accept, 'content-type': 'application/json', ...headers },
  });
  const [response] = await once(sent.end(body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await readText(response) };
}

describe('the Host and Origin checks', () => {
  const named = { allowedHosts: ['Tools.example'], allowedOrigins: ['app.example'] };

  it.each([
    [{}, { host: 'localhost:8080', origin: 'http://localhost:6274' }, 200],
    [{}, { host: 'other.example' }, 403],
    [{}, { origin: 'https://other.example' }, 403],
    [{}, { origin: 'null' }, 403],
    [named, { host: 'tools.example', origin: 'https://app.example' }, 200],
    [named, { host: 'tools.example', origin: 'http://localhost' }, 403],
    [named, { host: 'localhost' }, 403],
  ])('with %j answer %j with %i, before authentication', async (options, headers, status) => {
    const [run, authenticate] = [jest.fn(), jest.fn(() => ({ conversationId: 'ann' }))];
    const url = await serve(dispatcherOf({ run }), { ...options, authenticate });
    expect((await post(url, headers)).status).toBe(status);
    const times = status === 200 ? 1 : 0;
    expect([authenticate.mock.calls.length, run.mock.calls.length]).toEqual([times, times]);
  });

  it.each(['https://app.example', 'app.example:8080', '*.example', '::1', ''])(
    'refuse to be set up with %j, which would never match',
    (name) => {
      for (const option of ['allowedHosts', 'allowedOrigins']) {
        expect(() => createHttpHandler(dispatcherOf({}), { [option]: [name] })).toThrow(
          `Cannot allow "${name}": give a host name with no scheme, port or wildcard`,
        );
      }
    },
  );
});

describe('authenticate', () => {
  it.each([undefined, null, false])('refuses with 401 when it gives %s', async (nobody) => {
    const run = jest.fn();
    const reply = await post(await serve(dispatcherOf({ run }), { authenticate: () => nobody }));
    expect(reply).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
    expect(run).not.toHaveBeenCalled();
  });

  it('may set the challenge, or answer by itself', async () => {
    const challenge = 'Bearer scope="orders"';
    const authenticate = ({ headers }, response) => {
      if (headers.authorization) response.writeHead(403).end('Suspended');
      else response.setHeader('WWW-Authenticate', challenge);
    };
    const url = await serve(dispatcherOf({}), { authenticate });
    expect((await post(url)).headers['www-authenticate']).toBe(challenge);
    const reply = await post(url, { authorization: 'Bearer dummy' });
    expect(reply).toMatchObject({ status: 403, body: 'Suspended' });
  });

  it('has its exception masked as 500 and handed to onError', async () => {
    const [run, onError, error] = [jest.fn(), jest.fn(), new Error('password=hunter2')];
    const authenticate = () => Promise.reject(error);
    const reply = await post(await serve(dispatcherOf({ run }, { onError }), { authenticate }));
    expect(reply).toMatchObject({ status: 500, body: expect.not.stringContaining('hunter2') });
    expect(onError).toHaveBeenCalledWith(error, { name: 'authenticate' });
    expect(run).not.toHaveBeenCalled();
  });

  it("has an exception in its tool filter masked, and the tool doesn't run", async () => {
    const [run, onError] = [jest.fn(), jest.fn()];
    const tools = () => {
      throw new Error('password=hunter2');
    };
    const authenticate = () => ({ conversationId: 'ann', tools });
    const url = await serve(dispatcherOf({ run }, { onError }), { authenticate });
    const listed = await post(url, {}, JSON.stringify({ ...CALL, method: 'tools/list' }));
    expect(listed.body).toContain('The tools could not be listed.');
    expect((await post(url)).body).toContain('The tool failed with an internal error.');
    expect(onError).toHaveBeenCalledTimes(2);
    expect(run).not.toHaveBeenCalled();
  });

  it('starts no call of a 2025 client that left while it ran', async () => {
    const [run, waiting, handled] = [jest.fn(), deferred(), deferred()];
    async function authenticate(_request, response) {
      waiting.resolve();
      await once(response, 'close');
      return { conversationId: 'ann' };
    }
    const handler = createHttpHandler(dispatcherOf({ run }), { authenticate });
    const url = await listen(createServer((...args) => handled.resolve(handler(...args, CALL))));
    const accept = 'application/json, text/event-stream';
    const headers = { accept, 'content-type': 'application/json' };
    const sent = request(url, { method: 'POST', headers }).on('error', () => {});
    sent.end();
    await waiting;
    sent.destroy();
    await handled;
    expect(run).not.toHaveBeenCalled();
  });

  it('may give a view of the dispatcher, but no other dispatcher and no list of names', async () => {
    const [run, onError] = [jest.fn(), jest.fn()];
    const served = dispatcherOf({ run, other: run }, { onError });
    const reply = async (caller) =>
      post(await serve(served, { authenticate: () => ({ conversationId: 'ann', ...caller }) }));
    expect((await reply({ dispatcher: served.filter(/other/) })).body).toContain('-32602');
    expect((await reply({ dispatcher: dispatcherOf({ run }) })).status).toBe(500);
    expect((await reply({ tools: [] })).status).toBe(500);
    expect(onError.mock.calls.map(([error]) => error.message)).toEqual([
      expect.stringContaining("must be a view of the server's"),
      expect.stringContaining('but got an array'),
    ]);
    expect(run).not.toHaveBeenCalled();
  });

  it("may give the request's own services", async () => {
    class Greeter {
      constructor(private readonly user) {}
      @Tool('Greets the user.')
      run() {
        return `Hello, ${this.user}`;
      }
    }
    const authenticate = ({ headers: { user } }) => ({
      conversationId: user,
      resolve: (type) => new type(user),
    });
    const url = await serve(new Dispatcher({ registry: ToolRegistry.of(Greeter) }), {
      authenticate,
    });
    expect((await post(url, { user: 'Ann' })).body).toContain('Hello, Ann');
    expect((await post(url, { user: 'Bob' })).body).toContain('Hello, Bob');
  });
});

describe.each(REVISIONS)('the handler in an application, for clients of %s', (revision) => {
  const whoAmI = (_args, { state }) => state.user.id;
  const findUser = async (token) => token && { id: token, mayWrite: token === 'admin' };
  const sample = () =>
    listen(createToolServer(dispatcherOf({ readUser: whoAmI, erase: whoAmI }), findUser));

  it('neither lists, runs nor suggests a tool that the caller may not see', async () => {
    const url = await sample();
    const admin = await connect(url, revision, { authorization: 'admin' });
    const guest = await connect(url, revision, { authorization: 'guest' });
    const names = async (client) => (await client.listTools()).tools.map((tool) => tool.name);
    expect([await names(admin), await names(guest)]).toEqual([['erase', 'readUser'], ['readUser']]);
    expect((await admin.callTool({ name: 'erase' })).content).toEqual(text('admin'));
    await expect(guest.callTool({ name: 'erase' })).rejects.toThrow('The tools are "readUser".');
    await expect(connect(url, revision)).rejects.toThrow();
  });

  it('gives each of many users at once their own state', async () => {
    const url = await sample();
    const users = Array.from({ length: 25 }, (_, index) => `user-${index}`);
    const clients = await Promise.all(
      users.map((authorization) => connect(url, revision, { authorization })),
    );
    const results = await Promise.all(clients.map((one) => one.callTool({ name: 'readUser' })));
    expect(results.map((result) => result.content[0].text)).toEqual(users);
  });

  it.each([
    ['Express', (handler) => express().all('/mcp', handler)],
    ['Express behind express.json()', (handler) => express().use(express.json(), handler)],
    [
      'a framework that hands over the parsed body',
      (handler) => async (incoming, response) =>
        handler(incoming, response, incoming.method === 'POST' ? await json(incoming) : undefined),
    ],
  ])('works in %s', async (_host, mount) => {
    const handler = createHttpHandler(dispatcherOf({ echo: ({ word }) => word }));
    const client = await connect(await listen(createServer(mount(handler))), revision);
    const result = await client.callTool({ name: 'echo', arguments: { word: 'größe 📦' } });
    expect(result.content).toEqual(text('größe 📦'));
  });
});

describe('a request that is not MCP', () => {
  it.each([
    ['a body that is cut short', {}, JSON.stringify(CALL).slice(0, -1), 400],
    ['a form', { 'content-type': 'text/plain' }, JSON.stringify(CALL), 415],
    ['a body past the limit', { 'content-length': 14 * 2 ** 20 }, JSON.stringify(CALL), 413],
  ])('is refused when it is %s', async (_kind, headers, body, status) => {
    const run = jest.fn();
    expect((await post(await serve(dispatcherOf({ run })), headers, body)).status).toBe(status);
    expect(run).not.toHaveBeenCalled();
  });
});
