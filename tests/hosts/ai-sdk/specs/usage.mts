// Only type-checked.
import { jsonSchema, streamText, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { Dispatcher } from 'toolbind';
import { aiSdkApproval, aiSdkTools } from 'toolbind/ai-sdk';

const dispatcher = new Dispatcher<{ user: string }>();
const own = tool({ inputSchema: jsonSchema<{ n: number }>({}), execute: ({ n }) => n });
const tools = { ...aiSdkTools(dispatcher, { state: { user: 'ana' } }), own };
const model = new MockLanguageModelV4();
streamText({ model, prompt: 'Go.', tools, toolApproval: aiSdkApproval(tools) });
streamText({
  model,
  prompt: 'Go.',
  tools,
  toolApproval: { ...aiSdkApproval(tools), own: 'denied' },
});

// @ts-expect-error The state is not the dispatcher's.
aiSdkTools(dispatcher, { state: { user: 7 } });
