import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { posix } from 'node:path';
import type { CanActivate, Type } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import type { Caller, HttpOptions, TokenClaims } from '../mcp/options';
import type { NestDispatcher } from './nest-dispatcher';

/** An MCP client's user, as the application knows them. */
export interface NestMcpCaller<State = unknown> extends Pick<
  Caller<State>,
  'state' | 'tools' | 'clientApproves'
> {
  /** The credentials with which routes are called. The client's own are never passed on. */
  headers?: IncomingHttpHeaders;
  /** `request.user`, for the guards of providers and for `guards`. A route finds its own. */
  user?: unknown;
  /** Whose calls keep one order. Default: the token's subject, so it is needed without `oauth`. */
  conversationId?: string;
}

/** The `mcp` option of `ToolbindModule`. */
export interface NestMcpOptions<State = unknown> extends Omit<HttpOptions, 'authenticate'> {
  /** Says who a request is from. `undefined` refuses it with 401. Only `oauth` gives `claims`. */
  authenticate(
    this: void,
    request: IncomingMessage,
    claims: TokenClaims,
  ): NestMcpCaller<State> | undefined | PromiseLike<NestMcpCaller<State> | undefined>;
  /** A caller is not offered the tools that one of these refuses, as with `offeredTo`. */
  guards?: readonly Type<CanActivate>[];
  /**
   * The endpoint, under the global prefix. Default: the path of `oauth.resource`, or else `mcp`.
   */
  path?: string;
}

/** The only headers of an MCP client that routes get. They say where it is, and not who. */
const ADDRESS_HEADERS = /^(host|forwarded|x-forwarded-(for|host|proto))$/;

/**
 * Serves the tools from middleware in front of the application's own, on Express and Fastify alike.
 * A controller would be behind global guards, which know nothing of an MCP client's token.
 */
export function serveMcp(
  dispatcher: NestDispatcher,
  { authenticate, guards = [], path, ...options }: NestMcpOptions,
  { httpAdapter }: HttpAdapterHost,
  config: ApplicationConfig,
): void {
  if (typeof authenticate !== 'function') {
    throw new TypeError("The option mcp needs authenticate, to give a caller's credentials.");
  }
  // `createRequire` hides this import from bundlers, so that an application without this option
  // needs no MCP SDK.
  const mcp = createRequire(__filename)('../mcp') as typeof import('../mcp');
  const handle = mcp.createHttpHandler(dispatcher, {
    ...options,
    async authenticate(request, _response, claims) {
      const caller = await authenticate(request, claims);
      if (!caller) return undefined;
      const { headers, user, ...rest } = caller;
      const address = Object.entries(request.headers).filter(([name]) =>
        ADDRESS_HEADERS.test(name),
      );
      const { socket, ip = socket.remoteAddress } = request as IncomingMessage & { ip?: string };
      const asUser = { socket, ip, user, headers: { ...Object.fromEntries(address), ...headers } };
      return { ...rest, dispatcher: await dispatcher.offeredTo(asUser, guards) };
    },
  });

  const endpoint =
    options.oauth && path === undefined
      ? new URL(options.oauth.resource).pathname
      : posix.join('/', config.getGlobalPrefix(), path ?? 'mcp');
  const paths = [endpoint, handle.metadataPath].map((each) => each?.replace(/\/$/, ''));
  httpAdapter.use(
    (request: IncomingMessage, response: ServerResponse, next: (error?: unknown) => void) => {
      const asked = request.url!.split('?', 1)[0]!.replace(/\/$/, '');
      if (paths.includes(asked)) handle(request, response).catch(next);
      else next();
    },
  );
}
