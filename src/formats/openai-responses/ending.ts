import { isRecord, listOf } from '../../core/json-schema';
import type { Ending } from '../calls/cut-off';
import { endingFrom, type Summary } from '../calls/reply-ending';
import { StreamedReply } from '../calls/streamed-reply';
import { isResponse, responseEnding } from './parse';
import { finalResponse, readerFor, SOURCE } from './stream';
import type { ResponsesEvent, ResponsesItem, ResponsesReply } from './types';

/** The items that the application answers, unless the server has done so in the same response. */
const CALLS = [
  ...['function_call', 'custom_tool_call', 'computer_call', 'apply_patch_call'],
  ...['shell_call', 'local_shell_call', 'mcp_approval_request'],
];

export const ending = endingFrom<ResponsesReply, ResponsesEvent>({
  source: SOURCE,
  isReply: isResponse,
  ofReply: (response) => summary(responseEnding(response), response, response.output),
  ofEvents(events) {
    const reply = new StreamedReply();
    const response = events.map(finalResponse).findLast(Boolean) ?? {};
    // Some servers leave the output out of the last event.
    const streamed = events.flatMap(({ type, item }) =>
      type === 'response.output_item.done' && item ? [item] : [],
    );
    const output = response.output?.length ? response.output : streamed;
    const whole = summary(reply.replay(events, readerFor(reply, [])), response, output);
    return { ...whole, hasCalls: whole.hasCalls || reply.drafts.length > 0 };
  },
});

function summary(
  ending: Ending,
  { status, incomplete_details }: Partial<ResponsesReply>,
  output: readonly ResponsesItem[],
): Summary {
  const answered = new Set(
    output.filter(({ type }) => type.endsWith('_output')).map((item) => item.call_id),
  );
  const isCall = (item: ResponsesItem) => CALLS.includes(item.type) || item.execution === 'client';
  const isOpen = ({ call_id }: ResponsesItem) => !call_id || !answered.has(call_id);
  // A hosted program has ended, and the model has yet to say what came of it.
  const awaitsModel = output.at(-1)?.type === 'program_output';
  return {
    ending,
    reason: awaitsModel ? 'program_output' : (incomplete_details?.reason ?? status),
    hasCalls: output.some((item) => isCall(item) && isOpen(item)),
    text: output
      .flatMap((item) => (item.type === 'message' ? listOf(item.content) : []))
      .map((part) => (isRecord(part) ? part.text : ''))
      .join(''),
  };
}
