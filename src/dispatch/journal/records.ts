import { createHash } from 'node:crypto';
import { messageOf } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import type { ToolResult } from '../../core/tool-result';
import { canonicalJson } from '../../schema/json/canonical-json';
import { decodeArguments } from '../../schema/json/decode-arguments';
import { toPlain } from '../../results';

/** The version of all that this file writes. Every later release must still read it. */
const VERSION = 1;

/** A batch's fields. Those of a call carry its position. */
export const FIELD = {
  header: 'batch',
  /** The call was reported as waiting for approval. */
  held: (position: number) => `held:${position}`,
  /** Who runs the call. The value changes every second while it runs. */
  claim: (position: number) => `claim:${position}`,
  result: (position: number) => `result:${position}`,
};

export const journalKey = (conversationId: string | undefined, idempotencyKey: string) =>
  JSON.stringify([conversationId ?? null, idempotencyKey]);

/** Equal for the same calls, whether their arguments are text or objects, in any key order. */
export function fingerprintOf(calls: readonly ToolCall[], limits: Limits): string {
  const hash = createHash('sha256');
  for (const call of calls) {
    let args: unknown;
    try {
      args = decodeArguments(call?.arguments, limits);
    } catch (error) {
      // Such a call never runs, so it is enough that it stays unreadable.
      args = typeof call.arguments === 'string' ? call.arguments : messageOf(error);
    }
    hash.update(canonicalJson([call?.id || null, call?.name, args, call?.error?.code]));
  }
  return hash.digest('hex');
}

export const encodeHeader = (fingerprint: string) =>
  JSON.stringify({ version: VERSION, fingerprint });

/** The fingerprint that a batch was stored with. */
export function decodeHeader(text: string): string {
  const { version, fingerprint } = JSON.parse(text) as { version: number; fingerprint: string };
  if (version === VERSION) return fingerprint;
  throw new Error(`The journal holds a batch of version ${version}. Upgrade toolbind to read it.`);
}

export interface Recorded {
  result: ToolResult;
  /** The call was given up on and may still be running, so that none may follow it. */
  unfinished: boolean;
}

export const decodeResult = (text: string) => JSON.parse(text) as Recorded;

export function encodeResult({ result, unfinished }: Recorded): string {
  return JSON.stringify({ result: plainResult(result), unfinished });
}

/** Entities that refer to each other have a JSON form without practical end. */
const LONGEST_VALUE = 1_000_000;

/** A result as JSON can hold it. Its text stands in for a value that is too long for that. */
export function plainResult(result: ToolResult): ToolResult {
  if (result.status !== 'ok') return result;
  try {
    const value = toPlain(result.value, LONGEST_VALUE);
    if ((JSON.stringify(value) ?? '').length <= LONGEST_VALUE) return { ...result, value };
  } catch {
    // A class that is written by its `toString` may have no JSON form.
  }
  return { ...result, value: result.text };
}
