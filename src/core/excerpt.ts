/** At most `length` UTF-16 units of `text`, never ending in half a character. */
export function cut(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

/** `text`, shortened to fit in a message. */
export function excerpt(text: string, length: number): string {
  return text.length > length ? `${cut(text, length)}…` : text;
}

/** A model's text as a short quoted string, with everything a terminal would act on escaped. */
export function quote(text: string, length = 60): string {
  const json = JSON.stringify(excerpt(text, length));
  return json.replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, asEscapes);
}

/** `text` spelled out as JSON's `\uXXXX` escapes. */
export function asEscapes(text: string): string {
  return text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
