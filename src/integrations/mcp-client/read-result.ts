import type { CallToolResult } from '@modelcontextprotocol/client';
import { partsAsText } from '../../core/tool-content';
import { ToolContent, ToolError } from '../../index';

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
