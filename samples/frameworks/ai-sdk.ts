import { DefaultChatTransport, isToolUIPart, readUIMessageStream, type UIMessage } from 'ai';
import { createDispatcher } from '../order-support/dispatcher';
import { chatEndpoint } from './ai-sdk-endpoint';
import { scriptedModel } from './ai-sdk-model';
import { ANSWER, SCRIPT } from './script';

/** Posts one message to the endpoint as `useChat` does, and prints the reply that a browser gets. */
async function main(): Promise<void> {
  const turns = SCRIPT.map((calls) => calls.map(({ name, args }) => ({ name, args })));
  const dispatcher = createDispatcher({ principal: (user) => String(user) });
  const endpoint = chatEndpoint(dispatcher, scriptedModel(...turns, ANSWER));

  const transport = new DefaultChatTransport({
    api: 'http://localhost/chat',
    fetch: (url, init) => endpoint(new Request(url, init), 'ana'),
  });
  const text = 'Send order A-1042 by express.';
  const stream = await transport.sendMessages({
    chatId: 'chat-7',
    messages: [{ id: 'message-1', role: 'user', parts: [{ type: 'text', text }] }],
    ...{ trigger: 'submit-message', messageId: undefined, abortSignal: undefined },
  });
  let parts: UIMessage['parts'] = [];
  for await (const reply of readUIMessageStream({ stream })) ({ parts } = reply);

  for (const [at, { output, errorText }] of parts.filter(isToolUIPart).entries()) {
    const shown = errorText ?? (typeof output === 'string' ? output : JSON.stringify(output));
    console.log(`call_${at + 1} ${shown}`);
  }
  for (const part of parts) if (part.type === 'text') console.log(part.text);
}

void main();
