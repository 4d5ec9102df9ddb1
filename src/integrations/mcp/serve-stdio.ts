import { pipeline } from 'node:stream';
import { serveStdio as serve, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { quote } from '../../core/excerpt';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { createServer, viewFor } from './create-server';
import { linesWithoutBulk, messageLimit, TOO_MANY_VALUES } from './message-limit';
import type { Caller, ServerOptions } from './options';
import { reserveStdout } from './reserve-stdout';

export interface StdioOptions extends ServerOptions, Partial<Omit<Caller, 'dispatcher'>> {}

/**
 * Serves a dispatcher's tools to the MCP client that started this process, and resolves when that
 * client has gone. From this call on, what the program writes to stdout goes to stderr.
 */
export function serveStdio(dispatcher: Dispatcher, options: StdioOptions = {}): Promise<void> {
  const view = viewFor(dispatcher, options);
  // The message may repeat what the client sent.
  const log = (message: string) => console.error(`toolbind: MCP error: ${quote(message, 300)}`);
  const input = linesWithoutBulk(dispatcher, () => log(TOO_MANY_VALUES));
  pipeline(process.stdin, input, () => {
    // The transport hears of the end, or of an error, from `input`.
  });
  const transport = new StdioServerTransport(input, reserveStdout(), {
    maxBufferSize: messageLimit(dispatcher),
  });
  serve(() => createServer(view, options, options), {
    transport,
    onerror: (error) => log(error.message),
  });
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      // An open stdin would keep the process alive.
      process.stdin.unpipe(input);
      resolve();
    };
  });
}
