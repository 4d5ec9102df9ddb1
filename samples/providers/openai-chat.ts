import OpenAI from 'openai';
import { formats } from 'toolbind';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

const format = formats.openaiChat;

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict } = settings;
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const chat = await openChat<OpenAI.ChatCompletionMessageParam>(format, settings);
  const { messages } = chat;
  messages.push({ role: 'user', content: question });
  const request = { model, messages, tools: dispatcher.describe(format, { strict }) };

  async function whole() {
    const reply = await client.chat.completions.create(request);
    return { reply, calls: format.parse(reply) };
  }

  async function streamed() {
    const chunks: OpenAI.ChatCompletionChunk[] = [];
    const events = await client.chat.completions.create({ ...request, stream: true });
    return { reply: chunks, calls: format.stream(keep(events, chunks)) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { reply, calls } = await (stream ? streamed : whole)();
    const hadCalls = await chat.run(calls, () => [format.assistantMessage(reply)]);
    const ending = format.ending(reply);
    if (ending.kind === 'done') return format.assistantMessage(reply).content ?? '';
    const note = noteOn(ending);
    if (note && !hadCalls) messages.push({ role: 'user', content: note });
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
