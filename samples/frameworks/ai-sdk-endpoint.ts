import { isStepCount, type LanguageModel, streamText, type UIMessage } from 'ai';
import type { Dispatcher } from 'toolbind';
import { aiSdkTurn } from 'toolbind/ai-sdk';

/** Answers what `useChat` posts, for a user whom the application has authenticated. */
export function chatEndpoint<User>(dispatcher: Dispatcher<User>, model: LanguageModel) {
  return async (request: Request, user: User): Promise<Response> => {
    const { id, messages } = (await request.json()) as { id: string; messages: UIMessage[] };
    const turn = await aiSdkTurn(dispatcher, { messages, conversationId: id, state: user });
    return streamText({ model, stopWhen: isStepCount(10), ...turn }).toUIMessageStreamResponse();
  };
}
