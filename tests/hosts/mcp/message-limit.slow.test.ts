import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { inSmallHeap } from '../../support/small-heap';

const objects = (bytes) => `{"x":[${'{},'.repeat(bytes / 3)}{}]}`;
// The id comes last, as the SDK's client writes it.
const call = (args, key = 'arguments') =>
  `{"method":"tools/call","params":{"name":"save","${key}":${args}},"jsonrpc":"2.0","id":7}`;

let server;
afterEach(() => server.kill());

function start(transport) {
  server = spawn(process.execPath, inSmallHeap('mcp-server.js', transport));
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  return async () => (await lines.next()).value;
}

async function answersByTheLimitOnArguments(send) {
  expect(await send(call(objects(12e6)))).toMatch(
    /larger than 4194304 bytes.*"id":7|"id":7.*larger/,
  );
  expect(await send(call(objects(4e6)))).toContain('"ran"');
  // Punctuation inside text is text, and escapes do not count against the limit.
  const text = `{"x":"${'{},\\"\\u00e9'.repeat(6e5)}"}`;
  expect(await send(call(text))).toContain('"ran"');
}

describe('a server with a 256 MB heap, sent millions of empty objects', () => {
  it('answers over HTTP', async () => {
    const port = await start('http')();
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const post = (body) => fetch(`http://127.0.0.1:${port}`, { method: 'POST', headers, body });
    expect((await post(call(objects(12e6), '_meta'))).status).toBe(413);
    await answersByTheLimitOnArguments(async (body) => (await post(body)).text());
  });

  it('answers over stdio, and ends with its input', async () => {
    const nextLine = start('stdio');
    const send = (message) => (server.stdin.write(`${message}\n`), nextLine());
    const clientInfo = { name: 'test', version: '1' };
    const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo };
    await send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }));
    server.stdin.write(`${call(objects(12e6), '_meta')}\n`);
    expect(String(await once(server.stderr, 'data'))).toContain('too many values');
    await answersByTheLimitOnArguments(send);
    server.stdin.end();
    expect(await once(server, 'exit')).toEqual([0, null]);
  });

  it('ends a stdio connection whose line is past the limit on messages', async () => {
    start('stdio');
    server.stdin.on('error', () => {}).write('x'.repeat(14e6));
    expect(await once(server, 'exit')).toEqual([0, null]);
  });
});
