import { IMAGE_LIMITS, type ImageLimits } from '../../formats/results/images';
import { replyOf, type RunConfig } from './run-config';

/** Only Chat Completions ends a reply with these words, which a stream may repeat. */
const CHAT_ENDING = /^(?:tool_calls|stop)+$/;

/** The image limits of the API that asked for this call, if its reply shows which that is. */
export function imageLimitsOfReply(config: RunConfig): ImageLimits | undefined {
  const reply = replyOf(config);
  const { finish_reason: reason }: Record<string, unknown> = reply?.response_metadata ?? {};
  const isChat = typeof reason === 'string' && CHAT_ENDING.test(reason);
  return isChat ? IMAGE_LIMITS.openaiChat : undefined;
}
