// Imports 705 public tools from their 73 servers, which a child process serves on a loopback port.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ToolInfo, ToolRegistry } from 'toolbind';
import { mcpTools } from 'toolbind/mcp-client';
import { cpuTime, median, printTable } from './measure';

const ROUNDS = 5;
const folder = process.env.TOOLBIND_CORPUS;

function readServers(): [name: string, tools: object[]][] {
  const servers = new Map<string, object[]>();
  for (const line of readFileSync(join(folder!, 'mcp-tools.jsonl'), 'utf8').trim().split('\n')) {
    const { server, tool } = JSON.parse(line) as { server: string; tool: object };
    servers.set(server, [...(servers.get(server) ?? []), tool]);
  }
  return [...servers];
}

/** Server n is at `/n`. It answers by hand, so that the time is the client's. */
function serve(): void {
  const servers = readServers();
  const http = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = (await json(request)) as { id?: number; method: string };
    if (id === undefined) return response.writeHead(202).end();
    const [name, tools] = servers[Number(request.url!.slice(1))]!;
    const serverInfo = { name, version: '1.0.0' };
    const result =
      method === 'initialize'
        ? { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo }
        : { tools };
    response.setHeader('content-type', 'application/json');
    return response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  http.listen(0, '127.0.0.1', () => process.send!((http.address() as AddressInfo).port));
}

/** The first import in a process, and then the compiling of every schema that it put off. */
async function measure(port: string): Promise<void> {
  const connecting = readServers().map(async ([prefix], index) => {
    const client = new Client({ name: 'bench', version: '1.0.0' });
    const url = new URL(`http://127.0.0.1:${port}/${index}`);
    await client.connect(new StreamableHTTPClientTransport(url));
    return () => mcpTools(client, { prefix });
  });
  const imports = await Promise.all(connecting);
  let infos: ToolInfo[] = [];
  const loading = await cpuTime(async () => {
    infos = ToolRegistry.of(...(await Promise.all(imports.map((load) => load())))).toolInfos();
  });
  const compiled = ToolRegistry.of();
  const compiling = await cpuTime(() => {
    for (const { name, parameters } of infos) {
      compiled.register(new ToolInfo(name, 'A compiled tool.', parameters), () => {});
    }
  });
  process.send!([infos.length, loading, compiling], () => process.exit());
}

export async function mcpImport(): Promise<void> {
  if (!folder) return console.log('The MCP import is skipped: TOOLBIND_CORPUS is not set.');
  const server = fork(__filename, ['serve']);
  try {
    const [port] = await once(server, 'message');
    const rounds: number[][] = [];
    while (rounds.length < ROUNDS) {
      rounds.push((await once(fork(__filename, ['measure', port]), 'message'))[0]);
    }
    const [tools, loading, compiling] = [0, 1, 2].map((at) => median(rounds.map((r) => r[at]!)));
    const share = `${((100 * loading!) / compiling!).toFixed(0)}%`;
    printTable('Importing from MCP servers, in CPU time', [
      ['Tools', 'Importing', 'Compiling all schemas', 'Share'],
      [`${tools}`, `${loading!.toFixed(0)} ms`, `${compiling!.toFixed(0)} ms`, share],
    ]);
  } finally {
    server.kill();
  }
}

if (require.main === module) {
  if (process.argv[2] === 'serve') serve();
  else void measure(process.argv[3]!);
}
