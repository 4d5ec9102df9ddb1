import type { ToolCall } from '../../core/tool-call';
import { FAILED, UNFINISHED } from '../calls/cut-off';
import { isWhole } from '../calls/read-call';
import { type Draft, StreamedReply } from '../calls/streamed-reply';
import { callOf, isFunctionCall, responseEnding } from './parse';
import type { ResponsesEvent, ResponsesItem, ResponsesReply } from './types';

const FINAL_STATUS = new Map([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
]);

/** Argument deltas are not read: a finished item repeats its arguments whole. */
export function stream(
  events: AsyncIterable<ResponsesEvent> | Iterable<ResponsesEvent>,
): AsyncIterable<ToolCall> {
  const reply = new StreamedReply();
  const open = new Map<number | undefined, Draft>();
  let finished = 0;

  function finishItem(item: ResponsesItem, index: number | undefined): void {
    const draft = open.get(index) ?? reply.open(callOf(item));
    open.delete(index);
    draft.call = callOf(item);
    if (item.status === 'incomplete') return;
    finished += 1;
    draft.complete = isWhole(item.arguments);
  }

  function finishResponse(response: Partial<ResponsesReply>): void {
    const seen = new Set(reply.drafts.map((draft) => draft.call.id));
    // Some compatible servers finish a call, or name it at all, only in the last event.
    response.output?.forEach((item, index) => {
      if (!isFunctionCall(item)) return;
      if (open.has(index) || !seen.has(callOf(item).id)) finishItem(item, index);
    });
    reply.end(responseEnding(response));
    if (finished < reply.drafts.length) reply.end(UNFINISHED);
  }

  return reply.calls(events, ({ type, item, output_index, response }) => {
    const status = FINAL_STATUS.get(type);
    if (status) finishResponse({ ...response, status: response?.status ?? status });
    else if (type === 'error') reply.end(FAILED);
    else if (item && isFunctionCall(item)) {
      if (type === 'response.output_item.added') open.set(output_index, reply.open(callOf(item)));
      if (type === 'response.output_item.done') finishItem(item, output_index);
    }
  });
}
