import { type ContentPart, partAsText } from '../../core/tool-content';
import type { ToolResult } from '../../core/tool-result';
import { checkImage, type ImageLimits, type WebImage } from './images';

export type ResultPart =
  { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: WebImage };

/** Never blank: several providers refuse blank content, and with it the whole conversation. */
export function resultText(result: ToolResult): string {
  if (result.text.trim() !== '') return result.text;
  return result.status === 'error' ? '(no message)' : '(no output)';
}

/** For a provider whose results have no error flag. */
export function labelledText(result: ToolResult): string {
  return result.status === 'error' ? `Error: ${resultText(result)}` : resultText(result);
}

/**
 * A result as parts if it holds an image within `limits`, and else as text. Each other part is
 * text, and an image that the provider would refuse is a note that says why.
 */
export function resultContent(
  result: ToolResult,
  limits: ImageLimits,
  textOf = resultText,
): string | ResultPart[] {
  const content = result.status === 'ok' && limits.types.length > 0 ? result.content : undefined;
  if (!content?.some((part) => part.type === 'image')) return textOf(result);
  const parts = content
    .map((part) => resultPart(part, limits))
    .filter((part) => part.type === 'image' || part.text.trim() !== '');
  const isAllText = parts.every((part) => part.type === 'text');
  return isAllText ? parts.map((part) => part.text).join('\n') : parts;
}

function resultPart(part: ContentPart, limits: ImageLimits): ResultPart {
  const checked = part.type === 'image' ? checkImage(part, limits) : undefined;
  if (checked && 'data' in checked) return { type: 'image', ...checked };
  return { type: 'text', text: partAsText(part, checked?.reason).toWellFormed() };
}
