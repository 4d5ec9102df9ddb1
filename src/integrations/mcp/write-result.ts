import type { CallToolResult } from '@modelcontextprotocol/server';
import type { ToolResult } from '../../core/tool-result';
import { resultText } from '../../formats/results/result-parts';

/** A result as MCP writes it. */
export function writeResult(result: ToolResult): CallToolResult {
  const content = [{ type: 'text' as const, text: resultText(result) }];
  if (result.status !== 'ok') return { content, isError: true };
  if (result.content) return { content: result.content.length > 0 ? [...result.content] : content };
  const structuredContent = typeof result.value === 'object' ? structureOf(result.text) : undefined;
  return structuredContent ? { content, structuredContent } : { content };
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
