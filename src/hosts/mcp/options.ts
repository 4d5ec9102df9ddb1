// The options of a server. Nothing here names a type of the SDK, since toolbind/nestjs imports them.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Dispatcher, DispatchOptions, ToolFilter, ToolInfo } from '../../index';

/** What a server takes on any transport. */
export interface ServerOptions {
  /** What the server calls itself. Default: `toolbind`. */
  name?: string;
  /** Your server's version. Default: `0.0.0`. */
  version?: string;
  /** Tells the client's model how to use the tools together. */
  instructions?: string;
  /** Turns on the MCP SDK's own spans, which continue the client's trace. Default: false. */
  openTelemetry?: boolean;
  /**
   * Lets a client approve its own calls, by asking its user. The server cannot tell whether a person
   * answered, so whoever may call a tool may then approve it. Default: false.
   */
  clientApproves?: boolean;
  /**
   * Sends the whole value of a tool that has `toModel` and `output` as `structuredContent`. Many
   * clients show that to their model in place of the short form. Default: false.
   *
   * Middleware finds only the short form in `text`, so it must take anything else that it hides out
   * of `value`. `toModel` is called again to compare the two, and must give the same text.
   */
  wholeValues?: boolean;
}

/** On whose behalf calls run. */
export interface Caller<State = unknown> extends Pick<DispatchOptions<State>, 'state' | 'resolve'> {
  /**
   * Calls with the same id keep one order, so their writes never overlap. Often the user's id. It is
   * also the principal, unless the dispatcher has that hook.
   */
  conversationId: string;
  /** The tools that this caller may see and run. Default: all of the dispatcher's. */
  tools?: ToolFilter;
  /** A view of the server's dispatcher to use for this caller, such as Nest's `forRequest()`. */
  dispatcher?: Dispatcher<State>;
  /** Whether this caller may approve its own calls. Default: the server's `clientApproves`. */
  clientApproves?: boolean;
}

/** Options of `createHttpHandler`. */
export interface HttpOptions<Request = IncomingMessage, Response = ServerResponse, State = unknown>
  extends ServerOptions, GuardOptions {
  /**
   * Says who sent a request. `undefined` refuses it with 401, unless you have answered it yourself.
   * With `oauth` it gets the claims of a valid token, whose subject is the default `conversationId`.
   * Without both options everyone is let in, as one caller. An exception gives a masked 500, and
   * goes to `onError`.
   */
  authenticate?: (
    request: Request,
    response: Response,
    claims: TokenClaims,
  ) => Partial<Caller<State>> | undefined | PromiseLike<Partial<Caller<State>> | undefined>;
  /** Lets in only requests with a valid token, and tells clients where to sign in. */
  oauth?: OAuthOptions;
  /**
   * Tells clients of the 2025 revisions, too, when the tools change. Each then keeps a connection
   * open. Default: false.
   */
  notifyOlderClients?: boolean;
}

/** Which hosts and web pages an HTTP handler answers. */
export interface GuardOptions {
  /**
   * The names that the Host header may have, without scheme or port. Default: `localhost`,
   * `127.0.0.1`, `[::1]` and that of `oauth.resource`.
   */
  allowedHosts?: readonly string[];
  /**
   * The host names of the web pages that may send requests. A request with no Origin passes.
   * Default: `localhost`, `127.0.0.1` and `[::1]`.
   */
  allowedOrigins?: readonly string[];
}

/** How a server takes OAuth access tokens, which another server issues. */
export interface OAuthOptions {
  /** The URL at which clients reach this server. A token must have it as an audience. */
  resource: string | URL;
  /**
   * The issuers at which users sign in, each spelled as in its own metadata: HTTPS, except on
   * loopback. With several, the default `conversationId` is made of `iss` and `sub`.
   */
  authorizationServers: readonly string[];
  /**
   * Checks a token's signature and issuer, or introspects it, and gives its claims. toolbind then
   * checks `aud`, `exp` and the scopes. `undefined` refuses the token. So does an exception, which
   * also goes to `onError`, unless it is how jose or jsonwebtoken says that the token has expired.
   */
  verify(this: void, token: string): unknown;
  /** The scopes that every request needs, in `scope` or `scp`. Clients ask for them at sign-in. */
  scopes?: readonly string[];
  /**
   * Further scopes that a tool needs. It is listed all the same, and a client that calls it without
   * them is told to ask for them. A script's call of it is denied.
   */
  toolScopes?(this: void, tool: ToolInfo): readonly string[] | undefined;
}

/** What a verified token says, under the names that JWTs and introspection share. */
export interface TokenClaims {
  sub: string;
  iss?: string;
  [claim: string]: unknown;
}
