import { brand } from '../runtime/classes';

/** One part of a mixed result, as plain JSON. `data` and `blob` are base64. */
export type ContentPart =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | {
      type: 'resource';
      resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string });
    };

/** An image or a sound as bytes. */
type BinaryPart = { type: 'image' | 'audio'; data: Uint8Array; mimeType: string };

/** MCP's link to a resource. It becomes a line of text, which every model can read. */
type LinkPart = {
  type: 'resource_link';
  uri: string;
  name?: string;
  title?: string;
  description?: string;
  mimeType?: string;
};

/**
 * Return one from a tool to give the model images or mixed content.
 *
 * @example new ToolContent('The label:', { type: 'image', data: png, mimeType: 'image/png' })
 */
export class ToolContent {
  readonly parts: readonly ContentPart[];

  constructor(...parts: (string | ContentPart | BinaryPart | LinkPart)[]) {
    this.parts = parts.map(toContentPart);
  }

  static {
    brand(this, 'ToolContent');
  }
}

function toContentPart(part: string | ContentPart | BinaryPart | LinkPart): ContentPart {
  if (typeof part === 'string') return { type: 'text', text: part };
  switch (part?.type) {
    case 'text':
    case 'resource':
      return part;
    case 'image':
    case 'audio':
      return { ...part, data: base64(part.data) };
    case 'resource_link': {
      const about = [part.title ?? part.name, part.mimeType, part.description].filter(Boolean);
      return { type: 'text', text: `[${[`resource ${part.uri}`, ...about].join(', ')}]` };
    }
    default:
      throw new TypeError('ToolContent takes strings and parts, each as an argument of its own.');
  }
}

/** Bytes, base64 text or a data URL, as base64 text. */
function base64(data: string | Uint8Array): string {
  if (typeof data === 'string') return data.replace(/^data:[^,]*;base64,/, '');
  return Buffer.from(data).toString('base64');
}

/** Mixed content for a model that takes only text. */
export const partsAsText = (parts: readonly ContentPart[]) =>
  parts.map((part) => partAsText(part)).join('\n');

/** What a model that cannot take this part reads in its place. */
export function partAsText(part: ContentPart, reason?: string): string {
  if (part.type === 'text') return part.text;
  if (part.type !== 'resource') {
    return `[${part.type} (${part.mimeType}) cannot be shown here${reason ? `: ${reason}` : ''}]`;
  }
  const { resource } = part;
  return 'text' in resource ? resource.text : `[resource ${resource.uri} cannot be shown here]`;
}
