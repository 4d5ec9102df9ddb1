import { generateText, isStepCount, streamText } from 'ai';
import { aiSdkApproval, aiSdkTools } from 'toolbind/ai-sdk';
import { createDispatcher } from '../order-support/dispatcher';
import { scriptedModel } from './ai-sdk-model';
import { ANSWER, SCRIPT } from './script';

/** With `--stream` it uses `streamText`, and otherwise `generateText`. */
async function main(): Promise<void> {
  const dispatcher = createDispatcher();
  const tools = aiSdkTools(dispatcher, { state: { user: 'ana' }, idempotencyKey: 'chat-7' });
  const request = {
    model: scriptedModel(...SCRIPT, ANSWER),
    tools,
    toolApproval: aiSdkApproval(tools),
    stopWhen: isStepCount(5),
    prompt: 'Send order A-1042 by express.',
  };
  const run = process.argv.includes('--stream') ? streamText(request) : await generateText(request);

  const lines = (await run.steps)
    .flatMap((step) => step.content)
    .filter((part) => part.type === 'tool-result' || part.type === 'tool-error')
    .map((part) => {
      const outcome = part.type === 'tool-result' ? part.output : part.error;
      const isData = typeof outcome === 'object' && !(outcome instanceof Error);
      return `${part.toolCallId} ${isData ? JSON.stringify(outcome) : String(outcome)}`;
    });
  console.log([...lines.sort(), await run.text].join('\n'));
}

void main();
