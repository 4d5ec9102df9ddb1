import {
  type JSONRPCMessage,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Transport,
} from '@modelcontextprotocol/server';
import { generatedId } from '../../core/tool-call';
import type { Dispatcher } from '../../index';
import type { Tool } from '../../registry/tool';
import { callTool } from './call-tool';
import { type Client, ProgressNotes } from './client';
import { describeTool, outputSchemaOf, writeResult } from './messages';
import type { Grant } from './oauth';
import type { Caller, ServerOptions } from './options';
import { tokenOfKey } from './repeats';

/** The conversation of all callers that cannot be told apart, so that they share one order. */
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

  /** Has the SDK answer 403 to a call whose tool needs more scopes, so that the client asks for them. */
  challengeFor(scopesToAskFor: Grant['scopesToAskFor']): void {
    this.resolveScopeChallenge = ({ request: { method, params } }) => {
      if (method !== 'tools/call' || typeof params?.name !== 'string') return undefined;
      const { name } = this.view.unwrap({ name: params.name, arguments: params.arguments });
      const tool = findTool(this.view, name);
      const scopes = tool && scopesToAskFor(tool.info);
      return scopes && { scopes };
    };
  }

  override connect(transport: Transport): Promise<void> {
    // The listener is set before connecting: the SDK keeps one that it finds, and calls it first.
    if (this.onMessage) transport.onmessage = this.onMessage;
    return super.connect(transport);
  }
}

/** A server for one stdio connection or one HTTP request. `listChanged` promises notifications. */
export function createServer(
  view: Dispatcher,
  options: ServerOptions,
  caller: Partial<Caller> & { recipient?: string },
  clientOf: (mcp: ToolServer) => Client,
  listChanged = true,
): ToolServer {
  const { state, resolve, conversationId, recipient = conversationId } = caller;
  const clientApproves = (caller.clientApproves ?? options.clientApproves) === true;
  const { wholeValues = false } = options;
  const mcp = new ToolServer(view, options);
  const client = clientOf(mcp);
  // The handlers are set directly: `registerTool` would validate arguments before they are converted.
  const { server } = mcp;
  server.registerCapabilities({ tools: { listChanged } });

  server.setRequestHandler('tools/list', ({ params }) => {
    if (params?.cursor) throw invalidParams('Unknown cursor: all tools are on the first page.');
    try {
      const infos = view.registry.toolInfos();
      return { tools: infos.map(({ name }) => describeTool(findTool(view, name)!, wholeValues)) };
    } catch (error) {
      // The exception is masked, since the SDK would send its message to the client.
      view.reportError(error, { name: 'tools/list' });
      throw new ProtocolError(ProtocolErrorCode.InternalError, 'The tools could not be listed.');
    }
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const { mcpReq: request } = context;
    const clientsToken = tokenOfKey(context);
    const unwatch = await client.watch?.(request);
    const call = { name: params.name, arguments: params.arguments };
    const realName = view.unwrap(call).name;
    const tool = findTool(view, realName);
    const progress = new ProgressNotes(request);
    const options = {
      state,
      resolve,
      conversationId: conversationId ?? SHARED_CONVERSATION,
      caller: conversationId ?? SHARED_CONVERSATION,
      onProgress: progress.isWanted ? progress.forward : undefined,
    };
    const incoming = {
      call,
      tool,
      view,
      options,
      request,
      client: progress.duringForms(client),
      clientApproves,
      clientsToken,
      recipient,
    };
    const result = await callTool(incoming).finally(unwatch);
    if ('resultType' in result) return result;
    // To the client, a call through a stand-in such as `call_tool` is a call of that stand-in.
    const isDirect = realName === call.name;
    if (isDirect && result.status === 'error' && result.error.code === 'unknown_tool') {
      throw invalidParams(result.text);
    }
    const called = isDirect ? tool : findTool(view, call.name);
    const schema = called && outputSchemaOf(called, wholeValues);
    return server.projectCallToolResult(await writeResult(result, called, schema, view), schema);
  });
  return mcp;
}

/** The tool, or nothing if it is unknown or declared wrongly. `dispatch` reports the latter. */
function findTool({ runnable }: Dispatcher, name: string): Tool | undefined {
  try {
    return runnable.find(name)?.tool();
  } catch {
    return undefined;
  }
}

const invalidParams = (message: string) =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, message);
