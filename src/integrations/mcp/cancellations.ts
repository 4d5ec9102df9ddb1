import { createHash, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { McpServer } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import type { CallWatcher } from './create-server';

const SESSION_HEADER = 'mcp-session-id';

/**
 * A client of a 2025 revision cancels with a request of its own, which on stateless HTTP reaches a
 * new server that knows nothing of the call. Request ids are unique only within a client, so each
 * client is given a session id to send back. Only calls are remembered, never sessions.
 */
export class Cancellations {
  private readonly running = new Map<string, McpServer>();
  /** A cancellation can overtake its call, which may still be waiting for `authenticate`. */
  private readonly early = new LRUCache<string, true>({ max: 10_000, ttl: 60_000 });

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
    // Hashed, because a client chooses how long its ids are, and `early` keeps them.
    const keyOf = (requestId: unknown) =>
      createHash('sha256')
        .update(JSON.stringify([conversationId, session, requestId]))
        .digest('base64');
    const mcp: McpServer = create(async (requestId) => {
      const key = keyOf(requestId);
      this.running.set(key, mcp);
      if (this.early.has(key)) await mcp.close();
      return () => this.running.delete(key);
    });
    // Closing a server aborts its call and ends the response without a result, as MCP asks.
    mcp.server.setNotificationHandler('notifications/cancelled', ({ params }) => {
      const key = keyOf(params.requestId);
      if (!this.running.has(key)) this.early.set(key, true);
      return this.running.get(key)?.close();
    });
    return mcp;
  }
}
