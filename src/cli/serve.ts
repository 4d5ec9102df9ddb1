import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../runtime/messages';
import { reserveStdout } from '../hosts/mcp/reserve-stdout';
import type { Dispatcher } from '../index';
import { isInstalled, loadDispatcher } from './load-module';
import { CommandError } from './terminal';

const SDK_PACKAGES = ['@modelcontextprotocol/server', '@modelcontextprotocol/node'];
/** How long the answers of the last writes get to leave, before a signal ends the process. */
const LAST_ANSWERS_MS = 100;
const LOOPBACK = ['127.0.0.1', 'localhost', '[::1]'];
/** How long running calls get once the client has gone, if the module keeps the process alive. */
const GRACE_MS = 5000;

interface ServeOptions {
  port?: number;
  host?: string;
  allowHost?: string[];
  clientApproves?: boolean;
}

/** Adds `toolbind serve`. The MCP SDK is optional, so it is loaded only when the command runs. */
export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description("serve a module's tools over MCP: on stdio, or on HTTP with --port")
    .argument('<module>', 'the file that declares the tools or exports their dispatcher')
    .option('--port <number>', 'serve HTTP at /mcp on this port; 0 takes a free one', readPort)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', readHost)
    .option('--allow-host <name>', 'also accept this name in the Host header; repeatable', collect)
    .option('--client-approves', 'let any client approve its own calls, by asking its user')
    .action(async (path: string, options: ServeOptions) => {
      const { port, host, allowHost } = options;
      if (port === undefined && (host ?? allowHost)) {
        throw new CommandError('--host and --allow-host are for HTTP. Add --port.');
      }
      if (!SDK_PACKAGES.every(isInstalled)) {
        throw new CommandError(
          `serve needs the MCP SDK. Run: npm install ${SDK_PACKAGES.join(' ')}`,
        );
      }
      await (port === undefined ? overStdio(path, options) : overHttp(path, options));
    });
}

async function overStdio(path: string, { clientApproves }: ServeOptions): Promise<void> {
  // stdout is reserved first, since the module may log as it loads.
  reserveStdout();
  const { serveStdio } = await import('../hosts/mcp/index.js');
  const dispatcher = drainedOnSignal(await loadDispatcher(path));
  await serveStdio(dispatcher, { clientApproves });
  await drain(dispatcher);
  setTimeout(() => process.exit(), GRACE_MS).unref();
}

async function overHttp(path: string, options: ServeOptions): Promise<void> {
  const { port, host = '127.0.0.1', allowHost = [], clientApproves } = options;
  const hostName = isIPv6(host) ? `[${host}]` : host;
  const { createHttpHandler } = await import('../hosts/mcp/index.js');
  const dispatcher = drainedOnSignal(await loadDispatcher(path));
  const server = createServer();
  try {
    const allowedHosts = [...LOOPBACK, hostName, ...allowHost];
    const handle = createHttpHandler(dispatcher, {
      allowedHosts,
      clientApproves,
      notifyOlderClients: true,
    });
    server.on('request', (request, response) => {
      if (/^\/mcp\/?(\?|$)/.test(request.url ?? '')) void handle(request, response);
      else response.writeHead(404).end('The MCP endpoint is /mcp.\n');
    });
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new CommandError(messageOf(error));
  }
  console.error(`Serving MCP at http://${hostName}:${(server.address() as AddressInfo).port}/mcp`);
  if (!LOOPBACK.includes(hostName)) {
    const can = clientApproves ? 'call the tools and approve the calls' : 'call the tools';
    console.error(`There is no authentication: whoever reaches this port can ${can}.`);
  }
}

/** Lets running writes end before SIGTERM or SIGINT ends the process. A second signal does not wait. */
function drainedOnSignal(dispatcher: Dispatcher): Dispatcher {
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      const end = () => setTimeout(() => process.kill(process.pid, signal), LAST_ANSWERS_MS);
      void drain(dispatcher).then(end);
    });
  }
  return dispatcher;
}

async function drain(dispatcher: Dispatcher): Promise<void> {
  const { unfinished } = await dispatcher.drain();
  if (unfinished > 0) console.error(`Shutting down with ${unfinished} unfinished writes.`);
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

/** Refuses an empty address, such as an unset variable leaves: Node takes it for every interface. */
function readHost(text: string): string {
  const address = text.replace(/^\[(.*)\]$/, '$1');
  if (address !== '') return address;
  throw new InvalidArgumentError('The address is empty.');
}

const collect = (name: string, names: string[] = []) => [...names, name];
