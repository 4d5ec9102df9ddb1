import {
  type CallToolResult,
  ProtocolError,
  SdkHttpError,
  type Tool as McpTool,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { excerpt, partsAsText } from '../../extend';
import {
  Refusal,
  ToolContent,
  type ToolContext,
  ToolError,
  UnknownOutcomeError,
} from '../../index';
import type { McpClient } from './options';
import type { Definition } from './read-definition';

/** The longest delay that a timer takes. The dispatcher's timeout counts, not the SDK's minute. */
const NO_TIMEOUT = 2 ** 31 - 1;
const LONGEST_MESSAGE = 2_000;
/** How a proxy on version 1 of the SDK says that it lost its own server, or gave up on it. */
const LOST_BY_PROXY: number[] = [-32000, -32001];
const HTTP_REQUEST_TIMEOUT = 408;

/** Sends one call. If it is cancelled, this rejects only `cancelWaitMs` later. */
export async function callServer(
  client: McpClient,
  { name, inputSchema }: Definition,
  args: Record<string, unknown>,
  context: ToolContext,
  cancelWaitMs: number,
): Promise<CallToolResult> {
  const { signal } = context;
  try {
    return await client.callTool(
      { name, arguments: args },
      {
        signal,
        timeout: NO_TIMEOUT,
        // With this the SDK neither sends a call twice nor compiles the server's `outputSchema`.
        toolDefinition: { name, inputSchema } as McpTool,
        onprogress: ({ progress, total, message }) =>
          context.progress({
            progress,
            ...(total !== undefined && { total }),
            ...(message !== undefined && { message: excerpt(message, LONGEST_MESSAGE) }),
          }),
      },
    );
  } catch (error) {
    if (!signal.aborted) throw explain(error);
    // The SDK rejects at once, while the server may still be at work.
    if (cancelWaitMs > 0) await wait(cancelWaitMs);
    throw new UnknownOutcomeError('The call was cancelled, and the server has not answered.');
  }
}

/** Only the server's own answer shows how a call ended. */
function explain(cause: unknown): Error {
  if (cause instanceof ProtocolError && !LOST_BY_PROXY.includes(cause.code)) {
    return new ToolError(excerpt(cause.message, LONGEST_MESSAGE));
  }
  if (wasTurnedAway(cause)) {
    return new Refusal('internal_error', "The tool's server did not accept the call.", { cause });
  }
  return new UnknownOutcomeError("No usable answer came from the tool's server.", { cause });
}

function wasTurnedAway(error: unknown): boolean {
  if (!(error instanceof SdkHttpError)) return error instanceof UnauthorizedError;
  return error.status >= 400 && error.status < 500 && error.status !== HTTP_REQUEST_TIMEOUT;
}

/** Does not keep the process alive. */
function wait(ms: number): Promise<void> {
  return new Promise((resolve) => {
    if (ms !== Infinity) setTimeout(resolve, ms).unref();
  });
}

type Block = CallToolResult['content'][number];

/** By a result's `structuredContent`, the `content` that came with it. */
const contents = new WeakMap<object, string | ToolContent>();

/** What an imported tool returns: its structured content if it has any, or else its content. */
export function valueOf({ content, structuredContent, isError }: CallToolResult): unknown {
  const mixed = new ToolContent(...content.map(withoutExtras));
  const text = partsAsText(mixed.parts);
  if (isError)
    throw new ToolError(text || (JSON.stringify(structuredContent) ?? 'The tool failed.'));
  if (content.length === 0 && structuredContent !== undefined) return structuredContent;

  const shown = mixed.parts.every(({ type }) => type === 'text') ? text : mixed;
  if (typeof structuredContent !== 'object' || structuredContent === null) return shown;
  contents.set(structuredContent, shown);
  return structuredContent;
}

/** The model reads a result's content, also where the program gets its structure. */
export function toModel(value: unknown): unknown {
  return contents.get(value as object) ?? value;
}

/** `_meta` and `annotations` have no size limit, and would be stored and passed on. */
function withoutExtras(block: Block): Block {
  const { _meta, annotations, ...part } = block;
  if (part.type !== 'resource') return part;
  const { _meta: _ofResource, ...resource } = part.resource;
  return { type: 'resource', resource };
}
