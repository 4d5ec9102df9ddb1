import { createServer } from 'node:http';
import { verify } from 'jsonwebtoken';
import { type Dispatcher, ExecutionMode } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';

/** An MCP server at `resource`, such as https://shop.example.com/mcp, for the users of `issuer`. */
export function createOAuthServer(
  dispatcher: Dispatcher,
  resource: string,
  issuer: string,
  publicKey: string,
) {
  const handler = createHttpHandler(dispatcher, {
    oauth: {
      resource,
      authorizationServers: [issuer],
      verify: (token) => verify(token, publicKey, { issuer, algorithms: ['ES256'] }),
      scopes: ['orders:read'],
      toolScopes: (tool) => (tool.executionMode === ExecutionMode.Parallel ? [] : ['orders:write']),
    },
    authenticate: (_request, _response, { sub }) => ({ state: { user: sub } }),
  });
  return createServer(handler);
}
