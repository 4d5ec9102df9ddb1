import { createHash, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  type ElicitRequestFormParams,
  isInitializeRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { type Client, FORM_TIMEOUT_MS, hasForms, type McpRequest } from './client';
import type { ToolServer } from './create-server';

export const SESSION_HEADER = 'mcp-session-id';
/** Ends the session id of a client that said, in `initialize`, that it shows forms. */
const FORMS_MARK = '.forms';

/**
 * A client of a 2025 revision cancels a call, and responds to a form, with an HTTP request of its
 * own. That reaches a new server, which knows nothing of the call. So each client is given a session
 * id to send back. Only running calls and open forms are remembered, never sessions.
 */
export class Sessions {
  readonly #running = new Map<string, ToolServer>();
  /** Cancellations that came before their call, which may still be waiting for `authenticate`. */
  readonly #early = new LRUCache<string, true>({ max: 10_000, ttl: 60_000 });
  readonly #openForms = new Map<string, (response: unknown) => void>();

  /** Joins the server of one request to those of the same client's other requests. */
  link(
    mcp: ToolServer,
    request: IncomingMessage,
    response: ServerResponse,
    conversationId: string | undefined,
  ): Client {
    const session = request.headers[SESSION_HEADER];
    if (session === undefined) {
      const id = randomUUID();
      response.setHeader(SESSION_HEADER, id);
      mcp.onMessage = (message) => {
        const showsForms = isInitializeRequest(message) && hasForms(message.params.capabilities);
        if (showsForms) response.setHeader(SESSION_HEADER, id + FORMS_MARK);
      };
      return { showsForms: () => false };
    }

    // Keys are hashed, because a client chooses how long its ids are, and `#early` keeps them.
    const keyOf = (id: unknown) =>
      createHash('sha256')
        .update(JSON.stringify([conversationId, session, id]))
        .digest('base64');
    mcp.onMessage = (message) => {
      if (!isJSONRPCResponse(message)) return;
      this.#openForms.get(keyOf(message.id))?.('result' in message ? message.result : undefined);
    };
    // Closing a server aborts its call and ends the response without a result, as MCP asks.
    mcp.server.setNotificationHandler('notifications/cancelled', ({ params }) => {
      const key = keyOf(params.requestId);
      if (!this.#running.has(key)) this.#early.set(key, true);
      return this.#running.get(key)?.close();
    });
    return {
      showsForms: () => String(session).endsWith(FORMS_MARK),
      elicit: (form, call) => this.#elicit(mcp, form, call, keyOf),
      watch: async ({ id }) => {
        const key = keyOf(id);
        this.#running.set(key, mcp);
        if (this.#early.has(key)) await mcp.close();
        return () => this.#running.delete(key);
      },
    };
  }

  /** Sends a form under a random id. The SDK's ids start at 0 in each server, and would repeat. */
  async #elicit(
    { server: { transport } }: ToolServer,
    params: ElicitRequestFormParams,
    { id: relatedRequestId, signal }: McpRequest,
    keyOf: (id: unknown) => string,
  ): Promise<unknown> {
    if (!transport || signal.aborted) return undefined;
    const id = randomUUID();
    const send = (message: JSONRPCMessage) => transport.send(message, { relatedRequestId });
    let settle!: (response: unknown) => void;
    const responded = new Promise((resolve) => (settle = resolve));
    const giveUp = () => settle(undefined);
    const timer = setTimeout(giveUp, FORM_TIMEOUT_MS);
    signal.addEventListener('abort', giveUp);
    this.#openForms.set(keyOf(id), settle);
    try {
      await send({ jsonrpc: '2.0', id, method: 'elicitation/create', params });
      const response = await responded;
      if (response === undefined && !signal.aborted) {
        // The form is withdrawn, or the user could still accept it after its call was denied.
        await send({
          jsonrpc: '2.0',
          method: 'notifications/cancelled',
          params: { requestId: id },
        });
      }
      return response;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
      this.#openForms.delete(keyOf(id));
    }
  }
}
