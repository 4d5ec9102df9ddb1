import { isThenable } from './promises';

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

/** A short account of what a model sent, for "got …". */
export function describeValue(value: unknown): string {
  if (value === undefined) return 'nothing';
  if (typeof value === 'string') {
    return value.length > 60 ? `${quote(value)} (${value.length} characters)` : quote(value);
  }
  if (Array.isArray(value)) return `an array of ${count(value.length, 'item')}`;
  if (value instanceof Date) return value.toJSON() ?? 'an invalid date';
  if (['number', 'bigint', 'boolean'].includes(typeof value) || value === null) {
    return excerpt(`${value as number | bigint | boolean | null}`, 40);
  }
  return 'an object';
}

/** `1 item`, `2 items`. */
export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? '' : 's'}`;

/** A programmer passed the wrong thing: says what `needs` to be passed, and what came instead. */
export function wrongArgument(needs: string, given: unknown): TypeError {
  return new TypeError(`${needs}, but got ${account(given)}.`);
}

function account(value: unknown): string {
  if (isThenable(value)) return 'a promise: await it first';
  if (typeof value === 'string') return `the text ${quote(value, 40)}`;
  if (typeof value === 'function') return 'a class or function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (Symbol.asyncIterator in value) return "a stream: use the format's stream()";
  if (ArrayBuffer.isView(value)) return 'bytes';
  if (Array.isArray(value)) return 'an array';
  return `an object with { ${excerpt(Object.keys(value).join(', '), 80)} }`;
}

/** The message of whatever was thrown. */
export function messageOf(error: unknown): string {
  const { message } = Object(error) as { message?: unknown };
  return typeof message === 'string' ? message : String(error);
}

/** Emits a process warning, which a program can pick out or silence by its `code`. */
export function warn(code: `TOOLBIND_${string}`, message: string): void {
  process.emitWarning(message, { type: 'ToolbindWarning', code });
}

const warned = new Set<string>();

/** `warn`, unless this message has been given before. */
export function warnOnce(code: `TOOLBIND_${string}`, message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  warn(code, message);
}
