import {
  type JSONRPCMessage,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type Transport,
} from '@modelcontextprotocol/server';
import { generatedId } from '../../core/tool-call';
import type { Dispatcher, DispatchOptions } from '../../index';
import type { ToolFilter } from '../../registry/tool-sets';
import type { Tool } from '../../registry/tool';
import { callTool } from './call-tool';
import type { Client } from './client';
import { describeTool, outputSchemaOf, writeResult } from './messages';

/** What a server takes on any transport. */
export interface ServerOptions {
  /** What the server calls itself. Default: `toolbind`. */
  name?: string;
  /** Your server's version. Default: `0.0.0`. */
  version?: string;
  /** Tells the client's model how to use the tools together. */
  instructions?: string;
  /** Turns on the MCP SDK's own spans, which continue the client's trace. Default: false. */
  openTelemetry?: boolean;
  /**
   * Lets a client approve its own calls, by asking its user. The server cannot tell whether a person
   * answered, so whoever may call a tool may then approve it. Default: false.
   */
  clientApproves?: boolean;
}

/** On whose behalf calls run. */
export interface Caller<State = unknown> extends Pick<DispatchOptions<State>, 'state' | 'resolve'> {
  /** Calls with the same id keep one order, so their writes never overlap. Often the user's id. */
  conversationId: string;
  /** The tools that this caller may see and run. Default: all of the dispatcher's. */
  tools?: ToolFilter;
  /** A view of the server's dispatcher to use for this caller, such as Nest's `forRequest()`. */
  dispatcher?: Dispatcher<State>;
  /** Whether this caller may approve its own calls. Default: the server's `clientApproves`. */
  clientApproves?: boolean;
}

/** Callers that cannot be told apart share one order. */
const SHARED_CONVERSATION = generatedId('mcp');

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

/** The SDK's server, for tools that are not registered with it. */
export class ToolServer extends McpServer {
  /** Sees each message from the client before the SDK does. */
  onMessage?: (message: JSONRPCMessage) => void;

  constructor(
    private readonly view: Dispatcher,
    { name = 'toolbind', version = '0.0.0', instructions, openTelemetry }: ServerOptions,
  ) {
    super({ name, version }, { instructions, openTelemetry });
  }

  /** The SDK asks this in order to compare a request's `Mcp-Param-*` headers with its body. */
  override toolInputSchemaJson(name: string): Record<string, unknown> | undefined {
    return findTool(this.view, name)?.info.parameters;
  }

  override connect(transport: Transport): Promise<void> {
    // The SDK keeps a listener that it finds, and calls it first.
    if (this.onMessage) transport.onmessage = this.onMessage;
    return super.connect(transport);
  }
}

/** A server for one stdio connection or one HTTP request. `listChanged` promises notifications. */
export function createServer(
  view: Dispatcher,
  options: ServerOptions,
  caller: Partial<Caller>,
  clientOf: (mcp: ToolServer) => Client,
  listChanged = true,
): McpServer {
  const { state, resolve, conversationId } = caller;
  const clientApproves = (caller.clientApproves ?? options.clientApproves) === true;
  const mcp = new ToolServer(view, options);
  const client = clientOf(mcp);
  // Not `registerTool`, which would validate the arguments before the dispatcher converts them.
  const { server } = mcp;
  server.registerCapabilities({ tools: { listChanged } });

  server.setRequestHandler('tools/list', ({ params }) => {
    if (params?.cursor) throw invalidParams('Unknown cursor: all tools are on the first page.');
    try {
      const infos = view.registry.toolInfos();
      return { tools: infos.map(({ name }) => describeTool(findTool(view, name)!)) };
    } catch (error) {
      // The SDK would send the exception's message to the client.
      view.reportError(error, { name: 'tools/list' });
      throw new ProtocolError(ProtocolErrorCode.InternalError, 'The tools could not be listed.');
    }
  });

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: request }) => {
    const unwatch = await client.watch?.(request);
    const call = { name: params.name, arguments: params.arguments };
    const realName = view.unwrap(call).name;
    const tool = findTool(view, realName);
    const options = {
      state,
      resolve,
      conversationId: conversationId ?? SHARED_CONVERSATION,
      signal: request.signal,
      onProgress: forwardProgress(request),
    };
    const incoming = { call, tool, view, options, request, client, clientApproves };
    const result = await callTool(incoming).finally(unwatch);
    if ('resultType' in result) return result;
    // To the client, a call through a stand-in such as `call_tool` is a call of that stand-in.
    const isDirect = realName === call.name;
    if (isDirect && result.status === 'error' && result.error.code === 'unknown_tool') {
      throw invalidParams(result.text);
    }
    const called = isDirect ? tool : findTool(view, call.name);
    const written = await writeResult(result, called, view);
    return server.projectCallToolResult(written, called && outputSchemaOf(called));
  });
  return mcp;
}

/** Nothing for a tool that is declared wrongly, too. `dispatch` masks and reports that. */
function findTool({ runnable }: Dispatcher, name: string): Tool | undefined {
  try {
    return runnable.find(name)?.tool();
  } catch {
    return undefined;
  }
}

const invalidParams = (message: string) =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, message);

/** Sends a tool's progress to a client that asked for it. MCP allows only rising values. */
function forwardProgress(request: ServerContext['mcpReq']): DispatchOptions['onProgress'] {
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
