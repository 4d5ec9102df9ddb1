import { createServer, type IncomingHttpHeaders, request, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import type { Peer } from './caller';

export interface HttpRequest {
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

export interface Exchange {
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
