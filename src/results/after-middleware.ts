import { isDeepStrictEqual } from 'node:util';
import type { Limits } from '../core/limits';
import type { ToolResult } from '../core/tool-result';
import { limitText } from './limit';

/** Room for the notice on a text that was cut further in. */
const NOTICE_LENGTH = 100;

/**
 * The result that a middleware returned (`outer`), given what its `next()` gave (`inner`): within
 * the limit, and without parts that still hold a text which the middleware has replaced.
 */
export function afterMiddleware(
  inner: ToolResult | undefined,
  outer: ToolResult,
  limits: Limits,
): ToolResult {
  const fits = outer.text.length <= limits.maxResultChars + NOTICE_LENGTH;
  const text = fits ? outer.text.toWellFormed() : limitText(outer.text, limits);
  const result = { ...outer, text };
  if (result.status === 'ok' && inner?.status === 'ok' && outer.text !== inner.text) {
    if (isDeepStrictEqual(result.content, inner.content)) delete result.content;
  }
  return result;
}
