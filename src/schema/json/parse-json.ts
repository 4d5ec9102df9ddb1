import { messageOf } from '../../core/errors';
import { excerpt, quote } from '../../core/excerpt';
import type { Limits } from '../../core/limits';
import { Refusal } from '../../core/refusal';
import { exactNumber } from './exact-number';
import { countKeys, tooDeep } from './inspect-value';
import { refuseRepeatedKeys, type Scan, scanJson } from './scan-json';

/**
 * `JSON.parse` that loses nothing: a repeated key is refused, and a whole number too large for a
 * double becomes a bigint. `depth` is how deep in the arguments the text already lies.
 */
export function parseJson(text: string, limits: Limits, depth = 0): unknown {
  const scan = scanJson(text);
  if (depth + scan.depth > limits.maxDepth) throw tooDeep(limits);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw syntaxRefusal(messageOf(error), text);
  }
  if (countKeys(value) !== scan.keys) refuseRepeatedKeys(text);
  return scan.longNumbers.length > 0 ? withExactNumbers(text, scan, value) : value;
}

function syntaxRefusal(reason: string, text: string): Refusal {
  const position = Number(/ at position (\d+)/.exec(reason)?.[1]);
  return position >= text.length || reason.startsWith('Unexpected end of JSON')
    ? new Refusal(
        'truncated_call',
        'The JSON ends before it is complete. Send the whole call again.',
      )
    : new Refusal(
        'malformed_call',
        `The arguments are not valid JSON: ${quote(reason, 160).slice(1, -1).replaceAll('\\"', '"')}. ` +
          'Send one JSON object, with keys and strings in double quotes.',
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
