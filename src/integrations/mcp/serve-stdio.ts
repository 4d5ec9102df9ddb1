import { serveStdio as serve, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { quote } from '../../core/excerpt';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { createServer, viewFor } from './create-server';
import { messageLimit } from './message-limit';
import type { Caller, ServerOptions } from './options';
import { reserveStdout } from './reserve-stdout';

export interface StdioOptions extends ServerOptions, Partial<Omit<Caller, 'dispatcher'>> {}

/**
 * Serves a dispatcher's tools to the MCP client that started this process, and resolves when that
 * client has gone. From this call on, what the program writes to stdout goes to stderr.
 */
export function serveStdio(dispatcher: Dispatcher, options: StdioOptions = {}): Promise<void> {
  const view = viewFor(dispatcher, options);
  const transport = new StdioServerTransport(process.stdin, reserveStdout(), {
    maxBufferSize: messageLimit(dispatcher),
  });
  serve(() => createServer(view, options, options), {
    transport,
    // The message may repeat what the client sent.
    onerror: (error) => console.error(`toolbind: MCP error: ${quote(error.message, 300)}`),
  });
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
}
