import type { IncomingMessage, ServerResponse } from 'node:http';
import { hostHeaderValidation, originValidation } from '@modelcontextprotocol/node';
import { localhostAllowedHostnames, localhostAllowedOrigins } from '@modelcontextprotocol/server';

/** Which hosts and web pages an HTTP handler answers. */
export interface GuardOptions {
  /** The names that the Host header may have. Default: `localhost`, `127.0.0.1` and `[::1]`. */
  allowedHosts?: readonly string[];
  /** The host names of the web pages that may send requests. Default: the same three. */
  allowedOrigins?: readonly string[];
}

/** Against DNS rebinding and cross-site requests. Where it gives false, it has answered 403. */
export function requestGuard({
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
