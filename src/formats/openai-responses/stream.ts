import type { CallStream } from '../../core/tool-call';
import { FAILED, STRAY_ARGUMENTS, UNFINISHED } from '../calls/cut-off';
import { isPlaceholder, isWhole } from '../calls/read-call';
import { type Draft, type Source, StreamedReply } from '../calls/streamed-reply';
import { callOf, isCut, isFunctionCall, responseEnding } from './parse';
import type { ResponsesEvent, ResponsesItem, ResponsesReply } from './types';

const FINAL_STATUS = new Map([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
  // Some gateways end every stream with this event. The response in it has the real status.
  ['response.done', 'completed'],
]);

export const SOURCE: Source<ResponsesEvent> = {
  format: 'openaiResponses',
  isOwn: ({ type }) => /^response\./.test(type),
};

/** The response that a stream's last event holds. */
export function finalResponse({
  type,
  response,
}: ResponsesEvent): Partial<ResponsesReply> | undefined {
  const status = FINAL_STATUS.get(type);
  return status ? { ...response, status: response?.status ?? status } : undefined;
}

export function stream(
  events: AsyncIterable<ResponsesEvent> | Iterable<ResponsesEvent>,
  namespaces: readonly string[],
): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, events, readerFor(reply, namespaces));
}

/** Argument deltas are not joined: a finished item repeats its arguments whole. */
export function readerFor(
  reply: StreamedReply,
  namespaces: readonly string[],
): (event: ResponsesEvent) => void {
  /** By output index, the call that was last seen there. */
  const drafts = new Map<number | undefined, Draft>();
  const unfinished = new Set<Draft>();
  /** The calls that argument deltas came for. */
  const written = new Set<Draft>();

  function add(item: ResponsesItem, index: number | undefined): Draft {
    const draft = reply.open(callOf(item, namespaces));
    drafts.set(index, draft);
    unfinished.add(draft);
    return draft;
  }

  function finish(draft: Draft, item: ResponsesItem): void {
    // Blank arguments are never the last word: some servers fill them in only at the very end.
    const isFilledIn = draft.call.arguments && !isPlaceholder(draft.call.arguments);
    if (!unfinished.has(draft) && (isFilledIn || !item.arguments)) return;
    if (item.arguments !== draft.call.arguments) reply.budget.addValue(item.arguments);
    draft.call = { ...draft.call, ...callOf(item, namespaces) };
    if (isCut(item)) return;
    unfinished.delete(draft);
    draft.complete = isWhole(item.arguments) && !isPlaceholder(item.arguments);
  }

  function finishItem(item: ResponsesItem, index: number | undefined): void {
    const known = drafts.get(index);
    const isSame =
      known && (unfinished.has(known) || known.call.id === (item.call_id || undefined));
    finish(isSame ? known : add(item, index), item);
  }

  // Some compatible servers finish a call, or name it at all, only in the last event. Others give
  // it a new id there, so calls are matched by position.
  function finishResponse(response: Partial<ResponsesReply>): void {
    const items = response.output?.filter(isFunctionCall) ?? [];
    // A call that was never streamed can only join at the end, or it would run out of order.
    const streamed = new Map(reply.drafts.map((draft, position) => [draft.call.id, position]));
    const isDisplaced = (item: ResponsesItem, position: number) =>
      (streamed.get(item.call_id ?? '') ?? position) !== position;
    if (items.length > reply.drafts.length && items.some(isDisplaced)) reply.end(UNFINISHED);
    if (items.length >= reply.drafts.length) {
      items.forEach((item, position) =>
        finish(reply.drafts[position] ?? add(item, undefined), item),
      );
    }
    reply.end(responseEnding(response));
    if (unfinished.size > 0) reply.end(UNFINISHED);
    if ([...written].some((draft) => !draft.call.arguments)) reply.end(STRAY_ARGUMENTS);
  }

  return (event) => {
    const { type, item, delta, output_index } = event;
    const response = finalResponse(event);
    if (response) finishResponse(response);
    else if (type === 'error') reply.end(FAILED);
    else if (type === 'response.function_call_arguments.delta') {
      const draft = drafts.get(output_index);
      if (draft && delta) written.add(draft);
      // Without an id so far the call may yet get one, which its pieces would not match.
      if (draft?.call.id && typeof delta === 'string') reply.report(draft, delta);
    } else if (item && isFunctionCall(item)) {
      if (type === 'response.output_item.added') add(item, output_index);
      if (type === 'response.output_item.done') finishItem(item, output_index);
    }
  };
}
