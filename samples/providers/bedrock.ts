import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
  type ConverseStreamOutput,
  type Message,
} from '@aws-sdk/client-bedrock-runtime';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { contentOf } from './bedrock-content';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new BedrockRuntimeClient({
    region: process.env.AWS_REGION ?? 'us-east-1',
    endpoint: baseUrl,
    // Without these two, the client signs with your usual AWS credentials.
    token: { token: apiKey },
    authSchemePreference: ['httpBearerAuth'],
  });
  const dispatcher = createDispatcher();
  const messages: Message[] = [{ role: 'user', content: [{ text: question }] }];
  const tools = dispatcher.describe(formats.bedrock, { strict });
  const request = { modelId: model, messages, toolConfig: { tools } };

  async function whole() {
    const response = await client.send(new ConverseCommand(request));
    const answers = await dispatcher.respond(formats.bedrock, response);
    return { content: response.output?.message?.content ?? [], answers };
  }

  async function streamed() {
    const kept: ConverseStreamOutput[] = [];
    const { stream: events } = await client.send(new ConverseStreamCommand(request));
    if (!events) throw new Error('Bedrock sent no stream.');
    const results = await dispatcher.dispatch(formats.bedrock.stream(keep(events, kept)));
    return { content: contentOf(kept), answers: formats.bedrock.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { content, answers } = await (stream ? streamed() : whole());
    if (answers.length === 0) return content.map((block) => block.text).join('');
    messages.push({ role: 'assistant', content }, ...answers);
  }
}

void run(
  { key: 'AWS_BEARER_TOKEN_BEDROCK', baseUrl: 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME' },
  converse,
);
