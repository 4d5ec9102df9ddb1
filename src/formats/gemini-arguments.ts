import { isRecord } from '../json/json-schema';
import { PART, type ReplyBudget, TextBuffer } from './calls/read-call';

/** One value of a call's arguments, or a piece of a string. */
export interface GeminiPartialArg {
  jsonPath?: string;
  stringValue?: string;
  numberValue?: number;
  boolValue?: boolean;
  nullValue?: unknown;
  willContinue?: boolean;
}

/** A property's name, or an index in a list. */
type Step = string | number;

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

const opener = (step: Step) => (typeof step === 'number' ? '[' : '{');
const closer = (step: Step) => (typeof step === 'number' ? ']' : '}');
const label = (step: Step) => (typeof step === 'number' ? '' : `${JSON.stringify(step)}:`);

/**
 * Writes values that come one by one, each with its path, as JSON text. Text can only grow at its
 * end, so it breaks off for good at a value that belongs further up.
 */
export class ArgumentsText {
  /** Where the last value went. */
  private path: readonly Step[] = [];
  private isInString = false;
  private isBrokenOff = false;

  constructor(private readonly write: (text: string) => void) {}

  /** Adds a value. The first `depth` steps of its path lead through containers that exist already. */
  add(path: readonly Step[], depth: number, value: unknown, goesOn: boolean): void {
    const isAtEnd = path.slice(0, depth).every((step, index) => step === this.path[index]);
    this.isBrokenOff ||= this.isInString || !isAtEnd;
    if (this.isBrokenOff) return;
    const lead = this.path.length === 0 ? '{' : `${this.closeFrom(depth + 1)},`;
    const keys = path.slice(depth).map((step, index) => (index ? opener(step) : '') + label(step));
    const json = JSON.stringify(value);
    this.write(lead + keys.join('') + (goesOn ? json.slice(0, -1) : json));
    this.path = path;
    this.isInString = goesOn;
  }

  /** Adds to the string that the last value began. */
  extend(text: string, goesOn: boolean): void {
    if (this.isBrokenOff) return;
    this.write(JSON.stringify(text).slice(1, goesOn ? -1 : undefined));
    this.isInString = goesOn;
  }

  end(): void {
    if (!this.isBrokenOff && !this.isInString) this.write(this.closeFrom(0));
  }

  private closeFrom(depth: number): string {
    return this.path.slice(depth).map(closer).reverse().join('');
  }
}
