import {
  BedrockRuntimeClient,
  type ContentBlock,
  ConverseCommand,
  ConverseStreamCommand,
  type ConverseStreamOutput,
  type Message,
} from '@aws-sdk/client-bedrock-runtime';
import { formats } from 'toolbind';
import { contentOf } from './bedrock-content';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

/** No turn may be empty. */
const turnOf = (content: ContentBlock[]): Message[] => [
  { role: 'assistant', content: content.length > 0 ? content : [{ text: '(no reply)' }] },
];

/** Roles must alternate, so text that follows results joins their message. */
function say(messages: Message[], text: string): void {
  const before = messages.at(-1)?.role === 'user' ? messages.pop()!.content! : [];
  messages.push({ role: 'user', content: [...before, { text }] });
}

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict } = settings;
  const client = new BedrockRuntimeClient({
    region: process.env.AWS_REGION ?? 'us-east-1',
    endpoint: baseUrl,
    // Without these two, the client signs with your usual AWS credentials.
    token: { token: apiKey },
    authSchemePreference: ['httpBearerAuth'],
  });
  const chat = await openChat<Message>(formats.bedrock, settings);
  const { messages } = chat;
  say(messages, question);
  const tools = dispatcher.describe(formats.bedrock, { strict });
  const request = { modelId: model, messages, toolConfig: { tools } };

  async function whole() {
    const response = await client.send(new ConverseCommand(request));
    const content = response.output?.message?.content ?? [];
    const hadCalls = await chat.run(formats.bedrock.parse(response), () => turnOf(content));
    return { content, ending: formats.bedrock.ending(response), hadCalls };
  }

  async function streamed() {
    const kept: ConverseStreamOutput[] = [];
    const { stream: events } = await client.send(new ConverseStreamCommand(request));
    if (!events) throw new Error('Bedrock sent no stream.');
    const calls = formats.bedrock.stream(keep(events, kept));
    const hadCalls = await chat.run(calls, () => turnOf(contentOf(kept)));
    return { content: contentOf(kept), ending: formats.bedrock.ending(kept), hadCalls };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { content, ending, hadCalls } = await (stream ? streamed : whole)();
    if (ending.kind === 'done') return content.map((block) => block.text).join('');
    if (!hadCalls) say(messages, noteOn(ending) ?? 'Go on.');
  }
}

void run(
  { key: 'AWS_BEARER_TOKEN_BEDROCK', baseUrl: 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME' },
  converse,
);
