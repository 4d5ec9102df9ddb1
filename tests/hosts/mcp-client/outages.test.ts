import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, inputRequired, Server } from '@modelcontextprotocol/server';
import { Dispatcher } from 'toolbind';
import { mcpTools } from 'toolbind/mcp-client';
import { connectTo, deferred, listen, REVISIONS, text } from '../mcp/connect';
import { namesIn, tool } from './scripted-server';

/** The official server over HTTP, with sessions on a 2025 revision. `paid` outlives its restarts. */
async function bank(revision, { options = {}, transport = {}, capabilities = {} } = {}) {
  const sessions = new Map();
  const it = {
    tools: [tool('pay')],
    paid: [],
    /** Gives the status and headers with which to turn a request away. */
    gate: (_request) => undefined,
    pay: ({ n }) => ({ content: text(`Paid ${it.paid.push(n)}.`) }),
    sessions,
    clients: [],
    stop: () => (sessions.clear(), http.close().closeAllConnections(), once(http, 'close')),
    start: () => once(http.listen(Number(url.port), '127.0.0.1'), 'listening'),
  };
  function mcpServer() {
    const server = new Server(
      { name: 'bank', version: '1' },
      { capabilities: { tools: { listChanged: true } } },
    );
    server.setRequestHandler('tools/list', () => ({ tools: it.tools }));
    server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
      it.pay(params.arguments, mcpReq),
    );
    server.oninitialized = () =>
      it.clients.push([server.getClientVersion().name, server.getClientCapabilities()]);
    return server;
  }
  async function withSessions(request, response) {
    const id = request.headers['mcp-session-id'];
    if (id)
      return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const session = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, session),
    });
    await mcpServer().connect(session);
    return session.handleRequest(request, response);
  }
  const handle =
    revision === REVISIONS[0] ? withSessions : toNodeHandler(createMcpHandler(mcpServer));
  const http = createServer((request, response) => {
    // A socket kept from before a restart could fail after the request is written, with no proof.
    response.shouldKeepAlive = false;
    const refusal = it.gate(request);
    return refusal ? response.writeHead(...refusal).end('Not now.') : handle(request, response);
  });
  const url = await listen(http);
  const newTransport = () => new StreamableHTTPClientTransport(url, transport);
  const client = await connectTo(newTransport(), revision, { capabilities });
  const registry = await mcpTools(client, { onError() {}, ...options });
  const [ran, errors] = [[], []];
  const dispatcher = new Dispatcher({
    registry,
    onError: (error) => errors.push(error),
    onEvent: (event) => event.type === 'result' && ran.push(event.ran),
  });
  const pay = async (n, more = {}) =>
    (await dispatcher.dispatch([{ id: 'c1', name: 'pay', arguments: { n } }], more))[0];
  return { it, client, newTransport, registry, pay, ran, errors };
}

const APPROVED = { options: { defaults: { approval: true } } };
const KEY = { idempotencyKey: 'k' };
const YES = { ...KEY, decisions: { c1: true } };

describe.each(REVISIONS)('an import from a server of %s', (revision) => {
  it.each([
    ['401', [401], /needs a new sign-in/],
    [
      '403 insufficient_scope',
      [403, { 'www-authenticate': 'Bearer error="insufficient_scope"' }],
      /does not cover/,
    ],
    ['429', [429], /busy: HTTP 429 Not now/],
  ])('repeats an approved write that met %s', async (_case, refusal, said) => {
    const { it, pay, ran } = await bank(revision, APPROVED);
    await pay(1, KEY);
    it.gate = ({ method }) => method === 'POST' && refusal;
    expect((await pay(1, YES)).text).toMatch(said);
    expect(ran.at(-1)).toBe(false);
    it.gate = () => undefined;
    expect([(await pay(1, YES)).text, (await pay(1, YES)).text]).toEqual(['Paid 1.', 'Paid 1.']);
    expect(it.paid).toEqual([1]);
  });

  it('gets a new token for one that has expired, and repeats a write if that fails', async () => {
    const token = { held: 'a', valid: 'a' };
    const onUnauthorized = jest.fn(async () => void (token.held = token.valid));
    const authProvider = { token: async () => token.held, onUnauthorized };
    const { it, pay } = await bank(revision, { transport: { authProvider } });
    it.gate = ({ method, headers }) =>
      method === 'POST' && headers.authorization !== `Bearer ${token.valid}` && [401];
    token.valid = 'b';
    expect((await pay(1)).text).toBe('Paid 1.');
    token.valid = 'c';
    onUnauthorized.mockRejectedValueOnce(new Error('The refresh failed.'));
    expect((await pay(2, KEY)).text).toMatch('did not run');
    expect((await pay(2, KEY)).text).toBe('Paid 2.');
    expect(it.paid).toEqual([1, 2]);
  });

  it('survives a restart, with no write lost or doubled, and with the new list', async () => {
    const { it, pay, registry } = await bank(revision);
    await it.stop();
    expect((await pay(1, KEY)).text).toMatch(/did not run.*cannot be reached/);
    it.tools = [tool('pay'), tool('refund')];
    await it.start();
    expect((await pay(1, KEY)).text).toBe('Paid 1.');
    expect([it.paid, namesIn(registry)]).toEqual([[1], ['pay', 'refund']]);
  });

  it('says at once that a write is unknown whose server stops under it, and never repeats it', async () => {
    const { it, pay, ran } = await bank(revision);
    const started = deferred();
    it.pay = async ({ n }, { notify, _meta: { progressToken } }) => {
      it.paid.push(n);
      await notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
      return new Promise(() => {});
    };
    const paying = pay(1, { ...KEY, onProgress: started.resolve });
    await started;
    await it.stop();
    expect((await paying).text).toMatch(/^No usable answer.*unknown/);
    await it.start();
    await pay(1, KEY);
    expect([it.paid, ran[0]]).toEqual([[1], 'unknown']);
  });

  it('has the new list as soon as the application has connected again', async () => {
    const { it, client, newTransport, registry } = await bank(revision);
    await client.close();
    it.tools = [tool('refund')];
    await client.connect(newTransport());
    expect(namesIn(registry)).toEqual(['refund']);
  });

  it.each([
    [422, /did not accept the call: HTTP 422 Not now/],
    [502, /outcome is unknown/],
  ])('passes on what the server says with HTTP %d', async (status, said) => {
    const { it, pay, errors } = await bank(revision);
    it.gate = ({ method }) => method === 'POST' && [status];
    const result = await pay(1);
    expect(result.text).toMatch(said);
    expect([result.text, ...errors.map((error) => `${error.cause ?? error}`)].join()).toMatch(
      'Not now.',
    );
  });
});

describe('a lost session', () => {
  it('is started anew, once for all calls, as the same client', async () => {
    const capabilities = { elicitation: { form: {} } };
    const { it, pay } = await bank(REVISIONS[0], { capabilities });
    it.sessions.clear();
    await Promise.all([1, 2, 3].map((n) => pay(n)));
    expect(it.paid.sort()).toEqual([1, 2, 3]);
    expect(it.clients).toEqual(Array(2).fill(['test', capabilities]));
  });

  it('does not carry a call over to a tool that has changed', async () => {
    const { it, pay, ran } = await bank(REVISIONS[0]);
    it.sessions.clear();
    it.tools = [tool('pay', { description: 'Pays someone else.' })];
    expect((await pay(1)).error.code).toBe('denied');
    expect([it.paid, ran]).toEqual([[], [false]]);
  });
});

it('a request for input that nobody handles is told to the model, and is not unknown', async () => {
  const { it, pay, ran } = await bank(REVISIONS[1], {
    capabilities: { elicitation: { form: {} } },
  });
  const form = { message: 'Which account?', requestedSchema: { type: 'object', properties: {} } };
  it.pay = () => inputRequired({ inputRequests: { account: inputRequired.elicit(form) } });
  expect((await pay(1)).text).toMatch(/needs input.*Which account\?/);
  expect(ran).not.toContain('unknown');
});

it('a write whose answer to a form is turned away is unknown, since the server had begun it', async () => {
  const { it, client, pay, ran } = await bank(REVISIONS[1], {
    capabilities: { elicitation: { form: {} } },
  });
  const form = { message: 'Go on?', requestedSchema: { type: 'object', properties: {} } };
  it.pay = () => inputRequired({ inputRequests: { more: inputRequired.elicit(form) } });
  client.setRequestHandler('elicitation/create', () => {
    it.gate = () => [429];
    return { action: 'accept', content: {} };
  });
  await pay(1);
  expect(ran).toEqual(['unknown']);
});

it('with reconnect, a stdio server that has exited is started again', async () => {
  const args = [require.resolve('@modelcontextprotocol/server-everything/dist/index.js'), 'stdio'];
  const reconnect = () =>
    new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' });
  const client = await connectTo(reconnect(), REVISIONS[0]);
  const dispatcher = new Dispatcher({
    registry: await mcpTools(client, { reconnect, onError() {} }),
  });
  await new Promise((resolve) => {
    client.onclose = resolve;
    process.kill(client.transport.pid);
  });
  const [sum] = await dispatcher.dispatch([{ name: 'get-sum', arguments: { a: 2, b: 3 } }]);
  expect(sum.text).toMatch('5');
});
