// What all formats need to read a call: its shape, where its arguments end, and a bound on its size.
import { DEFAULT_LIMITS } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import { isRecord } from '../../json/json-schema';
import { wrongArgument } from '../../runtime/messages';

/** A field that a server may leave out or set to null. */
export type Maybe<T> = T | null | undefined;

/** A call with its arguments as they came. An empty id is no id. */
export function readCall(id: Maybe<string>, name: Maybe<string>, args: unknown): ToolCall {
  return { ...(id ? { id } : {}), name: name ?? '', arguments: args ?? undefined };
}

/** Arguments as text, whether they came as that or as an object. */
export function asText(args: unknown): string {
  return typeof args === 'string' ? args : args == null ? '' : JSON.stringify(args);
}

/** Whether arguments hold an object to its closing brace, so that nothing more can belong to them. */
export function isWhole(args: unknown): boolean {
  if (typeof args !== 'string') return args != null;
  if (!args.trimEnd().endsWith('}')) return false;
  // Long text is judged by its braces: parsing takes up to twenty times its size in memory.
  if (args.length > DEFAULT_LIMITS.maxArgumentBytes) {
    const braces = new BraceDepth();
    braces.read(args);
    return braces.closed;
  }
  try {
    JSON.parse(args);
    return true;
  } catch {
    return false;
  }
}

/** Whether arguments are `{}`, with which some servers open a call before its real arguments. */
export const isPlaceholder = (args: unknown) =>
  typeof args === 'string' && /^\s*\{\s*\}\s*$/.test(args);

/** The error for a reply of another shape, which would otherwise read as one without calls. */
export function wrongReply(format: string, expected: string, given: unknown): TypeError {
  return wrongArgument(`formats.${format}.parse needs ${expected}`, given);
}

/**
 * Throws if an SDK has renamed the API's fields, as `tool_calls` to `toolCalls`. Such a reply would
 * read as one without calls, or as one that ended well.
 */
export function refuseRenamed(format: string, part: unknown, renamed: readonly string[]): void {
  const key = isRecord(part) && renamed.find((name) => part[name] != null);
  if (!key) return;
  throw new TypeError(
    `formats.${format} reads replies as the API writes them, and this one has "${key}": its SDK ` +
      "has renamed the fields. Use the API's own SDK with this server's URL, or pass the raw JSON.",
  );
}

/** Follows JSON text piece by piece, so that asking whether it has closed never rereads it. */
export class BraceDepth {
  private depth = 0;
  private inString = false;
  private escaped = false;
  /** Whether the last thing that counted was the outermost closing brace. */
  closed = false;

  read(piece: string): void {
    for (const character of piece) {
      if (this.escaped) this.escaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.escaped = character === '\\';
      else if (character === '{' || character === '}') {
        this.depth += character === '{' ? 1 : -1;
        this.closed = this.depth === 0;
      }
    }
  }
}

const MAX_CHARACTERS = 32 * 1024 * 1024;
const MAX_CALLS = 100_000;

/** What a tag, an object or an entry in a table counts as, beyond its text. */
export const PART = 32;

/**
 * Bounds what a reader holds of one reply, as it arrives. A format does not know the dispatcher's
 * limits and they see only finished calls, so this one is fixed, far above what a model writes.
 */
export class ReplyBudget {
  private characters = 0;
  private calls = 0;

  /** What the model is told, once the reply has grown too large. */
  get excess(): string | undefined {
    if (this.calls > MAX_CALLS) return tooLarge(`${MAX_CALLS} calls`);
    return this.characters > MAX_CHARACTERS ? tooLarge(`${MAX_CHARACTERS} characters`) : undefined;
  }

  addCall(): void {
    this.calls++;
  }

  add(characters: number): void {
    this.characters += characters;
  }

  /** Counts text or parsed JSON, however deep. */
  addValue(root: unknown): void {
    const waiting = [root];
    while (waiting.length > 0 && !this.excess) {
      const value = waiting.pop();
      if (typeof value !== 'object' || value === null) {
        this.add(typeof value === 'string' ? value.length || 1 : 1);
        continue;
      }
      this.add(PART);
      const parts: unknown[] = Array.isArray(value) ? value : Object.entries(value).flat();
      for (const part of parts) waiting.push(part);
    }
  }
}

const tooLarge = (limit: string) =>
  `The reply holds more than ${limit}, so this call did not run. Send less at once.`;

/** The answer to a call of a reply that is over its budget. Its arguments are let go. */
export function overBudget({ id, name, caller }: ToolCall, message: string): ToolCall {
  const error = { code: 'limit_exceeded', message } as const;
  return { ...(id ? { id } : {}), name, ...(caller && { caller }), error };
}

const PIECES_PER_BLOCK = 32;

/** Collects text. With `+=` alone, each small piece would cost many times its size in memory. */
export class TextBuffer {
  private blocks = '';
  private pieces: string[] = [];
  /** The same text as `pieces`, so that asking for the whole after each piece costs nothing. */
  private tail = '';

  get length(): number {
    return this.blocks.length + this.tail.length;
  }

  add(piece: string): this {
    this.tail += piece;
    if (this.pieces.push(piece) < PIECES_PER_BLOCK) return this;
    this.blocks += this.pieces.join('');
    this.pieces = [];
    this.tail = '';
    return this;
  }

  toString(): string {
    return this.blocks + this.tail;
  }
}
