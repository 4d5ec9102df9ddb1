import { cut } from '../core/excerpt';
import type { Limits } from '../core/limits';
import type { ContentPart } from '../core/tool-content';

/** Well-formed text within the limit, with a notice if that meant cutting it. */
export function limitText(text: string, limits: Limits, room = limits.maxResultChars): string {
  if (text.length <= room) return text.toWellFormed();
  const notice = `[The result was cut: it is longer than ${limits.maxResultChars} characters.]`;
  return `${cut(text, room).toWellFormed()}\n${notice}`;
}

export function limitParts(parts: readonly ContentPart[], limits: Limits): ContentPart[] {
  let room = limits.maxResultChars;
  const fit = (text: string) => {
    const fitted = limitText(text, limits, room);
    room -= text.length;
    return fitted;
  };
  return parts.flatMap((part): ContentPart[] => {
    if (part.type === 'text') return room < 0 ? [] : [{ ...part, text: fit(part.text) }];
    if (part.type !== 'resource' || !('text' in part.resource)) return [part];
    return room < 0
      ? []
      : [{ ...part, resource: { ...part.resource, text: fit(part.resource.text) } }];
  });
}
