import OpenAI from 'openai';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }];
  const request = { model, messages, tools: dispatcher.describe(formats.openaiChat, { strict }) };

  async function whole() {
    const completion = await client.chat.completions.create(request);
    const answers = await dispatcher.respond(formats.openaiChat, completion);
    return { turn: completion.choices[0]?.message, answers };
  }

  async function streamed() {
    const chunks: OpenAI.ChatCompletionChunk[] = [];
    const events = await client.chat.completions.create({ ...request, stream: true });
    const results = await dispatcher.dispatch(formats.openaiChat.stream(keep(events, chunks)));
    const turn = formats.openaiChat.assistantMessage(chunks);
    return { turn, answers: formats.openaiChat.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { turn, answers } = await (stream ? streamed() : whole());
    if (!turn || answers.length === 0) return turn?.content ?? '';
    messages.push(turn, ...answers);
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
