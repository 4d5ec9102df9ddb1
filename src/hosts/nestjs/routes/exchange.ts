// An HTTP request through memory, and what it takes over from the request of the user.
import { createServer, type IncomingHttpHeaders, request, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import type { TLSSocket } from 'node:tls';

interface HttpRequest {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string | undefined;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

interface Exchange {
  /** The server's end of the connection. */
  readonly socket: object;
  /** Rejects if the connection closes first. */
  readonly response: Promise<HttpResponse>;
  readonly close: () => void;
}

const LARGEST_RESPONSE = 10_000_000;

const entrances = new WeakMap<Server, Server>();

/**
 * Sends one request to a server through memory. Connections are not reused, so that nothing of
 * one user, such as an async context, can reach the request of another.
 */
export function exchange(server: Server, message: HttpRequest, peer: Peer): Exchange {
  const [client, socket] = duplexPair();
  const close = () => void (client.destroy(), socket.destroy());
  // Frameworks call these on a socket, and in memory they have nothing to do.
  const ignored = () => socket;
  Object.assign(socket, peer, { setTimeout: ignored, setNoDelay: ignored, setKeepAlive: ignored });
  socket.on('close', close);
  entranceOf(server).emit('connection', socket);

  const response = new Promise<HttpResponse>((resolve, reject) => {
    const { method, path, headers, body } = message;
    const createConnection = () => client as Socket;
    const sent = request({ method, path, headers, createConnection }, (received) => {
      const chunks: Buffer[] = [];
      let size = 0;
      received.on('error', reject).on('data', (chunk: Buffer) => {
        if ((size += chunk.length) <= LARGEST_RESPONSE) chunks.push(chunk);
        else received.destroy(new Error(`The response has over ${LARGEST_RESPONSE} bytes.`));
      });
      received.on('end', () => {
        const { statusCode, headers } = received;
        resolve({ status: statusCode!, headers, body: Buffer.concat(chunks) });
      });
    });
    sent.on('error', reject).end(body);
  });
  return { socket, response: response.finally(close), close };
}

/** A plain HTTP server in front of the application's, which may expect TLS. It never listens. */
function entranceOf(server: Server): Server {
  let entrance = entrances.get(server);
  if (!entrance) {
    entrance = createServer((...exchanged) => server.emit('request', ...exchanged));
    entrances.set(server, entrance);
  }
  return entrance;
}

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

/** The address of a caller that has none. It is not loopback, which an application may trust. */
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
