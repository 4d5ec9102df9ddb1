import { partAsText } from '../../core/tool-content';
import type { ToolResult } from '../../core/tool-result';

export type ResultPart<MimeType> =
  { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: MimeType };

export const WEB_IMAGES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;
export type WebImage = (typeof WEB_IMAGES)[number];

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
 * The parts of a result that holds an image of an accepted type and size, with every other part as text.
 * Undefined for any other result, since its text says it all.
 */
export function partsWithImages<MimeType extends string>(
  result: ToolResult,
  accepted: readonly MimeType[],
  maxBytes = Infinity,
): ResultPart<MimeType>[] | undefined {
  if (result.status !== 'ok' || !result.content) return undefined;
  const parts = result.content.flatMap((part): ResultPart<MimeType>[] => {
    if (
      part.type === 'image' &&
      part.data !== '' &&
      Buffer.byteLength(part.data, 'base64') <= maxBytes
    ) {
      const mimeType = accepted.find((type) => type === part.mimeType.toLowerCase());
      if (mimeType) return [{ type: 'image', data: part.data, mimeType }];
    }
    const text = partAsText(part).toWellFormed();
    return text.trim() === '' ? [] : [{ type: 'text', text }];
  });
  return parts.some((part) => part.type === 'image') ? parts : undefined;
}
