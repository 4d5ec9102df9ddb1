import type { ToolCall } from '../../core/tool-call';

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
