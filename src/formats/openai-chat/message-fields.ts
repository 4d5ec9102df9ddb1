import { isRecord } from '../../core/json-schema';
import type { ChatContent } from './types';

/** Calls are joined elsewhere. The rest describes a piece, and Groq for one refuses it back. */
const LEFT_OUT = new Set(['tool_calls', 'function_call', 'channel', 'index', 'token_id']);

/** In these, a piece that equals all before it is still more text. */
const TEXT = /content|reasoning|refusal|thinking|text/;

/** What the pieces of a message add up to, with the fields that servers add and want back. */
export function joinFields(parts: readonly ChatContent[]): Record<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const [key, piece] of parts.flatMap((part) => Object.entries<unknown>({ ...part }))) {
    const earlier = fields.get(key);
    const isRepeatedLabel = piece === earlier && !TEXT.test(key);
    if (piece == null || LEFT_OUT.has(key) || isRepeatedLabel) continue;
    fields.set(key, join(earlier, piece));
  }
  return Object.fromEntries(fields);
}

/** Text and lists arrive in pieces. Mistral mixes the two in `content`. */
function join(earlier: unknown, piece: unknown): unknown {
  if (typeof earlier === 'string' && typeof piece === 'string') return earlier + piece;
  if (!Array.isArray(earlier) && !Array.isArray(piece)) return piece;
  const list = asParts(earlier);
  for (const part of asParts(piece)) {
    const whole = joinReasoning(list.at(-1), part);
    if (whole) list[list.length - 1] = whole;
    else list.push(part);
  }
  return list;
}

function asParts(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value ? [{ type: 'text', text: value }] : [];
}

/** OpenRouter streams an entry of `reasoning_details` in pieces. Its signature covers the whole. */
function joinReasoning(earlier: unknown, piece: unknown): object | undefined {
  if (!isRecord(earlier) || !isRecord(piece) || earlier.signature) return undefined;
  const key = /^reasoning\.(text|summary)$/.exec(String(piece.type))?.[1];
  if (!key || earlier.type !== piece.type || earlier.index !== piece.index) return undefined;
  return { ...earlier, ...piece, [key]: [earlier[key], piece[key]].join('') };
}
