import { quote } from '../../core/excerpt';
import { isRecord, listOf } from '../../core/json-schema';
import { CLEAN as ANTHROPIC } from '../../formats/anthropic/parse';
import type { Ending } from '../../formats/calls/cut-off';
import { CLEAN as CHAT } from '../../formats/openai-chat/parse';
import { CLEAN as RESPONSES } from '../../formats/openai-responses/parse';
import { replyOf, type RunConfig } from './run-config';

/** LangChain passes on each provider's own words. */
const REASON_KEYS = [
  ...['finish_reason', 'finishReason', 'stop_reason', 'stopReason'],
  ...['native_finish_reason', 'done_reason', 'status'],
];
/** Bedrock's, Gemini's, Ollama's and Cohere's are among these. */
const CLEAN_REASONS = new Set([...CHAT, ...RESPONSES, ...ANTHROPIC]);
/** A reason that several chunks of a stream carry is joined like text, as in `stopstop`. */
const CLEAN = new RegExp(`^(?:${[...CLEAN_REASONS].join('|')})*$`, 'i');

/** LangChain completes the JSON of a streamed call that was cut off, and runs it all the same. */
export function endingOfReply(config: RunConfig): Ending {
  const reply = replyOf(config);
  if (!reply?.tool_calls?.some(({ id }) => id === config.toolCall?.id)) return 'clean';
  const metadata: Record<string, unknown> = reply.response_metadata ?? {};
  // `ChatOpenAI` passes on a gateway's native reason only in the raw response, if asked to keep it.
  const raw = reply.additional_kwargs?.__raw_response;
  const [choice] = isRecord(raw) ? listOf(raw.choices) : [];
  // Bedrock's stream leaves its last event as it came.
  const reason = [reply.additional_kwargs, metadata, metadata.messageStop, choice]
    .filter(isRecord)
    .flatMap((said) => REASON_KEYS.map((key) => said[key]))
    .filter((value) => typeof value === 'string')
    .find((value) => !CLEAN.test(value));
  return reason ? { cause: `stop reason ${quote(reason)}` } : 'clean';
}
