import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import type { Dispatcher } from '../dispatch/dispatcher';
import { render, toPlain } from '../results';
import { toolBehind } from './hosted-call';

/**
 * The JSON form of the value behind a `toModel` text, for a screen. Middleware that redacts a text
 * may leave the value as it was, so there is none unless the value still gives that very text.
 */
export function wholeValueOf(call: ToolCall, result: ToolResult, dispatcher: Dispatcher): unknown {
  const toModel = toolBehind(dispatcher, call)?.toModel;
  if (!toModel || result.status !== 'ok') return undefined;
  try {
    const rendered = render(toModel(result.value), dispatcher.limits);
    return 'text' in rendered && rendered.text === result.text ? toPlain(result.value) : undefined;
  } catch {
    // The value is middleware's own or a journal's JSON form, which `toModel` was not written for.
    return undefined;
  }
}
