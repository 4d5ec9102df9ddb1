import type { CallToolResult } from '@modelcontextprotocol/server';
import type { ContentPart } from '../../core/tool-content';
import type { ToolResult } from '../../core/tool-result';
import { readImage } from '../../formats/results/images';
import { resultText } from '../../formats/results/result-parts';

/** A result as MCP writes it. */
export function writeResult(result: ToolResult): CallToolResult {
  const content = [{ type: 'text' as const, text: resultText(result) }];
  if (result.status !== 'ok') return { content, isError: true };
  if (result.content)
    return { content: result.content.length > 0 ? result.content.map(withTrueLabel) : content };
  const structuredContent = typeof result.value === 'object' ? structureOf(result.text) : undefined;
  return structuredContent ? { content, structuredContent } : { content };
}

/** A client passes the label on to its provider. Which images that takes is the client's matter. */
function withTrueLabel(part: ContentPart): ContentPart {
  const image = part.type === 'image' && readImage(Buffer.from(part.data, 'base64'));
  return image ? { ...part, mimeType: image.mimeType } : part;
}

/**
 * Read back from the text rather than built from the value, so that it cannot hold what `@Exclude`
 * or middleware kept out. Text that was cut, or that a `toString` wrote, is not JSON.
 */
function structureOf(text: string): object | null {
  try {
    const json: unknown = JSON.parse(text);
    return typeof json === 'object' ? json : null;
  } catch {
    return null;
  }
}
