import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { MemorySaver } from '@langchain/langgraph';
import { createAgent } from 'langchain';
import { langChainTurns } from 'toolbind/langchain';
import { createDispatcher } from '../order-support/dispatcher';
import { ANSWER, SCRIPT } from './script';

async function main(): Promise<void> {
  const dispatcher = createDispatcher({ principal: (state) => (state as { user: string }).user });
  const model = fakeModel();
  for (const calls of SCRIPT) model.respondWithTools(calls);
  model.respond(new AIMessage(ANSWER));

  const agent = createAgent({
    model,
    middleware: [langChainTurns(dispatcher)],
    checkpointer: new MemorySaver(),
  });
  const { messages } = await agent.invoke(
    { messages: [{ role: 'user', content: 'Send order A-1042 by express.', id: 'message-1' }] },
    { configurable: { thread_id: 'ana/chat-7' }, context: { user: 'ana' } },
  );

  for (const message of messages) {
    if (ToolMessage.isInstance(message)) console.log(message.tool_call_id, message.text);
  }
  console.log(messages.at(-1)?.text);
}

void main();
