import { isRecord } from '../../core/json-schema';
import { listOf } from '../../core/schema-shape';
import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, UNFINISHED, withEnding } from '../calls/cut-off';
import { isWhole, readCall, wrongReply } from '../calls/read-call';
import type { ResponsesItem, ResponsesReply } from './types';

/** Other items, such as `mcp_call`, have a name and arguments too. */
export const isFunctionCall = (item: ResponsesItem) => item.type === 'function_call';

export function callOf({ call_id, name, namespace, arguments: args }: ResponsesItem): ToolCall {
  // A deferred tool comes in a namespace of its own name. In any other, it is another tool.
  return readCall(call_id, namespace && namespace !== name ? `${namespace}.${name}` : name, args);
}

export function responseEnding(response: Partial<ResponsesReply>): Ending {
  const { status, incomplete_details } = response;
  const output = response.output ?? [];
  // A steered response stops between items, with those so far intact.
  const ending = endingOf(incomplete_details?.reason ?? status ?? 'completed', CLEAN);
  if (ending !== 'clean') return ending;
  if (output.some(isRefusal)) return { cause: 'the model refused' };
  return output.some(isCut) ? UNFINISHED : 'clean';
}

export const CLEAN = ['completed', 'steered'];

export const isCut = (item: ResponsesItem) =>
  isFunctionCall(item) &&
  // Some servers never update an item's status, so whole arguments outweigh "in progress".
  (item.status === 'incomplete' || (item.status === 'in_progress' && !isWhole(item.arguments)));

const isRefusal = (item: ResponsesItem) =>
  listOf(item.content).some((part) => isRecord(part) && part.type === 'refusal');

export function parse(response: ResponsesReply): ToolCall[] {
  if (!response?.output?.filter)
    throw wrongReply('openaiResponses', 'a response, with its "output"', response);
  return withEnding(response.output.filter(isFunctionCall).map(callOf), responseEnding(response));
}
