import { excerpt, quote } from '../../core/excerpt';
import type { Limits } from '../../core/limits';
import { readWholeLiteral } from '../../core/literal';
import { Refusal } from '../../core/refusal';
import { exactNumber } from './exact-number';
import { countKeys, tooDeep } from './inspect-value';
import { refuseRepeatedKeys, type Scan, scanJson } from './scan-json';

/**
 * `JSON.parse` that loses nothing: a repeated key is refused, and a whole number too large for a
 * double becomes a bigint.
 */
export function parseJson(text: string, limits: Limits): unknown {
  const scan = scanWithin(text, limits, 0);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw syntaxRefusal(text);
  }
  return lossless(value, text, scan);
}

/** The same, and also for a Python literal or JSON with a trailing comma. */
export function parseLiteral(text: string, limits: Limits): unknown {
  try {
    return parseJson(text, limits);
  } catch (error) {
    const { json } = readWholeLiteral(text);
    if (json === undefined) throw error;
    return parseJson(json, limits);
  }
}

/** The same for text that lies `depth` levels deep in the arguments. Undefined if it is no literal. */
export function parseInnerLiteral(text: string, limits: Limits, depth: number): unknown {
  // Asked first, because an exception for each item of a long list takes seconds.
  const { json } = readWholeLiteral(text);
  const scan = scanWithin(json ?? text, limits, depth);
  if (json === undefined) return undefined;
  try {
    return lossless(JSON.parse(json), json, scan);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function scanWithin(text: string, limits: Limits, depth: number): Scan {
  const scan = scanJson(text);
  if (depth + scan.depth > limits.maxDepth) throw tooDeep(limits);
  return scan;
}

function lossless(value: unknown, text: string, scan: Scan): unknown {
  if (countKeys(value) !== scan.keys) refuseRepeatedKeys(text);
  return scan.longNumbers.length > 0 ? withExactNumbers(text, scan, value) : value;
}

function syntaxRefusal(text: string): Refusal {
  const literal = readWholeLiteral(text);
  const position = literal.json === undefined ? literal.failedAt : 0;
  if (position === text.length) {
    const message = 'The JSON ends before it is complete. Send the whole call again.';
    return new Refusal('truncated_call', message);
  }
  return new Refusal(
    'malformed_call',
    `The arguments are not valid JSON: unexpected ${quote(text.slice(position, position + 20))} ` +
      `at position ${position}. Send one JSON object, with keys and strings in double quotes.`,
  );
}

/** Node 20 shows a reviver no source text, so large integers pass through it as marked strings. */
function withExactNumbers(text: string, { longNumbers }: Scan, parsed: unknown): unknown {
  const mark = `bigint ${Math.random()} `;
  let marked = '';
  let copied = 0;
  for (const [start, end] of longNumbers) {
    const literal = text.slice(start, end);
    if (/^-?\d{1,300}$/.test(literal)) {
      if (Number.isSafeInteger(Number(literal))) continue;
      marked += `${text.slice(copied, start)}"${mark}${literal}"`;
      copied = end;
    } else if (exactNumber(literal) === undefined) {
      const message = `The number ${excerpt(literal, 40)} cannot be held without rounding it.`;
      throw new Refusal('invalid_arguments', message);
    }
  }
  if (copied === 0) return parsed;
  return JSON.parse(marked + text.slice(copied), (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}
