// Only type-checked.
import {
  generateText,
  jsonSchema,
  type ModelMessage,
  pruneMessages,
  streamText,
  tool,
  ToolLoopAgent,
  type UIMessage,
} from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { Dispatcher } from 'toolbind';
import { aiSdkApproval, aiSdkTools, aiSdkTurn } from 'toolbind/ai-sdk';

declare const [messages, stored]: [UIMessage[], ModelMessage[]];
const dispatcher = new Dispatcher<{ user: string }>();
const own = tool({ inputSchema: jsonSchema<{ n: number }>({}), execute: ({ n }) => n });
const model = new MockLanguageModelV4();
const chat = { conversationId: 'chat-7', state: { user: 'ana' } };

streamText({ model, ...(await aiSdkTurn(dispatcher, { ...chat, messages })) });
await generateText({
  model,
  ...(await aiSdkTurn(dispatcher, {
    ...chat,
    messages: stored,
    turn: 'm1',
    tools: { own },
    toolApproval: { own: 'user-approval' },
    prepareStep: ({ messages }) => ({ messages: pruneMessages({ messages, reasoning: 'all' }) }),
  })),
});
const { messages: settled, ...settings } = await aiSdkTurn(dispatcher, { ...chat, messages });
await new ToolLoopAgent({ model, ...settings }).stream({ messages: settled });

const tools = { ...aiSdkTools(dispatcher, { state: { user: 'ana' } }), own };
streamText({ model, prompt: 'Go.', tools, toolApproval: aiSdkApproval(tools) });
streamText({
  model,
  prompt: 'Go.',
  tools,
  toolApproval: { ...aiSdkApproval(tools), own: 'denied' },
});

// @ts-expect-error The state is not the dispatcher's.
aiSdkTools(dispatcher, { state: { user: 7 } });
// @ts-expect-error Nor here.
await aiSdkTurn(dispatcher, { ...chat, messages, state: { user: 7 } });
