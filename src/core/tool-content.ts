import { brand } from './brand';

/** One part of a mixed result, as plain JSON. `data` and `blob` are base64. */
export type ContentPart =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | {
      type: 'resource';
      resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string });
    };

const PART_TYPES = ['text', 'image', 'audio', 'resource'];

type BinaryPart = { type: 'image' | 'audio'; data: Uint8Array; mimeType: string };

/**
 * Return one from a tool to give the model images or mixed content.
 *
 * @example new ToolContent('The label:', { type: 'image', data: png, mimeType: 'image/png' })
 */
export class ToolContent {
  readonly parts: readonly ContentPart[];

  constructor(...parts: (string | ContentPart | BinaryPart)[]) {
    this.parts = parts.map((part) => {
      if (typeof part === 'string') return { type: 'text', text: part };
      if (!PART_TYPES.includes(part?.type)) {
        throw new TypeError('ToolContent takes strings and parts, each as an argument of its own.');
      }
      if (!('data' in part)) return part;
      const data = typeof part.data === 'string' ? part.data : base64(part.data);
      return { ...part, data };
    });
  }

  static {
    brand(this, 'ToolContent');
  }
}

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');

/** What a model that cannot take this part reads in its place. */
export function partAsText(part: ContentPart): string {
  if (part.type === 'text') return part.text;
  if (part.type !== 'resource') return `[${part.type} (${part.mimeType}) cannot be shown here]`;
  const { resource } = part;
  return 'text' in resource ? resource.text : `[resource ${resource.uri} cannot be shown here]`;
}
