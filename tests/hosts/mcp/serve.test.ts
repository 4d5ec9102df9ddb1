import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describeWithRedis, useRedis } from '../../support/redis-server';
import { root, userProject } from '../../support/user-project';
import { serveOverHttp } from './command';
import { connect, connectTo, listen, REVISIONS, text } from './connect';

const MAIN = 'node_modules/toolbind/dist/src/cli/main.js';

const TOOLS = `
const { once } = require('node:events');
const { setImmediate: turn } = require('node:timers/promises');
const { ExecutionMode, registry, ToolInfo } = require('toolbind');
const add = (name, run, executionMode) =>
  registry.register(new ToolInfo(name, 'A tool for a test.', undefined, { executionMode }), run);
const events = [];

console.log('loading');
add('chatter', () => {
  console.log('logged');
  process.stdout.write('half a line');
  return 'quiet';
});
add('write', async ({ id }) => {
  events.push('start ' + id);
  await turn();
  events.push('end ' + id);
});
add('wait', async (_args, { progress, signal }) => {
  progress({ progress: 1 });
  await once(signal, 'abort');
  events.push('aborted');
  console.log('aborted');
}, ExecutionMode.Parallel);
add('slow', async (_args, { progress, signal }) => {
  progress({ progress: 1 });
  await new Promise((resolve) => setTimeout(resolve, 200));
  console.log(signal.aborted ? 'aborted' : 'written');
  return events.push('slow');
});
add('blocking', () => {
  require('node:fs').writeSync(2, 'blocking');
  while (!require('node:fs').existsSync('released-' + process.pid));
  return events.push('blocking');
});
add('events', () => events.join(', '));
`;

let project;
beforeAll(() => {
  project = userProject({
    packages: ['@modelcontextprotocol/server', '@modelcontextprotocol/node'],
  });
  project.write({
    'tools.js': TOOLS,
    'pool.js': `require('./tools.js'); setInterval(() => {}, 1000);`,
    'pauses.js': `
      const { registry, ToolInfo } = require('toolbind');
      const ask = () => ({ message: 'Which size?', schema: { type: 'string' } });
      const info = new ToolInfo('order', 'A tool for a test.');
      registry.register(info, (_args, { answer }) => answer, { ask, approval: true });`,
    'own.mjs': `
      import { Dispatcher, ToolInfo, ToolRegistry } from 'toolbind';
      import { serveStdio } from 'toolbind/mcp';
      const who = (_args, { state }) => (console.log('asked'), state);
      const registry = ToolRegistry.of()
        .register(new ToolInfo('who', 'A tool for a test.'), who)
        .register(new ToolInfo('hidden', 'A tool for a test.'), who);
      await serveStdio(new Dispatcher({ registry }), { state: 'ann', tools: /who/ });
      console.log('gone');`,
  });
});
afterAll(() => project?.remove());

describe.each(REVISIONS)('stdio, for clients of %s', (revision) => {
  async function start(...args) {
    const options = { command: process.execPath, args, cwd: project.folder, stderr: 'pipe' };
    const transport = new StdioClientTransport(options);
    const stderr = readText(transport.stderr);
    const client = await connectTo(transport, revision);
    return { client, finish: () => client.close().then(() => stderr) };
  }

  it.each([
    [['--client-approves'], { elicitation: {} }, /^L$/],
    [[], { elicitation: {} }, /denied.*does not take from this client/],
    [['--client-approves'], {}, /nobody can be asked here: Which size/],
  ])('asks and approves with %j, for a client with %j', async (flags, capabilities, expected) => {
    const args = [MAIN, 'serve', 'pauses.js', ...flags];
    const options = { command: process.execPath, args, cwd: project.folder };
    const client = await connectTo(new StdioClientTransport(options), revision, { capabilities });
    const accept = () => ({ action: 'accept', content: { answer: 'L' } });
    if (capabilities.elicitation) client.setRequestHandler('elicitation/create', accept);
    expect((await client.callTool({ name: 'order' })).content[0].text).toMatch(expected);
  });

  it('sends what the module and its tools print to stderr', async () => {
    const { client, finish } = await start(MAIN, 'serve', 'tools.js');
    expect((await client.callTool({ name: 'chatter' })).content).toEqual(text('quiet'));
    expect(await finish()).toBe('loading\nlogged\nhalf a line');
  });

  it('runs writes that are sent together one after another, by arrival', async () => {
    const { client } = await start(MAIN, 'serve', 'tools.js');
    await Promise.all([1, 2, 3].map((id) => client.callTool({ name: 'write', arguments: { id } })));
    expect((await client.callTool({ name: 'events' })).content).toEqual(
      text('start 1, end 1, start 2, end 2, start 3, end 3'),
    );
  });

  it('reports progress, and aborts a read that is cancelled', async () => {
    const { client } = await start(MAIN, 'serve', 'tools.js');
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: () => controller.abort('Enough.') };
    await expect(client.callTool({ name: 'wait' }, options)).rejects.toThrow('Enough.');
    await client.listTools();
    expect((await client.callTool({ name: 'events' })).content).toEqual(text('aborted'));
  });

  it('lets a cancelled write end, and gives its answer to the next equal call alone', async () => {
    const { client, finish } = await start(MAIN, 'serve', 'tools.js');
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: () => controller.abort('Enough.') };
    await expect(client.callTool({ name: 'slow' }, options)).rejects.toThrow('Enough.');
    const again = async (more) =>
      (await client.callTool({ name: 'slow', ...more })).content[0].text;
    expect(await again()).toMatch(/did not run again.*\n1$/);
    expect(await again()).toBe('2');
    const keyed = { _meta: { idempotencyKey: 'k1' } };
    expect([await again(keyed), await again(keyed)]).toEqual(['3', '3']);
    expect(await finish()).toBe('loading\nwritten\nwritten\nwritten\n');
  });

  it('sees a cancellation that came while the write blocked the process', async () => {
    const args = [MAIN, 'serve', 'tools.js'];
    const options = { command: process.execPath, args, cwd: project.folder, stderr: 'pipe' };
    const transport = new StdioClientTransport(options);
    const [client, controller] = [await connectTo(transport, revision), new AbortController()];
    const cancelled = client.callTool({ name: 'blocking' }, { signal: controller.signal });
    for await (const [chunk] of on(transport.stderr, 'data')) if (/blocking/.test(chunk)) break;
    controller.abort('Enough.');
    await expect(cancelled).rejects.toThrow('Enough.');
    const retry = client.callTool({ name: 'blocking' });
    await nextTurn();
    project.write({ [`released-${transport.pid}`]: '' });
    expect((await retry).content[0].text).toMatch(/did not run again.*\n1$/);
  });

  it("serves from a program's own serveStdio, which resolves when the client goes", async () => {
    const { client, finish } = await start('own.mjs');
    expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(['who']);
    expect((await client.callTool({ name: 'who' })).content).toEqual(text('ann'));
    expect(await finish()).toBe('asked\ngone\n');
  });

  it.each([
    ['stdio.js', []],
    ['tools.js', [join(root, 'dist/src/cli/main.js'), 'serve']],
  ])('serves the order-support tools from the sample %s', async (sample, command) => {
    const { client } = await start(...command, join(root, 'build/samples/mcp', sample));
    const result = await client.callTool({ name: 'findOrder', arguments: { id: 'A-1042' } });
    expect(result.structuredContent).toMatchObject({ id: 'A-1042', status: 'paid' });
  });
});

describe('toolbind serve', () => {
  it.each([
    ['aborts a read, in a module that holds a timer,', 'pool.js', 'wait', 'aborted'],
    ['lets a write end', 'tools.js', 'slow', 'written'],
  ])('%s and ends when stdin does', async (_what, file, name, log) => {
    const child = spawn(process.execPath, [MAIN, 'serve', file], { cwd: project.folder });
    const stderr = readText(child.stderr);
    const params = { name, _meta: { progressToken: 0 } };
    child.stdin.write(
      `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`,
    );
    await once(child.stdout, 'data');
    child.stdin.end();
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(await stderr).toBe(`loading\n${log}\n`);
  });

  describe('--port', () => {
    let server;
    beforeAll(async () => {
      const args = [join(project.folder, 'tools.js'), '--allow-host', 'tools.example'];
      server = await serveOverHttp(join(project.folder, MAIN), args);
    });
    afterAll(() => server?.stop());

    it.each(REVISIONS)('serves a client of %s on loopback', async (revision) => {
      expect(server.url.hostname).toBe('127.0.0.1');
      const client = await connect(server.url, revision);
      expect((await client.callTool({ name: 'chatter' })).content).toEqual(text('quiet'));
    });

    // 405 is MCP's own answer to a GET, so such a request has passed the checks.
    it.each([
      ['/mcp', 'localhost', 405],
      ['/mcp/?a=1', 'tools.example', 405],
      ['/mcp', 'other.example', 403],
      ['/', 'localhost', 404],
    ])('answers GET %s for the host %s with %i', async (path, host, status) => {
      const request = get(new URL(path, server.url), { headers: { host } });
      const [response] = await once(request, 'response');
      expect(response.resume().statusCode).toBe(status);
    });
  });

  const failureOf = (...args) => {
    const { status, stderr } = project.run(process.execPath, [MAIN, 'serve', ...args]);
    expect(status).not.toBe(0);
    expect(stderr).not.toMatch(/^\s+at /m);
    return stderr;
  };

  it.each([
    [['--port', 'http'], 'A port is a whole number from 0 to 65535.'],
    [['--port', '65536'], 'A port is a whole number from 0 to 65535.'],
    [['--host', 'localhost'], 'Add --port.'],
    [['--host', ''], 'The address is empty.'],
    [['--port', '0', '--allow-host', 'http://tools.example'], 'no scheme, port or wildcard'],
  ])('refuses %j', (args, message) => {
    expect(failureOf('tools.js', ...args)).toContain(message);
  });

  it('says so when the port is taken', async () => {
    const { port } = await listen(createServer());
    expect(failureOf('tools.js', '--port', port)).toContain('address already in use');
  });

  it('names the packages to install when the MCP SDK is missing', () => {
    const bare = userProject();
    bare.write({ 'tools.js': TOOLS });
    const { status, stderr } = bare.run(process.execPath, [MAIN, 'serve', 'tools.js']);
    bare.remove();
    expect(status).not.toBe(0);
    expect(stderr).toContain('npm install @modelcontextprotocol/server @modelcontextprotocol/node');
  });
});

describeWithRedis('two processes that share a Redis journal', () => {
  const redis = useRedis();
  const servers = [];
  afterAll(() => servers.forEach((server) => server.stop()));

  it('run a call once when its approval reaches both', async () => {
    project.write({
      'shared.js': `
        const { Redis } = require(${JSON.stringify(require.resolve('ioredis'))});
        const { Dispatcher, registry, ToolInfo } = require('toolbind');
        const { RedisJournal } = require('toolbind/redis');
        const redis = new Redis('${redis.url}');
        const info = new ToolInfo('refund', 'A tool for a test.');
        registry.register(info, () => redis.incr('refunds'), { approval: true });
        module.exports = new Dispatcher({ journal: new RedisJournal(redis) });`,
    });
    const args = [join(project.folder, 'shared.js'), '--client-approves'];
    const start = () => serveOverHttp(join(project.folder, MAIN), args);
    servers.push(await start(), await start());
    const answers = [];
    const toBoth = async (url, init) => {
      if (!init.body?.includes('requestState')) return fetch(url, init);
      const responses = await Promise.all(servers.map((server) => fetch(server.url, init)));
      for (const response of responses)
        answers.push((await response.clone().json()).result.content);
      return responses[1];
    };
    const transport = new StreamableHTTPClientTransport(servers[0].url, { fetch: toBoth });
    const client = await connectTo(transport, '2026-07-28', { capabilities: { elicitation: {} } });
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));
    await client.callTool({ name: 'refund' });
    expect(answers).toEqual([text('1'), text('1')]);
    expect(await redis.client.get('refunds')).toBe('1');
  });

  it('give an undelivered answer to a client that connects again on stdio, and to no other', async () => {
    project.write({
      'orders.js': `
        const { Redis } = require(${JSON.stringify(require.resolve('ioredis'))});
        const { Dispatcher, registry, ToolInfo } = require('toolbind');
        const { RedisJournal } = require('toolbind/redis');
        const redis = new Redis('${redis.url}');
        registry.register(new ToolInfo('order', 'A tool for a test.'), async (_args, { progress }) => {
          const number = await redis.incr('orders');
          progress({ progress: 1 });
          if (number === 1) await require('node:events').once(process.stdin, 'close');
          return number;
        });
        module.exports = new Dispatcher({ journal: new RedisJournal(redis) });`,
    });
    async function order(token, leavesEarly = false) {
      const args = [MAIN, 'serve', 'orders.js'];
      const options = { command: process.execPath, args, cwd: project.folder, env: { token } };
      const client = await connectTo(new StdioClientTransport(options), '2025-11-25');
      let closing;
      const onprogress = () => leavesEarly && (closing = client.close());
      const answer = await client.callTool({ name: 'order' }, { onprogress }).catch(() => {});
      await (closing ?? client.close());
      return answer?.content.at(-1).text;
    }
    expect(await order('ann', true)).toBeUndefined();
    expect(await order('bob')).toBe('2');
    expect(await order('ann')).toMatch(/1$/);
    expect(await redis.client.get('orders')).toBe('2');
  });
});

it.each(REVISIONS)('tells a client of %s over stdio when the tools change', async (revision) => {
  project.write({
    'growing.js': `
      const { registry, ToolInfo } = require('toolbind');
      const add = (name, run) => void registry.register(new ToolInfo(name, 'A tool for a test.'), run);
      add('grow', () => add('grown', () => {}));`,
  });
  const args = [MAIN, 'serve', 'growing.js'];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd: project.folder,
  });
  const client = await connectTo(transport, revision);
  const told = new Promise((resolve) =>
    client.setNotificationHandler('notifications/tools/list_changed', resolve),
  );
  if (revision === '2026-07-28') await client.listen({ toolsListChanged: true });
  await client.callTool({ name: 'grow' });
  await told;
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['grow', 'grown']);
});
