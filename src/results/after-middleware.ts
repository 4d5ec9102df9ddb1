import type { Limits } from '../core/limits';
import { type ContentPart, partsAsText } from '../core/tool-content';
import type { ToolResult } from '../core/tool-result';
import { limitParts, limitText } from './limit';

/** Room for the notice on a text that was cut further in. */
const NOTICE_LENGTH = 100;

type Content = readonly ContentPart[];

/** The text that a list of parts went out with. Middleware may change a result in place. */
const textBeside = new WeakMap<Content, string>();

export function pairWithText(content: Content, text: string): Content {
  textBeside.set(content, text);
  return content;
}

/**
 * The result that a middleware returned (`outer`), given what its `next()` gave (`inner`), within
 * the limit. `text` and `content` say the same in two ways, and a format sends either. So where
 * middleware has replaced only one of them, the other must not go out with what was there before.
 */
export function afterMiddleware(
  inner: ToolResult | undefined,
  outer: ToolResult,
  limits: Limits,
): ToolResult {
  const fits = outer.text.length <= limits.maxResultChars + NOTICE_LENGTH;
  const text = fits ? outer.text.toWellFormed() : limitText(outer.text, limits);
  if (outer.status !== 'ok' || !outer.content) return { ...outer, text };

  const { content, ...rest } = outer;
  const before = inner?.status === 'ok' && inner.content ? inner : undefined;
  const isCopy = () =>
    before !== outer && JSON.stringify(content) === JSON.stringify(before?.content);
  const textBefore = textBeside.get(content) ?? (isCopy() ? before?.text : undefined);
  if (textBefore !== undefined) {
    return textBefore === outer.text ? { ...outer, text } : { ...rest, text };
  }

  // The parts are the middleware's own. After a change in place, the text counts as stale too.
  const isTextStale = before?.text === outer.text;
  const ownText = isTextStale ? limitText(partsAsText(content), limits) : text;
  return { ...rest, text: ownText, content: pairWithText(limitParts(content, limits), ownText) };
}
