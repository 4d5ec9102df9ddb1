import type { IncomingMessage, ServerResponse } from 'node:http';
import { hostHeaderValidation, originValidation, toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  type McpServerFactory,
} from '@modelcontextprotocol/server';
import type { Dispatcher } from '../../index';
import { modernClient } from './client';
import { type Caller, createServer, type ServerOptions, viewFor } from './create-server';
import { asksForStream, changesOf, streamChanges } from './list-changes';
import { messageLimit, TOO_MANY_VALUES, withoutBulk } from './message-limit';
import { Sessions } from './sessions';

export interface HttpOptions<Request = IncomingMessage, Response = ServerResponse, State = unknown>
  extends ServerOptions, GuardOptions {
  /**
   * Says who sent a request. `undefined` refuses it with 401, unless you have answered it yourself.
   * Without this option everyone is let in, as one caller.
   */
  authenticate?: (
    request: Request,
    response: Response,
  ) => Caller<State> | undefined | PromiseLike<Caller<State> | undefined>;
  /**
   * Tells clients of the 2025 revisions, too, when the tools change. Each then keeps a connection
   * open, which `server.close()` waits for. Default: false.
   */
  notifyOlderClients?: boolean;
}

/** A listener for `node:http` or Express. Pass `body` where a framework has already parsed it. */
export type HttpHandler<Request = IncomingMessage, Response = ServerResponse> = (
  request: Request,
  response: Response,
  body?: unknown,
) => Promise<void>;

/** Serves a dispatcher's tools over Streamable HTTP, on whichever path it is mounted. */
export function createHttpHandler<
  Request extends IncomingMessage = IncomingMessage,
  Response extends ServerResponse = ServerResponse,
  State = unknown,
>(
  dispatcher: Dispatcher<State>,
  options: HttpOptions<Request, Response, NoInfer<State>> = {},
): HttpHandler<Request, Response> {
  const admits = requestGuard(options);
  const { notifyOlderClients = false } = options;
  const sessions = new Sessions();
  const limit = { maxRequestBodySize: messageLimit(dispatcher) };

  return async (request, response, body) => {
    if (!admits(request, response)) return;
    let caller: Partial<Caller> | undefined;
    let view: Dispatcher;
    try {
      caller = options.authenticate ? await options.authenticate(request, response) : {};
      view = viewFor(dispatcher, caller || {});
    } catch (error) {
      dispatcher.reportError(error, { name: 'authenticate' });
      return refuse(response, 500, 'Internal server error');
    }
    if (!caller || response.headersSent) return refuse(response, 401, 'Unauthorized');
    // The SDK would still start the call of a 2025 client that left during authentication.
    if (response.destroyed) return;
    if (notifyOlderClients && asksForStream(request)) return streamChanges(view, response);

    const factory: McpServerFactory = ({ era }) =>
      createServer(
        view,
        options,
        caller,
        (mcp) =>
          era === 'legacy'
            ? sessions.link(mcp, request, response, caller.conversationId)
            : modernClient(),
        era !== 'legacy' || notifyOlderClients,
      );
    const handler = createMcpHandler(factory, { ...limit, bus: changesOf(view) });
    const handle = toNodeHandler(guardBulk(handler, dispatcher), limit);
    await handle(request, response, parsedBody(request, body));
  };
}

type FetchHandler = Parameters<typeof toNodeHandler>[0];

/** Looks at a body after the SDK has read it within its limit, and before the SDK parses it. */
function guardBulk(handler: FetchHandler, dispatcher: Dispatcher): FetchHandler {
  return {
    async fetch(request, options) {
      if (!request.body || options?.parsedBody !== undefined)
        return handler.fetch(request, options);
      const body = withoutBulk(await request.text(), dispatcher);
      if (body === undefined) return Response.json(rpcError(TOO_MANY_VALUES), { status: 413 });
      const lighter = new Request(request, { body });
      lighter.headers.delete('content-length');
      return handler.fetch(lighter, options);
    },
  };
}

/** Express passes `next` as the third argument, and leaves a body that it has read on the request. */
function parsedBody(request: IncomingMessage & { body?: unknown }, given: unknown): unknown {
  if (given !== undefined && typeof given !== 'function') return given;
  return request.readableEnded ? request.body : undefined;
}

function refuse(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) return;
  if (status === 401 && !response.hasHeader('www-authenticate')) {
    response.setHeader('www-authenticate', 'Bearer');
  }
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify(rpcError(message)));
}

const rpcError = (message: string) => ({
  jsonrpc: '2.0',
  error: { code: -32000, message },
  id: null,
});

/** Which hosts and web pages an HTTP handler answers. */
export interface GuardOptions {
  /** The names that the Host header may have. Default: `localhost`, `127.0.0.1` and `[::1]`. */
  allowedHosts?: readonly string[];
  /** The host names of the web pages that may send requests. Default: the same three. */
  allowedOrigins?: readonly string[];
}

/** Against DNS rebinding and cross-site requests. Where it gives false, it has answered 403. */
function requestGuard({
  allowedHosts = localhostAllowedHostnames(),
  allowedOrigins = localhostAllowedOrigins(),
}: GuardOptions): (request: IncomingMessage, response: ServerResponse) => boolean {
  const hostFits = hostHeaderValidation(allowedHosts.map(checkHostName));
  const originFits = originValidation(allowedOrigins.map(checkHostName));
  return (request, response) => hostFits(request, response) && originFits(request, response);
}

/** The SDK compares bare host names, so anything else would silently match nothing. */
function checkHostName(name: string): string {
  const url = `http://${name}`;
  const isBare = URL.canParse(url) && new URL(url).hostname === name.toLowerCase();
  if (isBare && !name.includes('*')) return name;
  throw new TypeError(
    `Cannot allow "${name}": give a host name with no scheme, port or wildcard, ` +
      'such as example.com or [::1].',
  );
}
