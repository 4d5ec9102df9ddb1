import { TextBuffer } from '../calls/text-buffer';

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const ESCAPE = /<!\[CDATA\[|&(?:(amp|lt|gt|quot|apos)|#(\d+|x[\da-fA-F]+));|[<&]/g;

/** Well-formed XML text, decoded. Text with a bare `<` or `&` was never encoded, and is kept. */
export function decodeText(text: string): string {
  const decoded = new TextBuffer();
  let position = 0;
  ESCAPE.lastIndex = 0;
  for (let match; (match = ESCAPE.exec(text)); position = ESCAPE.lastIndex) {
    const [source, entity, number] = match;
    let part = entity ? ENTITIES[entity] : number && character(Number(`0${number}`));
    if (source === '<![CDATA[') {
      const end = text.indexOf(']]>', ESCAPE.lastIndex);
      if (end < 0) return text;
      part = text.slice(ESCAPE.lastIndex, end);
      ESCAPE.lastIndex = end + ']]>'.length;
    }
    if (part === undefined) return text;
    decoded.add(text.slice(position, match.index) + part);
  }
  return decoded.toString() + text.slice(position);
}

function character(code: number): string | undefined {
  const allowed =
    [0x9, 0xa, 0xd].includes(code) ||
    (code >= 0x20 && code <= 0xd7ff) ||
    (code >= 0xe000 && code <= 0xfffd) ||
    (code >= 0x10000 && code <= 0x10ffff);
  return allowed ? String.fromCodePoint(code) : undefined;
}

/** A value set on lines of its own, without the line breaks that put it there. */
export function withoutLayout(text: string): string {
  const start = /^\r?\n/.exec(text)?.[0].length;
  if (start === undefined) return text;
  if (isOneCdata(text.trim())) return text.trim();
  const last = text.lastIndexOf('\n');
  if (/[^ \t]/.test(text.slice(last + 1))) return text.slice(start);
  return text.slice(start, text[last - 1] === '\r' ? last - 1 : last);
}

const isOneCdata = (text: string) =>
  text.startsWith('<![CDATA[') && text.indexOf(']]>') === text.length - ']]>'.length;
