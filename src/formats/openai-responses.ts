import type { ProviderFormat } from '../core/format';
import { isGeneratedId, type ToolCall } from '../core/tool-call';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { isRecord, listOf } from '../json/json-schema';
import {
  isPlaceholder,
  isWhole,
  type Maybe,
  readCall,
  refuseRenamed,
  wrongReply,
} from './calls/read-call';
import {
  type Ending,
  endingFrom,
  endingOf,
  FAILED,
  REFUSED,
  STRAY_ARGUMENTS,
  type Summary,
  UNFINISHED,
  withEnding,
} from './calls/reply-ending';
import { type Draft, EventReader, type StreamedReply } from './calls/streamed-reply';
import { defineTools, type DescribeOptions, type ObjectSchema } from './definitions/define-tools';
import { OPENAI } from './definitions/strict';
import { IMAGE_LIMITS, labelledText, resultContent, type ResultPart } from './result-parts';

/** The fields of a function tool that `toolOptions` can set, as OpenAI names them. */
export interface ResponsesToolOptions {
  allowed_callers?: ('direct' | 'programmatic')[];
  defer_loading?: boolean;
  output_schema?: Record<string, unknown>;
}

/** One of a request's `tools`. */
export interface ResponsesTool extends ResponsesToolOptions {
  type: 'function';
  name: string;
  description?: string;
  parameters: ObjectSchema;
  strict: boolean;
}

export interface ResponsesItem {
  type: string;
  call_id?: Maybe<string>;
  name?: Maybe<string>;
  namespace?: Maybe<string>;
  arguments?: unknown;
  status?: Maybe<string>;
  content?: unknown;
  caller?: Maybe<{ type: string; caller_id?: string }>;
  execution?: Maybe<string>;
}

/** What toolbind reads of a reply. The SDK's `Response` fits. */
export interface ResponsesReply {
  output: readonly ResponsesItem[];
  status?: Maybe<string>;
  incomplete_details?: Maybe<{ reason?: string }>;
  error?: unknown;
}

/** What toolbind reads of a stream's event. */
export interface ResponsesEvent {
  type: string;
  output_index?: number;
  item?: ResponsesItem;
  delta?: unknown;
  response?: Partial<ResponsesReply>;
}

export type ResponsesOutputPart =
  { type: 'input_text'; text: string } | { type: 'input_image'; image_url: string };

/** The input item that answers one call. */
export interface ResponsesCallOutput {
  type: 'function_call_output';
  call_id: string;
  output: string | ResponsesOutputPart[];
  caller?: { type: 'program'; caller_id: string };
}

/** The type of `formats.openaiResponses`. */
export interface OpenAIResponsesFormat extends ProviderFormat<
  ResponsesTool[],
  ResponsesReply,
  ResponsesEvent,
  ResponsesCallOutput[],
  DescribeOptions<ResponsesToolOptions>
> {
  /**
   * The format for a request that puts the dispatcher's tools into these namespaces. A call in any
   * other namespace never runs a tool of the same name.
   */
  withNamespaces(...namespaces: string[]): OpenAIResponsesFormat;
}

/** Only the type tells: other items, such as `mcp_call`, have a name and arguments too. */
const isFunctionCall = (item: ResponsesItem) => item.type === 'function_call';

/** `namespaces` are those that hold the dispatcher's tools. */
function callOf(item: ResponsesItem, namespaces: readonly string[]): ToolCall {
  const { call_id, name, namespace, caller } = item;
  // A foreign namespace stays in the name, so that no tool of ours runs. A deferred tool has its own.
  const isOurs = !namespace || namespace === name || namespaces.includes(namespace);
  refuseRenamed('openaiResponses', item, ['callId']);
  const call = readCall(call_id, isOurs ? name : `${namespace}.${name}`, item.arguments);
  if (caller?.type === 'program' && caller.caller_id) {
    call.caller = { type: 'program', id: caller.caller_id };
  }
  return call;
}

/** A steered response is clean too: it stops between items, with those so far intact. */
export const CLEAN = ['completed', 'steered'];

function responseEnding(response: Partial<ResponsesReply>): Ending {
  const { status, incomplete_details } = response;
  const output = response.output ?? [];
  const ending = endingOf(incomplete_details?.reason ?? status ?? 'completed', CLEAN);
  if (ending !== 'clean') return ending;
  if (response.error) return FAILED;
  if (output.some(isRefusal)) return REFUSED;
  return output.some(isCut) ? UNFINISHED : 'clean';
}

const isCut = (item: ResponsesItem) =>
  isFunctionCall(item) &&
  // Some servers never update an item's status, so whole arguments outweigh "in progress".
  (item.status === 'incomplete' || (item.status === 'in_progress' && !isWhole(item.arguments)));

const isRefusal = (item: ResponsesItem) =>
  listOf(item.content).some((part) => isRecord(part) && part.type === 'refusal');

const isResponse = (response: ResponsesReply) => Array.isArray(response?.output);

function parse(response: ResponsesReply, namespaces: readonly string[]): ToolCall[] {
  if (!isResponse(response))
    throw wrongReply('openaiResponses', 'a response, with its "output"', response);
  const calls = response.output.filter(isFunctionCall).map((item) => callOf(item, namespaces));
  return withEnding(calls, responseEnding(response));
}

const FINAL_STATUS = new Map([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
  // Some gateways end every stream with this event. The response in it has the real status.
  ['response.done', 'completed'],
]);

const eventsIn = (namespaces: readonly string[]) =>
  new EventReader<ResponsesEvent>(
    'openaiResponses',
    ({ type }) => /^response\./.test(type),
    (reply) => readerFor(reply, namespaces),
  );

/** The response that a stream's last event holds. */
function finalResponse({ type, response }: ResponsesEvent): Partial<ResponsesReply> | undefined {
  const status = FINAL_STATUS.get(type);
  return status ? { ...response, status: response?.status ?? status } : undefined;
}

/** Argument deltas are not joined: a finished item repeats its arguments whole. */
function readerFor(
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

/** The items that the application answers, unless the server has done so in the same response. */
const CALLS = [
  ...['function_call', 'custom_tool_call', 'computer_call', 'apply_patch_call'],
  ...['shell_call', 'local_shell_call', 'mcp_approval_request'],
];

const ending = endingFrom<ResponsesReply, ResponsesEvent>({
  events: eventsIn([]),
  isReply: isResponse,
  ofReply: (response) => summary(responseEnding(response), response, response.output),
  ofEvents(events, { ending, hasCalls }) {
    const response = events.map(finalResponse).findLast(Boolean) ?? {};
    // The streamed items stand in where a server leaves the output out of the last event.
    const streamed = events.flatMap(({ type, item }) =>
      type === 'response.output_item.done' && item ? [item] : [],
    );
    const output = response.output?.length ? response.output : streamed;
    const whole = summary(ending, response, output);
    return { ...whole, hasCalls: whole.hasCalls || hasCalls };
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

function outputOf(result: ToolResult): ResponsesCallOutput['output'] {
  const content = resultContent(result, IMAGE_LIMITS.openaiResponses, labelledText);
  return typeof content === 'string' ? content : content.map(outputPart);
}

function outputPart(part: ResultPart): ResponsesOutputPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  return { type: 'input_image', image_url: `data:${part.mimeType};base64,${part.data}` };
}

export const openaiResponses: OpenAIResponsesFormat = {
  // `strict` is always sent: without it the server decides for itself.
  describe: (infos, options) =>
    defineTools(infos, OPENAI, options).map(({ heading, schema, strict, extras }) => ({
      ...extras,
      type: 'function',
      ...heading,
      parameters: schema,
      strict,
    })),
  parse: (response) => parse(response, []),
  stream: eventsIn([]).stream,
  ending,
  withNamespaces: (...namespaces) => ({
    ...openaiResponses,
    parse: (response) => parse(response, namespaces),
    stream: eventsIn(namespaces).stream,
  }),
  reply(results) {
    assertAnswered(results);
    return results.map((result) => ({
      type: 'function_call_output',
      call_id: isGeneratedId(result.id) ? '' : result.id,
      output: outputOf(result),
      ...(result.caller && { caller: { type: 'program', caller_id: result.caller.id } }),
    }));
  },
};
