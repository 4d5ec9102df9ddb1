import type { Ajv } from 'ajv';

/** The checks of ajv-formats, in time that grows in proportion to the text. */
export function addFormats(ajv: Ajv): void {
  const formats = (require('ajv-formats') as typeof import('ajv-formats')).default;
  formats(ajv);
  const url = formats.get('url') as RegExp;
  ajv.addFormat('url', (text) => isUrl(text, url));
}

/**
 * The library's expression tries every `:` with every `@` in search of a password. It has nothing
 * to say about the user and the path but that they hold no space, so it only gets the rest.
 */
function isUrl(text: string, expression: RegExp): boolean {
  const [, scheme, authority] = /^([a-z]+:\/\/)([^/?#]*)/i.exec(text) ?? [];
  if (!authority || /\s/.test(text)) return false;
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  return /^[^:]{1,255}(:\d+)?$/.test(host) && expression.test(`${scheme}${host}`);
}
