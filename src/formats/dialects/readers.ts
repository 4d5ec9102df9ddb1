// The few ways in which dialects write calls. Every pattern given to a reader is sticky.
import { readLiteral, readWholeLiteral } from '../../json/literal';
import { quote } from '../../runtime/messages';
import { UnreadableCall } from '../calls/text-call';

const SPACE = /\s*/y;

/** Markup to search for, and how a model is told of it. */
interface Tag {
  pattern: RegExp;
  shown: string;
}

/** Give `spellings` where models write the tag in more ways than one. */
export function tag(shown: string, spellings?: string): Tag {
  return { shown, pattern: new RegExp(spellings ?? shown.replace(/[|[\]]/g, '\\$&'), 'g') };
}

/** A place in a reply's text. A method that misses what it expects throws an `UnreadableCall`. */
export class Cursor {
  constructor(
    private readonly text: string,
    public at: number,
  ) {}

  get isAtEnd(): boolean {
    return this.skipSpace() === this.text.length;
  }

  /** Passes white space and then a sticky pattern, if that is next. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.skipSpace();
    const match = pattern.exec(this.text) ?? undefined;
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  expect(pattern: RegExp): RegExpExecArray {
    return this.take(pattern) ?? this.fail();
  }

  /** The JSON or Python literal that is next, as JSON. */
  literal(): string {
    const literal = readLiteral(this.text, this.skipSpace());
    this.at = literal.json === undefined ? literal.failedAt : literal.end;
    return literal.json ?? this.fail();
  }

  /** The text as it stands up to `closer`, which is passed too. */
  until(closer: Tag): string {
    const start = this.at;
    const { pattern, shown } = closer;
    pattern.lastIndex = start;
    const found = pattern.exec(this.text);
    if (!found) throw new UnreadableCall(`The reply ended before ${shown}.`, 'truncated_call');
    this.at = pattern.lastIndex;
    return this.text.slice(start, found.index);
  }

  fail(): never {
    if (this.isAtEnd) {
      throw new UnreadableCall('The reply ended before the call was complete.', 'truncated_call');
    }
    throw new UnreadableCall(
      `Unexpected ${quote(this.text.slice(this.at, this.at + 40))} in a call.`,
    );
  }

  private skipSpace(): number {
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    return SPACE.lastIndex;
  }
}

export interface Parameter {
  key: string;
  text: string;
  /** Set where the dialect says whether the text is a string or JSON. */
  isString?: boolean;
}

export interface WrittenCall {
  id?: string;
  name: string;
  /** JSON text, or parameters whose types may depend on the tool. */
  arguments: string | Parameter[];
}

/** Fails if JSON goes on. Where no tag ends a call, only that shows that a bracket closed too early. */
export const NO_MORE_JSON = /(?![,:"'{}\]])/y;

export type Reader = (cursor: Cursor) => WrittenCall[];

/** `{"name": …, "arguments": …}`, or a list of them. */
export const envelopes: Reader = (cursor) => {
  const calls = cursor.take(/\[/y)
    ? untilCloser(cursor, /\]/y, () => envelope(cursor))
    : [envelope(cursor)];
  cursor.expect(NO_MORE_JSON);
  return calls;
};

function envelope(cursor: Cursor): WrittenCall {
  cursor.expect(/\{/y);
  const members = new Map<string, string>();
  untilCloser(cursor, /\}/y, () => {
    const written = cursor.expect(/(["'])([^"'\n]*)\1\s*:/y)[2]!;
    const key = written === 'parameters' ? 'arguments' : written;
    // Any other key is refused, since it may have been meant as an argument.
    if (members.has(key) || !['name', 'arguments', 'id', 'type'].includes(key)) {
      throw new UnreadableCall(`The key ${quote(written)} is out of place.`);
    }
    members.set(key, cursor.literal());
  });
  const name = members.get('name');
  if (!name?.startsWith('"')) throw new UnreadableCall('The call names no tool.');
  // Arguments that were left out may have gone under "type" or "id".
  if (!members.has('arguments') && members.size > 1) {
    throw new UnreadableCall('The call has no "arguments".');
  }
  return {
    name: JSON.parse(name) as string,
    arguments: unquoted(members.get('arguments') ?? '{}'),
  };
}

/** Unwraps arguments that are JSON in a string, as some models write them after OpenAI's form. */
function unquoted(json: string): string {
  return json.startsWith('"') ? (readWholeLiteral(JSON.parse(json) as string).json ?? json) : json;
}

function untilCloser<T>(cursor: Cursor, closer: RegExp, read: () => T): T[] {
  const items: T[] = [];
  do items.push(read());
  while (cursor.take(/,(?!\s*[\]})])/y));
  cursor.take(/,/y);
  cursor.expect(closer);
  return items;
}

/** A head that captures `name` and perhaps `id`, then the arguments as one object. */
export const nameThenJson =
  (head: RegExp, tail: RegExp, readObject = (cursor: Cursor) => cursor.literal()): Reader =>
  (cursor) => {
    const { name, id } = cursor.expect(head).groups!;
    const json = readObject(cursor);
    cursor.expect(tail);
    return [{ ...(id && { id }), name: name!.trim(), arguments: json }];
  };

/** Reads an object whose keys are bare, and whose strings stand unescaped between two `quote`s. */
export function bareObject(quote: Tag): (cursor: Cursor) => string {
  const opensString = new RegExp(quote.pattern.source, 'y');
  return (cursor) => {
    cursor.expect(/(?=\{)/y);
    const tokens: string[] = [];
    let depth = 0;
    do {
      const mark = cursor.take(/[{}[\],:]/y)?.[0];
      if (mark === '{' || mark === '[') depth++;
      if (mark === '}' || mark === ']') depth--;
      if (mark) tokens.push(mark);
      else if (cursor.take(opensString)) tokens.push(JSON.stringify(cursor.until(quote)));
      else {
        const key = cursor.take(/[^:,{}[\]<"'\n]{1,200}(?=:)/y)?.[0];
        tokens.push(key ? JSON.stringify(key.trim()) : cursor.literal());
      }
    } while (depth > 0);
    const { json } = readWholeLiteral(tokens.join(' '));
    if (json === undefined) throw new UnreadableCall('The arguments are not one object.');
    return json;
  };
}

/** `name(key=literal, …)` */
export const pythonCall: Reader = (cursor) => {
  const name = cursor.expect(/([\w.-]+)\s*\(/y)[1]!;
  const member = () => `${JSON.stringify(cursor.expect(/([\w-]+)\s*=/y)[1])}:${cursor.literal()}`;
  const members = cursor.take(/\)/y) ? [] : untilCloser(cursor, /\)/y, member);
  return [{ name, arguments: `{${members.join(',')}}` }];
};

/** A list of those. */
export const pythonCalls: Reader = (cursor) => {
  cursor.expect(/\[/y);
  return untilCloser(cursor, /\]/y, () => pythonCall(cursor)).flat();
};

interface Tags {
  /** Captures `name`. */
  head: RegExp;
  /** Captures `key`, and perhaps `string` or `json` where the tag says that the value is one. */
  parameter: RegExp;
  endOfValue: Tag;
  /** What starts a parameter. Inside a value it may mean that the value's end is missing. */
  notInValue: Tag;
  /** Whether a value stands between line breaks that are no part of it. */
  onOwnLines?: true;
  tail: RegExp;
}

/** Each parameter as raw text between tags. One object in their place can say what they cannot. */
export const tagged =
  (tags: Tags): Reader =>
  (cursor) => {
    const name = cursor.expect(tags.head).groups!.name!.trim();
    const args = cursor.take(/(?=\{)/y) ? cursor.literal() : parameters(cursor, tags);
    cursor.expect(tags.tail);
    return [{ name, arguments: args }];
  };

function parameters(cursor: Cursor, tags: Tags): Parameter[] {
  const found: Parameter[] = [];
  for (let opening; (opening = cursor.take(tags.parameter));) {
    const { key = '', string, json } = opening.groups!;
    const text = cursor.until(tags.endOfValue);
    if (text.search(tags.notInValue.pattern) >= 0) {
      const problem = `The value of ${quote(key)} lacks ${tags.endOfValue.shown}, or holds the tags of a call.`;
      throw new UnreadableCall(problem);
    }
    found.push({
      key: key.trim(),
      text: tags.onOwnLines ? withoutOwnLines(text) : text,
      ...((string ?? json) && { isString: string !== undefined }),
    });
  }
  return found;
}

function withoutOwnLines(text: string): string {
  if (/^[ \t]+[\r\n]/.test(text)) {
    throw new UnreadableCall('Spaces after a parameter tag may or may not be part of its value.');
  }
  const lineBreak = /^\r\n?/.exec(text)?.[0] ?? '\n';
  const rest = text.startsWith(lineBreak) ? text.slice(lineBreak.length) : text;
  return rest.endsWith(lineBreak) ? rest.slice(0, -lineBreak.length) : rest;
}

/** Calls that must be followed by `tail`. */
export const endedBy =
  (read: Reader, tail: RegExp): Reader =>
  (cursor) => {
    const calls = read(cursor);
    cursor.expect(tail);
    return calls;
  };

/** Calls one after another, up to the end of their section. */
export const section =
  (read: Reader, end: RegExp): Reader =>
  (cursor) => {
    const calls: WrittenCall[] = [];
    do calls.push(...read(cursor));
    while (!cursor.take(end));
    return calls;
  };
