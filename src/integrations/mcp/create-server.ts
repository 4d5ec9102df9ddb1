import {
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Tool,
} from '@modelcontextprotocol/server';
import { generatedId } from '../../core/tool-call';
import { ExecutionMode, type ToolInfo } from '../../core/tool-info';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { forwardProgress } from './forward-progress';
import type { Caller, ServerOptions } from './options';
import { writeResult } from './write-result';

/** Callers that cannot be told apart share one order. */
const SHARED_CONVERSATION = generatedId('mcp');

/** Told of each call as it arrives. What it returns is called when that call has its result. */
export type CallWatcher = (requestId: string | number) => Promise<() => void>;

/** The dispatcher as one caller has it. */
export function viewFor(
  served: Dispatcher,
  { dispatcher = served, tools }: Partial<Caller>,
): Dispatcher {
  if (!dispatcher.sharesOrderWith(served)) {
    throw new TypeError(
      "A caller's dispatcher must be a view of the server's, from filter() or forRequest(). " +
        'Another would keep an order of its own.',
    );
  }
  return tools === undefined ? dispatcher : dispatcher.filter(tools);
}

/** An SDK server for one stdio connection or one HTTP request. */
export function createServer(
  view: Dispatcher,
  { name = 'toolbind', version = '0.0.0', instructions, openTelemetry }: ServerOptions,
  { state, resolve, conversationId }: Partial<Caller>,
  watch?: CallWatcher,
): McpServer {
  const mcp = new McpServer({ name, version }, { instructions, openTelemetry });
  // Not `registerTool`, which would validate the arguments before the dispatcher converts them.
  const { server } = mcp;
  server.registerCapabilities({ tools: { listChanged: false } });

  server.setRequestHandler('tools/list', ({ params }) => {
    if (params?.cursor) throw invalidParams('Unknown cursor: all tools are on the first page.');
    try {
      return { tools: view.registry.toolInfos().map(describeTool) };
    } catch (error) {
      // The SDK would send the exception's message to the client.
      view.reportError(error, { name: 'tools/list' });
      throw new ProtocolError(ProtocolErrorCode.InternalError, 'The tools could not be listed.');
    }
  });

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const unwatch = await watch?.(mcpReq.id);
    const results = await view
      .dispatch([{ name: params.name, arguments: params.arguments }], {
        state,
        resolve,
        conversationId: conversationId ?? SHARED_CONVERSATION,
        signal: mcpReq.signal,
        onProgress: forwardProgress(mcpReq),
      })
      .finally(unwatch);
    const result = results[0]!;
    if (result.status === 'error' && result.error.code === 'unknown_tool') {
      throw invalidParams(result.text);
    }
    return server.projectCallToolResult(writeResult(result), undefined);
  });
  return mcp;
}

function describeTool({ name, description, parameters, executionMode }: ToolInfo): Tool {
  return {
    name,
    description,
    inputSchema: { ...parameters, type: 'object' },
    annotations: { readOnlyHint: executionMode === ExecutionMode.Parallel },
  };
}

const invalidParams = (message: string) =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, message);
