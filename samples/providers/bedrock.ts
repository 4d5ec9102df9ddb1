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
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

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

  async function whole(idempotencyKey: string) {
    const response = await client.send(new ConverseCommand(request));
    const answers = await dispatcher.respond(formats.bedrock, response, { idempotencyKey });
    const content = response.output?.message?.content ?? [];
    return { content, ending: formats.bedrock.ending(response), answers };
  }

  async function streamed(idempotencyKey: string) {
    const kept: ConverseStreamOutput[] = [];
    const { stream: events } = await client.send(new ConverseStreamCommand(request));
    if (!events) throw new Error('Bedrock sent no stream.');
    const calls = formats.bedrock.stream(keep(events, kept));
    const answers = formats.bedrock.reply(await dispatcher.dispatch(calls, { idempotencyKey }));
    return { content: contentOf(kept), ending: formats.bedrock.ending(kept), answers };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { content, ending, answers } = await (stream ? streamed : whole)(keyOf(round));
    if (ending.kind === 'done') return content.map((block) => block.text).join('');
    // Roles must alternate, and no turn may be empty.
    const turn = content.length > 0 ? content : [{ text: '(no reply)' }];
    messages.push({ role: 'assistant', content: turn }, ...answers);
    const text = noteOn(ending) ?? 'Go on.';
    if (answers.length === 0) messages.push({ role: 'user', content: [{ text }] });
  }
}

void run(
  { key: 'AWS_BEARER_TOKEN_BEDROCK', baseUrl: 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME' },
  converse,
);
