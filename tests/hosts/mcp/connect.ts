import { once } from 'node:events';
import { createServer } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';

export const REVISIONS = ['2025-11-25', '2026-07-28'];

const closers = [];
afterEach(async () => {
  while (closers.length > 0) await closers.pop()();
});

/** Listens on a free loopback port until the test ends, and gives the endpoint's URL. */
export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${server.address().port}/mcp`);
}

export const serve = (dispatcher, options = {}) =>
  listen(createServer(createHttpHandler(dispatcher, options)));

/** The official client, speaking one revision until the test ends. */
export async function connectTo(transport, revision, options = {}) {
  const mode = revision.startsWith('2025') ? 'legacy' : { pin: revision };
  const client = new Client(
    { name: 'test', version: '1.0.0' },
    { versionNegotiation: { mode }, ...options },
  );
  closers.push(() => client.close());
  await client.connect(transport);
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  return client;
}

export const connect = (url, revision, headers = {}) =>
  connectTo(new StreamableHTTPClientTransport(url, { requestInit: { headers } }), revision);

/** A dispatcher over handlers that take any arguments. One whose name starts with `read` is Parallel. */
export function dispatcherOf(handlers, options = {}) {
  const registry = ToolRegistry.of();
  for (const [name, handler] of Object.entries(handlers)) {
    const mode = name.startsWith('read') ? ExecutionMode.Parallel : ExecutionMode.Sequential;
    registry.register(new ToolInfo(name, 'A tool for a test.').withExecutionMode(mode), handler);
  }
  return new Dispatcher({ registry, ...options });
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return Object.assign(promise, { resolve });
}

export const text = (value) => [{ type: 'text', text: value }];
