import { quote } from '../../core/excerpt';
import { isRecord } from '../../core/json-schema';
import { CLEAN as ANTHROPIC } from '../../formats/anthropic/parse';
import type { Ending } from '../../formats/calls/cut-off';
import { CLEAN as CHAT } from '../../formats/openai-chat/parse';
import { CLEAN as RESPONSES } from '../../formats/openai-responses/parse';
import { replyOf, type RunConfig } from './run-config';

/** LangChain passes on each provider's own words. */
const REASON_KEYS = [
  ...['finish_reason', 'finishReason', 'stop_reason', 'stopReason'],
  ...['done_reason', 'status'],
];
/** Bedrock's, Gemini's and Ollama's are among the first three. The last is Cohere's. */
const CLEAN_REASONS = new Set([...CHAT, ...RESPONSES, ...ANTHROPIC, 'complete']);
/** A reason that several chunks of a stream carry is joined like text, as in `stopstop`. */
const CLEAN = new RegExp(`^(?:${[...CLEAN_REASONS].join('|')})*$`, 'i');

/** LangChain completes the JSON of a streamed call that was cut off, and runs it all the same. */
export function endingOfReply(config: RunConfig): Ending {
  const reply = replyOf(config);
  if (!reply?.tool_calls?.some(({ id }) => id === config.toolCall?.id)) return 'clean';
  const metadata: Record<string, unknown> = reply.response_metadata ?? {};
  // Bedrock's stream leaves its last event as it came.
  const reason = [reply.additional_kwargs, metadata, metadata.messageStop]
    .filter(isRecord)
    .flatMap((said) => REASON_KEYS.map((key) => said[key]))
    .filter((value) => typeof value === 'string')
    .find((value) => !CLEAN.test(value));
  return reason ? { cause: `stop reason ${quote(reason)}` } : 'clean';
}
