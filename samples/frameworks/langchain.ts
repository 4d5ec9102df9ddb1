import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { createAgent } from 'langchain';
import { langChainTools } from 'toolbind/langchain';
import { createDispatcher } from '../order-support/dispatcher';
import { ANSWER, SCRIPT } from './script';

async function main(): Promise<void> {
  const dispatcher = createDispatcher();
  const model = fakeModel();
  for (const calls of SCRIPT) model.respondWithTools(calls);
  model.respond(new AIMessage(ANSWER));

  const tools = langChainTools(dispatcher, { idempotencyKey: 'chat-7' });
  const agent = createAgent({ model, tools });
  const { messages } = await agent.invoke(
    { messages: 'Send order A-1042 by express.' },
    { context: { user: 'ana' } },
  );

  for (const message of messages) {
    if (ToolMessage.isInstance(message)) console.log(message.tool_call_id, message.text);
  }
  console.log(messages.at(-1)?.text);
}

void main();
