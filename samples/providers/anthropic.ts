import Anthropic from '@anthropic-ai/sdk';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { MAX_ROUNDS, run, type Settings } from './command-line';

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new Anthropic({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: question }];
  const tools = dispatcher.describe(formats.anthropic, { strict });
  const request = { model, max_tokens: 4096, messages, tools };

  async function whole() {
    const reply = await client.messages.create(request);
    return { reply, answers: await dispatcher.respond(formats.anthropic, reply) };
  }

  async function streamed() {
    const events = client.messages.stream(request);
    const results = await dispatcher.dispatch(formats.anthropic.stream(events));
    return { reply: await events.finalMessage(), answers: formats.anthropic.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { reply, answers } = await (stream ? streamed() : whole());
    if (answers.length === 0) {
      return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    }
    messages.push({ role: 'assistant', content: reply.content }, ...answers);
  }
}

void run({ key: 'ANTHROPIC_API_KEY', baseUrl: 'ANTHROPIC_BASE_URL' }, converse);
