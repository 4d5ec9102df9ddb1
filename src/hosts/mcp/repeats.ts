// MCP has no way to resume a request, so a client that times out or loses its connection sends the
// call again. This file says which requests are one call.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ProtocolError, ProtocolErrorCode, type ServerContext } from '@modelcontextprotocol/server';
import type { DispatchOptions } from '../../index';
import type { McpRequest } from './client';

/** A digest of the key that a client gave its call, as long as a UUID. `_meta` goes before the header. */
export function tokenOfKey({ mcpReq, http }: ServerContext): string | undefined {
  // The header is defined as a quoted string, and is mostly sent bare.
  const header = http?.req?.headers.get('idempotency-key')?.replace(/^"(.*)"$/, '$1');
  const key: unknown = mcpReq._meta?.idempotencyKey ?? header;
  if (key === undefined) return undefined;
  if (typeof key === 'string' && key !== '') {
    return createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 36);
  }
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    'An idempotency key must be a string that is not empty, such as a UUID. Nothing was run.',
  );
}

/** Keeps a write's answer for the caller's next equal call, if the client is gone before it is sent. */
export function redeliveryTo(to: string, { signal }: McpRequest): DispatchOptions['redelivery'] {
  async function hasLeft() {
    // Two turns of the event loop let a cancellation be read that came while a tool blocked it.
    await nextTurn();
    await nextTurn();
    return signal.aborted;
  }
  return { to, hasLeft };
}

/**
 * Runs a dispatch with a signal that follows the request's only until a write has started. From
 * then on an abort would leave it half made, and a retry would not know what became of it.
 */
export async function untilStarted<T>(
  { signal }: McpRequest,
  dispatch: (options: Pick<DispatchOptions, 'signal' | 'onEvent'>) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const abort = () => controller.abort(signal.reason);
  const letGo = () => signal.removeEventListener('abort', abort);
  if (signal.aborted) abort();
  else signal.addEventListener('abort', abort);
  try {
    return await dispatch({
      signal: controller.signal,
      onEvent: ({ type }) => type === 'start' && letGo(),
    });
  } finally {
    letGo();
  }
}
