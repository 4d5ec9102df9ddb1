import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { pipeline } from 'node:stream';
import type { McpServer, McpServerFactory } from '@modelcontextprotocol/server';
import { serveStdio as serve, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { Dispatcher } from '../../index';
import { quote } from '../../runtime/messages';
import { connectedClient, modernClient } from './client';
import { createServer, viewFor } from './create-server';
import { watchList } from './list-changes';
import { linesWithoutBulk, messageLimit, TOO_MANY_VALUES } from './message-limit';
import type { Caller, ServerOptions } from './options';
import { reserveStdout } from './reserve-stdout';

/** Options of `serveStdio`: those of the server, and those of its one caller. */
export interface StdioOptions<State = unknown>
  extends ServerOptions, Partial<Omit<Caller<State>, 'dispatcher'>> {}

/**
 * Serves a dispatcher's tools to the MCP client that started this process, and resolves when that
 * client has gone. From this call on, what the program writes to stdout goes to stderr, unless it
 * is written straight to file descriptor 1.
 */
export function serveStdio<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: StdioOptions<NoInfer<State>> = {},
): Promise<void> {
  const view = viewFor(dispatcher, options);
  // The message is quoted and cut, since it may repeat what the client sent.
  const log = (message: string) => console.error(`toolbind: MCP error: ${quote(message, 300)}`);
  const input = linesWithoutBulk(dispatcher, () => log(TOO_MANY_VALUES));
  pipeline(process.stdin, input, () => {
    // The transport hears of the end, or of an error, from `input`.
  });
  const transport = new StdioServerTransport(input, reserveStdout(), {
    maxBufferSize: messageLimit(dispatcher),
  });
  const clients = { legacy: connectedClient, modern: modernClient };
  const caller = { ...options, recipient: options.conversationId ?? launch() };
  let mcp: McpServer | undefined;
  const factory: McpServerFactory = ({ era }) =>
    (mcp = createServer(view, options, caller, clients[era]));
  const onerror = (error: Error) => log(error.message);
  serve(factory, { transport, onerror });
  const stopWatching = watchList(view, () => {
    if (mcp?.isConnected()) mcp.server.sendToolListChanged().catch(onerror);
  });
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      stopWatching();
      // Let go of stdin, which would keep the process alive.
      process.stdin.unpipe(input);
      resolve();
    };
  });
}

/**
 * Names how this process was started. A client that connects again starts a new one in the same way.
 * Any other process on the journal may hold a stranger's credentials.
 */
function launch(): string {
  const { argv, env } = process;
  const facts = [hostname(), process.getuid?.(), process.cwd(), argv, Object.entries(env).sort()];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex');
}
