import type { Limits } from '../../core/limits';
import { readWholeLiteral } from '../../core/literal';
import { decodeText } from './decode-arguments';
import { parseJson } from './parse-json';
import { quoteRespelledNumbers } from './scan-json';

const parseWithSpellings = (text: string, limits: Limits) =>
  parseJson(quoteRespelledNumbers(readWholeLiteral(text).json ?? text), limits);

/**
 * How the whole numbers in one call's arguments were written. Parsing makes 2 of `2.0` and 100 of
 * `100.00`, which as a version or an amount in a string would be other text.
 */
export class Spellings {
  /** By JSON text, its value with such numbers as strings. */
  private readonly parsed = new Map<string, unknown>();

  constructor(
    private readonly raw: unknown,
    private readonly limits: Limits,
  ) {}

  /** The digits of `number`, which lies at `path`. */
  of(number: number, path: readonly (string | number)[]): string {
    let value = this.open(this.raw);
    // Opened at each step, since any list or object may have been sent as JSON text.
    for (const step of path) value = (this.open(value) as Record<string, unknown> | null)?.[step];
    return typeof value === 'string' && Number(value) === number ? value : String(number);
  }

  private open(value: unknown): unknown {
    if (typeof value !== 'string') return value;
    if (!this.parsed.has(value)) this.parsed.set(value, this.parse(value));
    return this.parsed.get(value);
  }

  private parse(text: string): unknown {
    if (!/\d[.eE]|-0/.test(text)) return undefined;
    try {
      return decodeText(text, this.limits, parseWithSpellings);
    } catch {
      // Not JSON: a `@Transform` callback made the list out of this text.
      return undefined;
    }
  }
}
