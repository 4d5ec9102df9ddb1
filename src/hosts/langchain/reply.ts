// What a reply's `AIMessage` shows of how it ended, and of the API that wrote it. LangChain has no
// one form for either: that depends on the model class, and on how the graph is streamed.
import type { AIMessage } from '@langchain/core/messages';
import {
  cleanStopReasons,
  type Ending,
  imageLimitsOf,
  type ImageOptions,
  isRecord,
  labelledText,
  listOf,
  quote,
  resultContent,
  tryParseJson,
} from '../../extend';
import type { ToolResult } from '../../index';

type Api = NonNullable<ImageOptions['imagesFor']>;

const metadataOf = (reply: AIMessage): Record<string, unknown> => reply.response_metadata ?? {};
const extrasOf = (reply: AIMessage): Record<string, unknown> => reply.additional_kwargs ?? {};
const recordsIn = (list: unknown) => listOf(list).filter(isRecord);

/** Where a stop reason may stand: under each provider's own key, or under LangChain's. */
const REASON_KEYS = [
  ...['finish_reason', 'finishReason', 'stop_reason', 'stopReason'],
  ...['native_finish_reason', 'done_reason', 'status', 'normalized_finish_reason'],
];
/** Matches `stopstop` too: a reason that several chunks of a stream carry is joined like text. */
const CLEAN = new RegExp(`^(?:${cleanStopReasons().join('|')})*$`, 'i');

const BROKE_OFF = { cause: 'it has no stop reason' };
const HALF_WRITTEN = { cause: 'the arguments of a call are not whole JSON' };

/**
 * How the reply ended, for its call with this id. LangChain completes the JSON of a streamed call
 * that was cut off and runs it all the same, so the model's own text is checked too.
 */
export function endingFor(
  reply: AIMessage | undefined,
  id: string | undefined,
  takesArguments: (name: string) => boolean,
): Ending {
  if (!reply?.tool_calls?.some((call) => call.id === id)) return 'clean';
  const reasons = stopReasonsOf(reply);
  const bad = reasons.find((reason) => !CLEAN.test(reason));
  if (bad) return { cause: `stop reason ${quote(bad)}` };

  const written = writtenCallsOf(reply);
  const broken = written.filter(({ text }) => text.trim() && tryParseJson(text) === undefined);
  if (reasons.length > 0) {
    const isOwn = broken.some((call) => call.id === id);
    return isOwn ? { ...HALF_WRITTEN, isRejection: true } : 'clean';
  }
  if (keepsStopReason(reply)) return BROKE_OFF;
  // Without a stop reason, the text is all that shows a cut.
  const last = written.at(-1);
  const isUnstarted = last?.text.trim() === '' && takesArguments(String(last.name));
  return broken.length > 0 || isUnstarted ? HALF_WRITTEN : 'clean';
}

function stopReasonsOf(reply: AIMessage): string[] {
  const metadata = metadataOf(reply);
  // Bedrock's stream leaves its last event as it came.
  return [extrasOf(reply), metadata, metadata.messageStop, rawChoiceOf(reply)]
    .filter(isRecord)
    .flatMap((said) => REASON_KEYS.map((key) => said[key]))
    .filter((reason) => typeof reason === 'string')
    .filter((reason) => reason !== '' && reason !== UNKNOWN_TO_LANGCHAIN);
}

/** LangChain's own word for a reason that it does not know. The provider's stands beside it. */
const UNKNOWN_TO_LANGCHAIN = 'other';

/** The choice as the API sent it, which `ChatOpenAI` keeps if it has `__includeRawResponse`. */
function rawChoiceOf(reply: AIMessage): unknown {
  const raw = extrasOf(reply).__raw_response;
  return isRecord(raw) ? listOf(raw.choices)[0] : undefined;
}

/** Whether the message would have a stop reason, had the reply reached its end. */
function keepsStopReason(reply: AIMessage): boolean {
  const api = apiOf(reply);
  if (api === 'openaiChat') return isStreamedChat(reply) && !hidesEnding(reply);
  return api !== undefined || isFromEvents(reply);
}

/** Whether `streamEvents` version 3 put the message together. Such a one may name no provider. */
function isFromEvents(reply: AIMessage): boolean {
  // A message that a program builds from `contentBlocks` has that version too. Only its constructor's
  // fields, which a checkpoint keeps, tell it apart: they have no `content`.
  const isBuilt = isRecord(reply.lc_kwargs) && !('content' in reply.lc_kwargs);
  const hasExtras = Object.keys(extrasOf(reply)).length > 0;
  return metadataOf(reply).output_version === 'v1' && !isBuilt && !hasExtras;
}

/**
 * Whether the reply was streamed from Chat Completions and lacks its last event's fields, of which
 * the model's name is one. `ChatOpenAI` and its subclasses give each chunk a provider and a `usage`.
 */
function isStreamedChat(reply: AIMessage): boolean {
  const { model_provider: provider, usage, model_name: model } = metadataOf(reply);
  return apiOf(reply) === 'openaiChat' && Boolean(provider) && isRecord(usage) && !model;
}

/**
 * Whether LangChain has dropped the reply's stop reason, so that a cut looks like a clean end. That
 * happens to a model that was not watched. `completion` comes from the same `generationInfo`.
 */
export function hidesEnding(reply: AIMessage): boolean {
  const hasInfo = 'completion' in metadataOf(reply) || rawChoiceOf(reply) !== undefined;
  return isStreamedChat(reply) && !hasInfo && stopReasonsOf(reply).length === 0;
}

/** The calls whose arguments the message still holds as the model wrote them. */
function writtenCallsOf(reply: AIMessage): { id: unknown; name: unknown; text: string }[] {
  const { tool_call_chunks: chunks } = reply as { tool_call_chunks?: unknown };
  const forms = [
    recordsIn(extrasOf(reply).tool_calls).map(({ id, function: called }) =>
      isRecord(called) ? [id, called.name, called.arguments] : [],
    ),
    recordsIn(reply.content).map((block) =>
      block.type === 'tool_use' ? [block.id, block.name, block.input] : [],
    ),
    recordsIn(metadataOf(reply).output).map((item) =>
      item.type === 'function_call' ? [item.call_id, item.name, item.arguments] : [],
    ),
    recordsIn(chunks).map(({ id, name, args }) => [id, name, args]),
  ];
  return forms
    .flat()
    .flatMap(([id, name, text]) => (typeof text === 'string' ? { id, name, text } : []));
}

/** The API that wrote the reply. Nothing if the message does not show it. */
function apiOf(reply: AIMessage): Api | undefined {
  const metadata = metadataOf(reply);
  const extras = extrasOf(reply);
  if ('status' in metadata || '__openai_function_call_ids__' in extras) {
    return metadata.model_provider === 'openai' ? 'openaiResponses' : undefined;
  }
  if (Array.isArray(extras.tool_calls)) return 'openaiChat';
  if (metadata.model_provider === 'google-genai') return 'gemini';
  if ('stopReason' in metadata || 'messageStop' in metadata) return 'bedrock';
  // A message made from stream events names no provider, but has Anthropic's word.
  const isAnthropic = metadata.model_provider
    ? metadata.model_provider === 'anthropic'
    : [metadata.stop_reason, metadata.finish_reason].includes('tool_use');
  return isAnthropic ? 'anthropic' : undefined;
}

/**
 * A result as the content of a `ToolMessage`. An image goes out only where it is known to arrive as
 * one: the model classes for Chat Completions and Gemini would send its base64 as text.
 */
export function contentFor(
  result: ToolResult,
  reply: AIMessage | undefined,
  options: ImageOptions,
) {
  const api = options.imagesFor ?? (reply && apiOf(reply));
  if (api === undefined || api === 'gemini') return labelledText(result);
  const content = resultContent(result, imageLimitsOf({ imagesFor: api }), labelledText);
  if (api !== 'openaiResponses' || typeof content === 'string') return content;
  // That model class passes on the API's own parts, and writes any others as JSON text.
  return content.map((part) =>
    part.type === 'text'
      ? { type: 'input_text', text: part.text }
      : { type: 'input_image', image_url: `data:${part.mimeType};base64,${part.data}` },
  );
}
