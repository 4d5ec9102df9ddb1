import { isRecord, listOf } from '../../core/json-schema';
import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, REFUSED, UNFINISHED, withEnding } from '../calls/cut-off';
import { isWhole, readCall, wrongReply } from '../calls/read-call';
import type { ResponsesItem, ResponsesReply } from './types';

/** Other items, such as `mcp_call`, have a name and arguments too. */
export const isFunctionCall = (item: ResponsesItem) => item.type === 'function_call';

/** `namespaces` are those that hold the dispatcher's tools. */
export function callOf(item: ResponsesItem, namespaces: readonly string[]): ToolCall {
  const { call_id, name, namespace, caller } = item;
  // A deferred tool comes in a namespace of its own name. In any other, it may be another's tool.
  const isOurs = !namespace || namespace === name || namespaces.includes(namespace);
  const call = readCall(call_id, isOurs ? name : `${namespace}.${name}`, item.arguments);
  if (caller?.type === 'program' && caller.caller_id) {
    call.caller = { type: 'program', id: caller.caller_id };
  }
  return call;
}

export function responseEnding(response: Partial<ResponsesReply>): Ending {
  const { status, incomplete_details } = response;
  const output = response.output ?? [];
  // A steered response stops between items, with those so far intact.
  const ending = endingOf(incomplete_details?.reason ?? status ?? 'completed', CLEAN);
  if (ending !== 'clean') return ending;
  if (response.error) return FAILED;
  if (output.some(isRefusal)) return REFUSED;
  return output.some(isCut) ? UNFINISHED : 'clean';
}

export const CLEAN = ['completed', 'steered'];

export const isCut = (item: ResponsesItem) =>
  isFunctionCall(item) &&
  // Some servers never update an item's status, so whole arguments outweigh "in progress".
  (item.status === 'incomplete' || (item.status === 'in_progress' && !isWhole(item.arguments)));

const isRefusal = (item: ResponsesItem) =>
  listOf(item.content).some((part) => isRecord(part) && part.type === 'refusal');

export const isResponse = (response: ResponsesReply) => Array.isArray(response?.output);

export function parse(response: ResponsesReply, namespaces: readonly string[]): ToolCall[] {
  if (!isResponse(response))
    throw wrongReply('openaiResponses', 'a response, with its "output"', response);
  const calls = response.output.filter(isFunctionCall).map((item) => callOf(item, namespaces));
  return withEnding(calls, responseEnding(response));
}
