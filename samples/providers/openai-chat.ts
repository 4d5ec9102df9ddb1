import OpenAI from 'openai';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }];
  const request = { model, messages, tools: dispatcher.describe(formats.openaiChat, { strict }) };

  async function whole(idempotencyKey: string) {
    const reply = await client.chat.completions.create(request);
    const answers = await dispatcher.respond(formats.openaiChat, reply, { idempotencyKey });
    return { reply, answers };
  }

  async function streamed(idempotencyKey: string) {
    const chunks: OpenAI.ChatCompletionChunk[] = [];
    const events = await client.chat.completions.create({ ...request, stream: true });
    const calls = formats.openaiChat.stream(keep(events, chunks));
    const results = await dispatcher.dispatch(calls, { idempotencyKey });
    return { reply: chunks, answers: formats.openaiChat.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { reply, answers } = await (stream ? streamed : whole)(keyOf(round));
    const turn = formats.openaiChat.assistantMessage(reply);
    const ending = formats.openaiChat.ending(reply);
    if (ending.kind === 'done') return turn.content ?? '';
    messages.push(turn, ...answers);
    const note = noteOn(ending);
    if (note && answers.length === 0) messages.push({ role: 'user', content: note });
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
