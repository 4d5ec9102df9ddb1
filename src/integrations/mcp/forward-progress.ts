import type { ServerContext } from '@modelcontextprotocol/server';
import type { DispatchOptions } from '../../dispatch/options';

/** Sends a tool's progress to a client that asked for it. MCP allows only rising values. */
export function forwardProgress(request: ServerContext['mcpReq']): DispatchOptions['onProgress'] {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let last = -Infinity;
  return ({ progress, total, message }) => {
    if (!Number.isFinite(progress) || progress <= last) return;
    last = progress;
    return request.notify({
      method: 'notifications/progress',
      params: { progressToken, progress, message, ...(Number.isFinite(total) && { total }) },
    });
  };
}
