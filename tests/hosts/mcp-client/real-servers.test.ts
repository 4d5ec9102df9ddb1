import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { Dispatcher, formats, ToolRegistry } from 'toolbind';
import { mcpTools } from 'toolbind/mcp-client';
import { describeWithCorpus, readCorpus } from '../../support/corpus';
import { connect, connectTo, listen, REVISIONS } from '../mcp/connect';

async function overStdio(server, argument, options) {
  const args = [require.resolve(`@modelcontextprotocol/${server}/dist/index.js`), argument];
  const transport = new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' });
  const onError = jest.fn();
  const registry = await mcpTools(await connectTo(transport, '2025-11-25'), {
    onError,
    ...options,
  });
  const problems = onError.mock.calls.map(([{ message }]) => message);
  expect(problems.filter((problem) => !problem.includes('only as a task'))).toEqual([]);
  return new Dispatcher({ registry });
}

it('the official filesystem server writes after approval, and then reads', async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'toolbind-files-')));
  try {
    const dispatcher = await overStdio('server-filesystem', folder, {
      prefix: 'fs',
      trustReadOnlyHint: true,
      tools: { write_file: { approval: true, lock: ({ path }) => path } },
    });
    const path = join(folder, 'note.txt');
    const calls = [
      { id: 'write', name: 'fs_write_file', arguments: { path, content: 'hello' } },
      { id: 'read', name: 'fs_read_text_file', arguments: { path } },
      { id: 'miss', name: 'fs_read_text_file', arguments: { path: join(folder, 'none.txt') } },
    ];
    const [held] = await dispatcher.dispatch(calls, { idempotencyKey: 'k' });
    expect(held.status).toBe('pending');
    const decided = { idempotencyKey: 'k', decisions: { write: true } };
    expect(await dispatcher.dispatch(calls, decided)).toMatchObject([
      { status: 'ok' },
      { text: 'hello', value: { content: 'hello' } },
      { error: { code: 'tool_error', message: expect.stringContaining('ENOENT') } },
    ]);
    expect(readFileSync(path, 'utf8')).toBe('hello');
  } finally {
    rmSync(folder, { recursive: true });
  }
});

it('the official everything server gives text, images, resources, structure and progress', async () => {
  const dispatcher = await overStdio('server-everything', 'stdio');
  const onProgress = jest.fn();
  const [sum, image, links, resource, weather, long] = await dispatcher.dispatch(
    [
      { name: 'get-sum', arguments: { a: '2', b: 3 } },
      { name: 'get-tiny-image' },
      { name: 'get-resource-links', arguments: { count: 1 } },
      { name: 'get-resource-reference' },
      { name: 'get-structured-content', arguments: { location: 'Chicago' } },
      { name: 'trigger-long-running-operation', arguments: { duration: 0.3, steps: 3 } },
    ],
    { onProgress },
  );
  expect(sum.text).toMatch('5');
  expect(image.content).toContainEqual(expect.objectContaining({ type: 'image' }));
  expect(links.text).toMatch('[resource demo://');
  expect(resource.content).toContainEqual(expect.objectContaining({ type: 'resource' }));
  expect(weather.value.temperature).toEqual(expect.any(Number));
  expect(long.status).toBe('ok');
  expect(onProgress).toHaveBeenCalled();
});

describeWithCorpus('the tools of 73 public servers', () => {
  it('are imported side by side, described in every format, and can be called', async () => {
    const lines = readCorpus('mcp-tools.jsonl');
    const servers = [...new Set(lines.map(({ server }) => server))];
    const handler = createMcpHandler(({ requestInfo }) => {
      const name = servers[new URL(requestInfo.url).searchParams.get('server')];
      const tools = lines.filter(({ server }) => server === name).map(({ tool }) => tool);
      const server = new Server({ name, version: '1.0.0' }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', ({ params }) => {
        const end = Number(params?.cursor ?? 0) + 50;
        return {
          tools: tools.slice(end - 50, end),
          nextCursor: end < tools.length ? `${end}` : undefined,
        };
      });
      server.setRequestHandler('tools/call', () => ({ content: [] }));
      return server;
    });
    const url = await listen(createServer(toNodeHandler(handler)));
    const [imported, problems] = [[], []];
    for (const [index, prefix] of servers.entries()) {
      const client = await connect(new URL(`?server=${index}`, url), REVISIONS[1]);
      imported.push(await mcpTools(client, { prefix, onError: (e) => problems.push(e.message) }));
    }
    const registry = ToolRegistry.of(...imported);
    const names = registry.toolInfos().map(({ name }) => name);
    expect([problems, servers.length, names.length]).toEqual([[], 73, 705]);
    for (const format of Object.values(formats)) {
      // Gemini takes 512 tools in one request.
      const isGemini = [formats.gemini, formats.geminiInteractions].includes(format);
      const parts = isGemini ? [/^[^i-z]/, /^[i-z]/] : [/./];
      const described = JSON.stringify(parts.map((part) => registry.filter(part).describe(format)));
      expect(names.filter((name) => !described.includes(name))).toEqual([]);
    }

    const results = await new Dispatcher({ registry }).dispatch(names.map((name) => ({ name })));
    const outcomes = new Set(results.map((result) => result.error?.code ?? result.status));
    expect([problems, outcomes]).toEqual([[], new Set(['ok', 'invalid_arguments'])]);
  });
});
