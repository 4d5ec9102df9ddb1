import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { McpServer } from '@modelcontextprotocol/server';
import type { CallWatcher } from './create-server';

const SESSION_HEADER = 'mcp-session-id';

/**
 * A client of a 2025 revision cancels with a request of its own, which on stateless HTTP reaches a
 * new server that knows nothing of the call. Request ids are unique only within a client, so each
 * client is given a session id to send back. Only running calls are remembered, never sessions.
 */
export class Cancellations {
  private readonly running = new Map<string, McpServer>();

  /** The server that `create` gives, made able to cancel this client's calls and be cancelled. */
  link(
    request: IncomingMessage,
    response: ServerResponse,
    conversationId: string | undefined,
    create: (watch?: CallWatcher) => McpServer,
  ): McpServer {
    const session = request.headers[SESSION_HEADER];
    if (session === undefined) {
      response.setHeader(SESSION_HEADER, randomUUID());
      return create();
    }
    const keyOf = (requestId: unknown) => JSON.stringify([conversationId, session, requestId]);
    const mcp = create((requestId) => {
      this.running.set(keyOf(requestId), mcp);
      return () => this.running.delete(keyOf(requestId));
    });
    // Closing a server aborts its call and ends the response without a result, as MCP asks.
    mcp.server.setNotificationHandler('notifications/cancelled', ({ params }) =>
      this.running.get(keyOf(params.requestId))?.close(),
    );
    return mcp;
  }
}
