// Over HTTP, a client hears of changes on a stream that it keeps open. Each revision has its own.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Server } from 'node:net';
import type { ServerEventBus } from '@modelcontextprotocol/server';
import type { Dispatcher, ToolInfo } from '../../index';
import { onAnyChange } from '../../registry/tool-sets';
import { SESSION_HEADER } from './sessions';

/** How often an idle stream gets a comment, since proxies close a silent one. */
const KEEP_ALIVE_MS = 15_000;
const LIST_CHANGED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });

/** Feeds the SDK's `subscriptions/listen`, for a client of 2026-07-28. */
export function changesOf(view: Dispatcher, response: ServerResponse): ServerEventBus {
  return {
    subscribe(listener) {
      endWithServer(response);
      return watchList(view, () => listener({ kind: 'tools_list_changed' }));
    },
    publish() {
      // Changes come from `watchList`, so nothing is published to this bus.
    },
  };
}

/** Whether this is a 2025 client's request for its stream, which the SDK would refuse. */
export function asksForStream({ method, headers }: IncomingMessage): boolean {
  const takesEvents = headers.accept?.includes('text/event-stream') === true;
  return method === 'GET' && takesEvents && SESSION_HEADER in headers;
}

/** Answers a 2025 client's request for its stream, and writes each change to it. */
export function streamChanges(view: Dispatcher, response: ServerResponse): void {
  const stop = watchList(view, () => response.write(`event: message\ndata: ${LIST_CHANGED}\n\n`));
  const keepAlive = setInterval(() => response.write(': keepalive\n\n'), KEEP_ALIVE_MS).unref();
  response.on('close', () => {
    stop();
    clearInterval(keepAlive);
  });
  response.writeHead(200, {
    'content-type': 'text/event-stream',
    'cache-control': 'no-cache, no-transform',
    'x-accel-buffering': 'no',
  });
  response.flushHeaders();
  endWithServer(response);
}

/** How soon a stream notices that its server is closing. */
const CLOSE_POLL_MS = 500;

/** The servers that were seen to listen. One that is handed its connections never does. */
const hasListened = new WeakSet<Server>();

const serverOf = ({ socket }: ServerResponse) => (socket as { server?: Server } | null)?.server;

/** Called as each request arrives, since its server may be closing by the time a stream opens. */
export function noteServer(response: ServerResponse): void {
  const server = serverOf(response);
  if (server?.listening) hasListened.add(server);
}

/**
 * Drops a stream once its server has stopped listening, or `server.close()` would wait for it for
 * ever. This polls, because Node has no event for the start of a close.
 */
function endWithServer(response: ServerResponse): void {
  const server = serverOf(response);
  if (!server || !hasListened.has(server)) return;
  const poll = setInterval(() => server.listening || response.destroy(), CLOSE_POLL_MS).unref();
  response.on('close', () => clearInterval(poll));
}

/** Changes that come within this time make one notification. */
const GATHER_MS = 50;

/**
 * Calls `notify` when the tools of this view have changed, and gives the way to stop. A change to a
 * tool that the view hides is not told, and loading a decorated class announces no change.
 */
export function watchList(view: Dispatcher, notify: () => void): () => void {
  let known = toolsOf(view);
  let timer: NodeJS.Timeout | undefined;
  const compare = () => {
    const [before, now] = [known, toolsOf(view)];
    [known, timer] = [now, undefined];
    if (now.length !== before.length || now.some((info, index) => info !== before[index])) notify();
  };
  const stop = onAnyChange(() => (timer ??= setTimeout(compare, GATHER_MS).unref()));
  return () => {
    stop();
    clearTimeout(timer);
  };
}

/** The view's tools, or none while one is declared wrongly. `tools/list` reports that. */
function toolsOf({ registry }: Dispatcher): ToolInfo[] {
  try {
    return registry.toolInfos();
  } catch {
    return [];
  }
}
