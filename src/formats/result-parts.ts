import { type ContentPart, partAsText } from '../core/tool-content';
import type { ToolResult } from '../core/tool-result';

const WEB_IMAGES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

export type WebImage = (typeof WEB_IMAGES)[number];

/** Text, or an image that the provider takes. */
export type ResultPart =
  { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: WebImage };

/** A result's text, never blank: several providers refuse blank content, and with it the whole conversation. */
export function resultText(result: ToolResult): string {
  if (result.text.trim() !== '') return result.text;
  return result.status === 'error' ? '(no message)' : '(no output)';
}

/** A result's text, with `Error: ` before a failure. For a provider without an error flag. */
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

/** What a provider takes. It refuses a request with any other image, and so every later turn. */
export interface ImageLimits {
  types: readonly WebImage[];
  maxBytes: number;
  /** Pixels, of the width and of the height. */
  maxSide: number;
}

/** Base64 takes four characters for three bytes. */
const asBase64 = (characters: number) => Math.floor(characters / 4) * 3;

export const IMAGE_LIMITS = {
  openaiChat: { types: [], maxBytes: 0, maxSide: 0 },
  openaiResponses: { types: WEB_IMAGES, maxBytes: 20_000_000, maxSide: Infinity },
  anthropic: { types: WEB_IMAGES, maxBytes: asBase64(5 * 1024 * 1024), maxSide: 8000 },
  // The size is the limit of a whole request.
  gemini: {
    types: ['image/png', 'image/jpeg', 'image/webp'],
    maxBytes: asBase64(20_000_000),
    maxSide: Infinity,
  },
  bedrock: { types: WEB_IMAGES, maxBytes: 3_750_000, maxSide: 8000 },
} as const satisfies Record<string, ImageLimits>;

/** An adapter's option for images. A framework does not tell a tool which model called it. */
export interface ImageOptions {
  /**
   * The API behind the model. An image that it would refuse becomes a note. Where the API is not
   * known every image does, since Chat Completions would get its base64 as text.
   */
  imagesFor?: 'openaiChat' | 'openaiResponses' | 'anthropic' | 'gemini' | 'bedrock';
}

/** The limits of the API that `imagesFor` names. Throws for an unknown name. */
export function imageLimitsOf({ imagesFor = 'openaiChat' }: ImageOptions): ImageLimits {
  if (Object.hasOwn(IMAGE_LIMITS, imagesFor)) return IMAGE_LIMITS[imagesFor];
  throw new TypeError(`imagesFor must be one of ${Object.keys(IMAGE_LIMITS).join(', ')}.`);
}

/** Each is loaded with the first image, since most programs send none. */
const READERS = {
  'image/png': () => (require('image-size/types/png') as typeof import('image-size/types/png')).PNG,
  'image/jpeg': () =>
    (require('image-size/types/jpg') as typeof import('image-size/types/jpg')).JPG,
  'image/gif': () => (require('image-size/types/gif') as typeof import('image-size/types/gif')).GIF,
  'image/webp': () =>
    (require('image-size/types/webp') as typeof import('image-size/types/webp')).WEBP,
};

/** What an image's own header says, whatever its label. Undefined if it is none of these types. */
export function readImage(
  bytes: Uint8Array,
): { mimeType: WebImage; width: number; height: number } | undefined {
  const readers = WEB_IMAGES.map((mimeType) => ({ mimeType, reader: READERS[mimeType]() }));
  try {
    const found = readers.find(({ reader }) => reader.validate(bytes));
    return found && { mimeType: found.mimeType, ...found.reader.calculate(bytes) };
  } catch {
    // The header is damaged or cut short.
    return undefined;
  }
}

/** The image as the provider takes it, or why it would not: no reason is given for its type. */
function checkImage(
  { data, mimeType: label }: { data: string; mimeType: string },
  { types, maxBytes, maxSide }: ImageLimits,
): { data: string; mimeType: WebImage } | { reason?: string } {
  if (Buffer.byteLength(data, 'base64') > maxBytes) {
    return { reason: `it is larger than ${maxBytes} bytes` };
  }
  const bytes = Buffer.from(data, 'base64');
  const image = readImage(bytes);
  if (!image)
    return Object.hasOwn(READERS, label) ? { reason: 'its data is not such an image' } : {};
  if (!types.includes(image.mimeType)) return {};
  if (Math.max(image.width, image.height) > maxSide) {
    return { reason: `a side is longer than ${maxSide} pixels` };
  }
  // Encoded again, since providers take neither line breaks nor the alphabet for URLs.
  return { data: bytes.toString('base64'), mimeType: image.mimeType };
}
