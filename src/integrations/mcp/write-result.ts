import type { CallToolResult } from '@modelcontextprotocol/server';
import { ToolDefinitionError } from '../../core/errors';
import type { ContentPart } from '../../core/tool-content';
import type { ToolResult } from '../../core/tool-result';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { readImage } from '../../formats/results/images';
import { resultText } from '../../formats/results/result-parts';
import type { Tool } from '../../registry/tool';
import { outputSchemaOf } from './describe-tool';
import { declaredStructure, undeclaredStructure } from './structured-content';

const TEXT_ONLY = 'The tool ran and succeeded, but its result can be given only as this text:';

/** A result as MCP writes it. */
export async function writeResult(
  result: ToolResult,
  tool: Tool | undefined,
  view: Dispatcher,
): Promise<CallToolResult> {
  const text = [{ type: 'text' as const, text: resultText(result) }];
  if (result.status !== 'ok') return { content: text, isError: true };
  const content = result.content?.length ? result.content.map(withTrueLabel) : text;
  const schema = tool && outputSchemaOf(tool);
  if (!schema) return { content, structuredContent: undeclaredStructure(result) };

  try {
    const structuredContent = await declaredStructure(result, tool, schema, view.limits);
    if (structuredContent !== undefined) return { content, structuredContent };
    throw new ToolDefinitionError(
      `"${result.name}" ran, but has no structuredContent that matches its output. The result is ` +
        'too long, or @Exclude or middleware took out what the output requires, or middleware ' +
        'changed the text from toModel and not the value.',
    );
  } catch (error) {
    view.reportError(error, { name: result.name });
    // Only an error may lack `structuredContent`. A client would discard any other such result.
    return { content: [{ type: 'text', text: TEXT_ONLY }, ...content], isError: true };
  }
}

/** A client passes the label on to its provider. Which images that takes is the client's matter. */
function withTrueLabel(part: ContentPart): ContentPart {
  const image = part.type === 'image' && readImage(Buffer.from(part.data, 'base64'));
  return image ? { ...part, mimeType: image.mimeType } : part;
}
