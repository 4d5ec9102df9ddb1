import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/client';
import { canonicalJson, excerpt, partsAsText, tryParseJson } from '../../extend';
import { ToolContent, type ToolContext } from '../../index';
import type { CallWatcher, Connection } from './connection';
import { afterInput, LONGEST_MESSAGE, NeedsInput, toolFailure } from './failures';
import type { Definition } from './read-definition';

/** The longest delay that a timer takes. The dispatcher's timeout counts, not the SDK's minute. */
const NO_TIMEOUT = 2 ** 31 - 1;

/**
 * Sends one call, and rejects with what `callFailure` explains. If the call is cancelled the server
 * may still be at work, so then this rejects only `cancelWaitMs` later.
 */
export async function callServer(
  { client, watchers }: Connection,
  { name, inputSchema }: Definition,
  args: Record<string, unknown>,
  context: ToolContext,
  cancelWaitMs: number,
): Promise<CallToolResult> {
  const { signal } = context;
  const broken = new AbortController();
  const watcher: CallWatcher = {
    onBreak: () => broken.abort('The stream ended without a result.'),
  };
  watchers.set(args, watcher);
  try {
    return await client.callTool(
      { name, arguments: args },
      {
        signal: AbortSignal.any([signal, broken.signal]),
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
  } catch (cause) {
    if (watcher.inputRequests) throw new NeedsInput(watcher.inputRequests, { cause });
    if (signal.aborted && cancelWaitMs > 0) await wait(cancelWaitMs);
    throw watcher.hasAsked ? afterInput(cause) : cause;
  }
}

/** Waits, without keeping the process alive. */
function wait(ms: number): Promise<void> {
  return new Promise((resolve) => {
    if (ms !== Infinity) setTimeout(resolve, ms).unref();
  });
}

type Block = CallToolResult['content'][number];

/** By a result's `structuredContent`, the `content` that came with it. */
const contents = new WeakMap<object, string | ToolContent>();

/** What an imported tool returns: its structured content if it has any, or else its content. */
export function valueOf({ content, structuredContent, isError, _meta }: CallToolResult): unknown {
  const mixed = new ToolContent(...content.map(withoutExtras));
  const text = partsAsText(mixed.parts);
  const isAllText = mixed.parts.every(({ type }) => type === 'text');
  const outcome = _meta?.['toolbind/outcome'];
  if (isError && outcome !== 'succeeded') {
    throw toolFailure(withData(text, structuredContent) || 'The tool failed.', outcome);
  }
  if (isAllText && text.trim() === '' && structuredContent !== undefined) return structuredContent;

  const shown = isAllText ? text : mixed;
  if (typeof structuredContent !== 'object' || structuredContent === null) {
    const data = withData(text, structuredContent).slice(text.length);
    return isAllText ? text + data : data ? new ToolContent(...mixed.parts, data) : mixed;
  }
  contents.set(structuredContent, shown);
  return structuredContent;
}

/** The text, followed by the data's JSON unless the text already says the same. */
function withData(text: string, data: unknown): string {
  if (data === undefined || text === data) return text;
  if (canonicalJson(tryParseJson(text)) === canonicalJson(data)) return text;
  return [text, JSON.stringify(data)].filter(Boolean).join('\n');
}

/** The model reads a result's content, also where the program gets its structure. */
export function toModel(value: unknown): unknown {
  return contents.get(value as object) ?? value;
}

/** Drops `_meta` and `annotations`, which have no size limit and would be stored and passed on. */
function withoutExtras(block: Block): Block {
  const { _meta, annotations, ...part } = block;
  if (part.type !== 'resource') return part;
  const { _meta: _ofResource, ...resource } = part.resource;
  return { type: 'resource', resource };
}
