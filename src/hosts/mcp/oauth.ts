// The server as an OAuth resource server. It checks tokens and says where to get one, and issues none.
import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  type AuthInfo,
  bearerAuthChallengeResponse,
  buildOAuthProtectedResourceMetadata,
  getOAuthProtectedResourceMetadataUrl,
  OAuthError,
  OAuthErrorCode,
  type OAuthMetadata,
  requireScopes,
  verifyBearerToken,
} from '@modelcontextprotocol/server';
import type { Dispatcher, ToolInfo } from '../../index';
import { isRecord } from '../../json/json-schema';
import { messageOf } from '../../runtime/messages';
import type { OAuthOptions, TokenClaims } from './options';

/** What a valid token lets its bearer do. */
export interface Grant {
  claims: TokenClaims;
  /** Names the user among those of all authorization servers. */
  subject: string;
  authInfo: AuthInfo;
  /** All the scopes that a call of this tool needs, if the token lacks one of them. */
  scopesToAskFor: (tool: ToolInfo) => [string, ...string[]] | undefined;
}

/** The errors of jose and jsonwebtoken for an expired token, which every client sends now and then. */
const EXPIRED: unknown[] = ['JWTExpired', 'TokenExpiredError'];

/** The server as OAuth's protected resource: its metadata, its challenges and its check of a token. */
export class ProtectedResource {
  readonly url: URL;
  readonly metadataUrl: URL;
  readonly #metadata: string;
  readonly #scopes: string[];

  constructor(
    private readonly options: OAuthOptions,
    private readonly dispatcher: Dispatcher,
  ) {
    try {
      this.#scopes = [...(options.scopes ?? [])];
      this.url = checkedResource(options);
      this.metadataUrl = new URL(getOAuthProtectedResourceMetadataUrl(this.url));
      this.#metadata = JSON.stringify(metadataOf(options, this.url, this.#scopes));
    } catch (cause) {
      throw new TypeError(`The option oauth is wrong: ${messageOf(cause)}`, { cause });
    }
  }

  /** Answers a request for the metadata, which is public. Says whether it was one. */
  servesMetadata(request: IncomingMessage, response: ServerResponse): boolean {
    if (pathOf(request) !== this.metadataUrl.pathname) return false;
    const allow = 'GET, HEAD, OPTIONS';
    response.setHeader('access-control-allow-origin', '*');
    if (request.method === 'OPTIONS') {
      const allowed = {
        'access-control-allow-methods': allow,
        'access-control-allow-headers': '*',
      };
      response.writeHead(204, allowed).end();
    } else if (request.method === 'GET' || request.method === 'HEAD') {
      response.writeHead(200, { 'content-type': 'application/json' }).end(this.#metadata);
    } else {
      response.writeHead(405, { allow }).end();
    }
    return true;
  }

  /**
   * Checks a request's token, and takes it off the request so that nothing can pass it on. Gives
   * nothing if it has answered with a challenge.
   */
  async admit(request: IncomingMessage, response: ServerResponse): Promise<Grant | undefined> {
    const { authorization } = request.headers;
    delete request.headers.authorization;
    try {
      const authInfo = await verifyBearerToken(authorization, {
        verifier: { verifyAccessToken: (token) => this.#verify(token) },
        expectedResource: this.url,
        requiredScopes: this.#scopes,
        resourceMetadataUrl: this.metadataUrl.href,
      });
      return this.#grantOf(authInfo);
    } catch (error) {
      await this.challenge(response, error);
      return undefined;
    }
  }

  /** Answers 401 or 403, with where to sign in and for which scopes. */
  async challenge(
    response: ServerResponse,
    error: unknown = invalid('The token is not that of a user of this server'),
  ): Promise<void> {
    const answer = bearerAuthChallengeResponse(error, {
      requiredScopes: this.#scopes,
      resourceMetadataUrl: this.metadataUrl.href,
    });
    const body = await answer.text();
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(body);
  }

  /** What `verify` says of a token. Throws the reason that the client is told, if it is refused. */
  async #claimsOf(token: string): Promise<TokenClaims> {
    try {
      const claims = (await this.options.verify(token)) as Partial<TokenClaims> | undefined;
      if (claims && claims.active !== false) return withSubject(claims);
    } catch (error) {
      if (isRecord(error) && EXPIRED.includes(error.name)) throw invalid('Token has expired');
      // Any other exception is reported: it may mean a wrong issuer, or keys that cannot be fetched.
      this.dispatcher.reportError(error, { name: 'oauth.verify' });
    }
    throw invalid('The token is not valid');
  }

  async #verify(token: string): Promise<AuthInfo> {
    const claims = await this.#claimsOf(token);
    const ours = withoutSlash(this.url.href);
    const isForUs = [claims.aud]
      .flat()
      .some((audience) => typeof audience === 'string' && withoutSlash(audience) === ours);
    return {
      token,
      clientId: typeof claims.client_id === 'string' ? claims.client_id : '',
      // Entra ID and Okta write `scp`.
      scopes: [claims.scope ?? claims.scp]
        .flat()
        .flatMap((names) => (typeof names === 'string' ? names.split(' ') : [])),
      expiresAt: claims.exp as number | undefined,
      resource: isForUs ? this.url : undefined,
      extra: claims,
    };
  }

  #grantOf(authInfo: AuthInfo): Grant {
    const { authorizationServers, toolScopes } = this.options;
    const claims = authInfo.extra as TokenClaims;
    const hasOneIssuer = authorizationServers.length === 1;
    // With several issuers a token must name its own, since a subject is unique only there.
    if (!hasOneIssuer && !claims.iss) throw invalid('The token has no issuer');
    return {
      claims,
      subject: hasOneIssuer ? claims.sub : `${claims.iss} ${claims.sub}`,
      authInfo,
      scopesToAskFor: (tool) => {
        const needed = [...new Set([...this.#scopes, ...(toolScopes?.(tool) ?? [])])];
        const hasAll = needed.every((scope) => authInfo.scopes.includes(scope));
        return hasAll ? undefined : (needed as [string, ...string[]]);
      },
    };
  }
}

/** A view that refuses what the token does not cover. A challenge cannot see a script's calls. */
export function withinScopes(view: Dispatcher, grant: Grant): Dispatcher {
  return view.with({
    authorize(_call, { tool }) {
      const scopes = grant.scopesToAskFor(tool);
      return !scopes || `It needs a sign-in that grants these scopes: ${scopes.join(' ')}.`;
    },
  });
}

function withSubject(claims: Partial<TokenClaims>): TokenClaims {
  if (typeof claims.sub === 'string' && claims.sub !== '') return claims as TokenClaims;
  throw new TypeError(
    'What verify gave has no "sub", so the token is refused. It must give the claims themselves: ' +
      "with jose, the payload of jwtVerify's result.",
  );
}

/** The path that the client asked for, also under a router that has cut off its start. */
function pathOf(request: IncomingMessage & { originalUrl?: string }): string {
  return withoutSlash((request.originalUrl ?? request.url ?? '').split('?', 1)[0]!);
}

const withoutSlash = (text: string) => text.replace(/\/$/, '');

const invalid = (why: string) => new OAuthError(OAuthErrorCode.InvalidToken, why);

function checkedResource({ resource, verify }: OAuthOptions): URL {
  if (typeof verify !== 'function') throw new Error('verify must be a function.');
  const url = URL.canParse(String(resource)) ? new URL(resource) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.hash && !url.search) return url;
  throw new Error('resource must be the URL that clients use, such as https://example.com/mcp.');
}

/** The metadata of RFC 9728. The SDK's helper is run for each issuer, since it checks only one. */
function metadataOf({ authorizationServers }: OAuthOptions, resource: URL, scopes: string[]) {
  const issuers: readonly string[] = Array.isArray(authorizationServers)
    ? authorizationServers
    : [];
  if (issuers.length === 0) throw new Error('authorizationServers must list at least one issuer.');
  // This throws for a name that a challenge could not carry.
  if (scopes.length > 0) requireScopes(...(scopes as [string, ...string[]]));
  const [metadata] = issuers.map((issuer) =>
    buildOAuthProtectedResourceMetadata({
      oauthMetadata: { issuer } as OAuthMetadata,
      resourceServerUrl: resource,
      scopesSupported: scopes.length > 0 ? scopes : undefined,
    }),
  );
  return { ...metadata, authorization_servers: issuers, bearer_methods_supported: ['header'] };
}
