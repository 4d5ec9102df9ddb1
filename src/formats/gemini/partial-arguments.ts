import { isRecord } from '../../core/json-schema';
import type { GeminiPartialArg } from './types';

type Step = string | number;

/** `.name`, `[0]`, `['name']` or `["name"]`. */
const STEP = /\.([^.[]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]/gy;

/** The arguments that Vertex AI streams as values, each with its JSON Path. */
export class PartialArguments {
  readonly value: Record<string, unknown>;
  /** By path, the strings that more is to follow. */
  private readonly unfinished = new Map<string, string>();

  constructor(initial: unknown) {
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
    const value = isText ? (earlier ?? '') + (stringValue ?? '') : (numberValue ?? boolValue);
    if (willContinue && typeof value === 'string') this.unfinished.set(jsonPath, value);
    else this.unfinished.delete(jsonPath);
    if (value === undefined && piece.nullValue === undefined) return willContinue === true;
    const steps = stepsOf(jsonPath);
    return steps !== undefined && put(this.value, steps, value ?? null, earlier !== undefined);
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

function put(root: object, steps: Step[], value: unknown, replaces: boolean): boolean {
  let holder: unknown = root;
  for (const [position, step] of steps.entries()) {
    const fits =
      typeof step === 'string' ? isRecord(holder) : Array.isArray(holder) && step <= holder.length;
    if (!fits) return false;
    const container = holder as Record<Step, unknown>;
    const next = steps[position + 1];
    const exists = Object.hasOwn(container, step);
    if (next === undefined && exists && !replaces) return false;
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
  return true;
}
