import { isRecord } from '../../core/json-schema';
import { PART, type ReplyBudget } from '../calls/reply-budget';
import { TextBuffer } from '../calls/text-buffer';
import type { ArgumentsText, Step } from './arguments-text';
import type { GeminiPartialArg } from './types';

/** `.name`, `[0]`, `['name']` or `["name"]`. */
const STEP = /\.([^.[]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]/gy;

/** The arguments that Vertex AI streams as values, each with its JSON Path. */
export class PartialArguments {
  readonly value: Record<string, unknown>;
  /** By path, the strings that more is to follow. */
  private readonly unfinished = new Map<string, TextBuffer>();

  constructor(
    initial: unknown,
    private readonly budget: ReplyBudget,
    /** Is told each value, if anyone watches the arguments. */
    readonly text?: ArgumentsText,
  ) {
    this.value = isRecord(initial) ? structuredClone(initial) : {};
  }

  get finished(): boolean {
    return this.unfinished.size === 0;
  }

  /** Adds a piece. False if its path cannot be read, or does not fit what has come so far. */
  add(piece: GeminiPartialArg): boolean {
    const { jsonPath = '', stringValue, numberValue, boolValue, willContinue } = piece;
    const earlier = this.unfinished.get(jsonPath);
    const isText = stringValue !== undefined || earlier !== undefined;
    const text = isText ? (earlier ?? new TextBuffer()).add(stringValue ?? '') : undefined;
    const value = text?.toString() ?? numberValue ?? boolValue;
    this.budget.add(stringValue?.length || 1);
    if (text && willContinue && !earlier) this.budget.add(PART + jsonPath.length);
    if (text && willContinue) this.unfinished.set(jsonPath, text);
    else this.unfinished.delete(jsonPath);
    if (value === undefined && piece.nullValue === undefined) return willContinue === true;
    if (earlier) this.text?.extend(stringValue ?? '', willContinue === true);
    // A string takes its place with its first piece, and is replaced with its last.
    if (earlier && willContinue) return true;
    const steps = stepsOf(jsonPath);
    const depth = steps && this.put(steps, value ?? null, earlier !== undefined);
    if (!steps || depth === undefined) return false;
    if (!earlier) this.text?.add(steps, depth, value ?? null, this.unfinished.has(jsonPath));
    return true;
  }

  /** Gives how many of the steps existed already, or nothing if the value does not fit. */
  private put(steps: Step[], value: unknown, replaces: boolean): number | undefined {
    let depth = 0;
    let holder: unknown = this.value;
    for (const [position, step] of steps.entries()) {
      const fits =
        typeof step === 'string'
          ? isRecord(holder)
          : Array.isArray(holder) && step <= holder.length;
      if (!fits) return undefined;
      const container = holder as Record<Step, unknown>;
      const next = steps[position + 1];
      const exists = Object.hasOwn(container, step);
      if (next === undefined && exists && !replaces) return undefined;
      if (exists) depth++;
      else this.budget.add(PART + String(step).length);
      if (next === undefined || !exists) {
        // Defined, not assigned: the key may be `__proto__`.
        Object.defineProperty(container, step, {
          value: next === undefined ? value : typeof next === 'number' ? [] : {},
          enumerable: true,
          writable: true,
          configurable: true,
        });
      }
      holder = container[step];
    }
    return depth;
  }
}

function stepsOf(path: string): Step[] | undefined {
  const matches = [...path.slice(1).matchAll(STEP)];
  if (matches.length === 0 || `$${matches.map(([text]) => text).join('')}` !== path) return;
  try {
    return matches.map(([, name, index, single, double]) =>
      index === undefined ? (name ?? unescape(single ?? double ?? '')) : Number(index),
    );
  } catch {
    return undefined;
  }
}

/** JSON Path escapes as JSON does, but for the quotes. */
function unescape(name: string): string {
  const json = name.replace(/\\.|"/g, (text) => ({ "\\'": "'", '"': '\\"' })[text] ?? text);
  return JSON.parse(`"${json}"`) as string;
}
