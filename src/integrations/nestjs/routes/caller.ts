import type { IncomingHttpHeaders } from 'node:http';
import type { TLSSocket } from 'node:tls';

/** What a server can read of a client on its socket. */
export type Peer = Partial<
  Pick<
    TLSSocket,
    'remoteAddress' | 'remotePort' | 'encrypted' | 'authorized' | 'getPeerCertificate'
  >
>;

/** A request of Express or Fastify, or what a job passes in place of one. */
interface Request {
  headers?: IncomingHttpHeaders;
  socket?: Peer;
  ip?: string;
}

/** Not loopback, which an application may trust. */
const NO_ADDRESS = '0.0.0.0';

/** Headers about one message or its connection. They would be wrong on any other. */
const ABOUT_THE_MESSAGE = [
  /^(:|content-|if-|mcp-|sec-websocket-)/,
  /^(connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect)$/,
  /^(accept|accept-encoding|range|digest|last-event-id|(x-)?idempotency-key)$/,
  /^x-(http-method|http-method-override|method-override)$/,
];

export function peerOf(request: Request | undefined): Peer {
  const socket = request?.socket;
  if (!socket) return { remoteAddress: request?.ip ?? NO_ADDRESS };
  const { remoteAddress = NO_ADDRESS, remotePort, encrypted, authorized } = socket;
  const getPeerCertificate = socket.getPeerCertificate?.bind(socket);
  return { remoteAddress, remotePort, encrypted, authorized, getPeerCertificate };
}

/** The headers of a request that say who sent it, and so also hold for a call on its behalf. */
export function passedHeaders({ headers = {} }: Request): IncomingHttpHeaders {
  const passed = Object.entries(inLowerCase(headers)).filter(
    ([name]) => !ABOUT_THE_MESSAGE.some((pattern) => pattern.test(name)),
  );
  return { host: headers[':authority'] as string | undefined, ...Object.fromEntries(passed) };
}

/** The headers that have a value, under the names that Node gives them. */
export function inLowerCase(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const given = Object.entries(headers).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value]));
}
