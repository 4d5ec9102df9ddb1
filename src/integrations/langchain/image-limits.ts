import { AIMessage } from '@langchain/core/messages';
import { IMAGE_LIMITS, type ImageLimits } from '../../formats/results/images';
import type { RunConfig } from './run-config';

/** Only Chat Completions ends a reply with these words, which a stream may repeat. */
const CHAT_ENDING = /^(?:tool_calls|stop)+$/;

/** The image limits of the API that asked for this call, if its reply shows which that is. */
export function imageLimitsOfReply({ state }: RunConfig): ImageLimits | undefined {
  const messages: unknown[] = Array.isArray(state?.messages) ? state.messages : [];
  const reply = messages.findLast((message) => AIMessage.isInstance(message));
  const { finish_reason: reason }: Record<string, unknown> = reply?.response_metadata ?? {};
  const isChat = typeof reason === 'string' && CHAT_ENDING.test(reason);
  return isChat ? IMAGE_LIMITS.openaiChat : undefined;
}
