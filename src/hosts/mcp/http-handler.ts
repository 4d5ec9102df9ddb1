import type { IncomingMessage, ServerResponse } from 'node:http';
import { hostHeaderValidation, originValidation, toNodeHandler } from '@modelcontextprotocol/node';
import {
  type AuthInfo,
  createMcpHandler,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  type McpServerFactory,
} from '@modelcontextprotocol/server';
import type { Dispatcher } from '../../index';
import { modernClient } from './client';
import { createServer, type ToolServer, viewFor } from './create-server';
import { asksForStream, changesOf, noteServer, streamChanges } from './list-changes';
import { messageLimit, TOO_MANY_VALUES, withoutBulk } from './message-limit';
import { type Grant, ProtectedResource, withinScopes } from './oauth';
import type { Caller, GuardOptions, HttpOptions, TokenClaims } from './options';
import { Sessions } from './sessions';

/** A listener for `node:http` or Express. Pass `body` where a framework has already parsed it. */
export type HttpHandler<Request = IncomingMessage, Response = ServerResponse> = (
  request: Request,
  response: Response,
  body?: unknown,
) => Promise<void>;

/**
 * Serves a dispatcher's tools over Streamable HTTP, on whichever path it is mounted.
 *
 * @example createServer(createHttpHandler(dispatcher, { authenticate })).listen(3000);
 */
export function createHttpHandler<
  Request extends IncomingMessage = IncomingMessage,
  Response extends ServerResponse = ServerResponse,
  State = unknown,
>(
  dispatcher: Dispatcher<State>,
  options: HttpOptions<Request, Response, NoInfer<State>> = {},
): HttpHandler<Request, Response> & {
  /** With `oauth`, where clients look for its metadata. Mount the handler on this path too. */
  readonly metadataPath: string | undefined;
} {
  const resource = options.oauth && new ProtectedResource(options.oauth, dispatcher);
  const admits = requestGuard(options, resource?.url.hostname);
  const { notifyOlderClients = false } = options;
  const sessions = new Sessions();
  const limit = { maxRequestBodySize: messageLimit(dispatcher) };

  async function callerOf(request: Request, response: Response, grant: Grant | undefined) {
    if (!options.authenticate) return { conversationId: grant?.subject };
    const caller = await options.authenticate(request, response, grant?.claims as TokenClaims);
    if (!caller) return undefined;
    const { conversationId = grant?.subject } = caller;
    // A caller needs an id. Those without would share an order, and could answer each other's forms.
    if (conversationId === undefined) throw new TypeError('authenticate gave no conversationId.');
    return { ...caller, conversationId };
  }

  const handler: HttpHandler<Request, Response> = async (request, response, body) => {
    noteServer(response);
    if (resource?.servesMetadata(request, response) || !admits(request, response)) return;
    const grant = await resource?.admit(request, response);
    if (resource && !grant) return;
    let caller: Partial<Caller> | undefined;
    let view: Dispatcher;
    try {
      caller = await callerOf(request, response, grant);
      view = viewFor(dispatcher, caller ?? {});
      if (grant) view = withinScopes(view, grant);
    } catch (error) {
      dispatcher.reportError(error, { name: 'authenticate' });
      return refuse(response, 500, 'Internal server error');
    }
    if (response.headersSent) return;
    if (!caller)
      return resource ? resource.challenge(response) : refuse(response, 401, 'Unauthorized');
    // Stop if the client left during authentication: the SDK would still start a 2025 client's call.
    if (response.destroyed) return;
    if (notifyOlderClients && asksForStream(request)) return streamChanges(view, response);

    const factory: McpServerFactory = ({ era }) => {
      const clientOf = (mcp: ToolServer) =>
        era === 'legacy'
          ? sessions.link(mcp, request, response, caller.conversationId)
          : modernClient();
      const mcp = createServer(
        view,
        options,
        caller,
        clientOf,
        era !== 'legacy' || notifyOlderClients,
      );
      if (grant) mcp.challengeFor(grant.scopesToAskFor);
      return mcp;
    };
    const sdk = createMcpHandler(factory, { ...limit, bus: changesOf(view, response) });
    const handle = toNodeHandler(guardBulk(sdk, dispatcher, grant?.authInfo), limit);
    await handle(request, response, parsedBody(request, body));
  };
  return Object.assign(handler, { metadataPath: resource?.metadataUrl.pathname });
}

type FetchHandler = Parameters<typeof toNodeHandler>[0];

/** Looks at a body after the SDK has read it within its limit, and before the SDK parses it. */
function guardBulk(
  handler: FetchHandler,
  dispatcher: Dispatcher,
  authInfo: AuthInfo | undefined,
): FetchHandler {
  return {
    async fetch(request, given) {
      const options = { ...given, authInfo };
      if (!request.body || options.parsedBody !== undefined) return handler.fetch(request, options);
      const body = withoutBulk(await request.text(), dispatcher);
      if (body === undefined) return Response.json(rpcError(TOO_MANY_VALUES), { status: 413 });
      const lighter = new Request(request, { body });
      lighter.headers.delete('content-length');
      return handler.fetch(lighter, options);
    },
  };
}

/** The body, if a framework has parsed it. Express leaves it on the request, and passes `next`. */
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

/** Checks Host and Origin, against DNS rebinding and cross-site requests. On false it has sent 403. */
function requestGuard(
  options: GuardOptions,
  ownHost: string | undefined,
): (request: IncomingMessage, response: ServerResponse) => boolean {
  const {
    allowedHosts = localhostAllowedHostnames().concat(ownHost ?? []),
    allowedOrigins = localhostAllowedOrigins(),
  } = options;
  const hostFits = hostHeaderValidation(allowedHosts.map(checkHostName));
  const originFits = originValidation(allowedOrigins.map(checkHostName));
  return (request, response) => hostFits(request, response) && originFits(request, response);
}

/** Refuses all but a bare host name, since the SDK would silently match nothing to it. */
function checkHostName(name: string): string {
  const url = `http://${name}`;
  const isBare = URL.canParse(url) && new URL(url).hostname === name.toLowerCase();
  if (isBare && !name.includes('*')) return name;
  throw new TypeError(
    `Cannot allow "${name}": give a host name with no scheme, port or wildcard, ` +
      'such as example.com or [::1].',
  );
}
