import Anthropic from '@anthropic-ai/sdk';
import { formats } from 'toolbind';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { noteOn } from './note';

const turnOf = ({ content }: Anthropic.Message): Anthropic.MessageParam[] =>
  content.length > 0 ? [{ role: 'assistant', content }] : [];

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict, programs } = settings;
  const client = new Anthropic({ apiKey, baseURL: baseUrl });
  const chat = await openChat<Anthropic.MessageParam>(formats.anthropic, settings);
  const { messages } = chat;
  messages.push({ role: 'user', content: question });
  const own = dispatcher.describe(formats.anthropic, { strict });
  const forPrograms: Anthropic.ToolUnion[] = [
    { type: 'code_execution_20260120', name: 'code_execution' },
    ...own.map((tool) => ({ ...tool, allowed_callers: ['code_execution_20260120' as const] })),
  ];
  const tools = programs ? forPrograms : own;
  const request: Anthropic.MessageCreateParamsNonStreaming = {
    model,
    max_tokens: 4096,
    messages,
    tools,
  };

  async function whole() {
    const reply = await client.messages.create(request);
    const hadCalls = await chat.run(formats.anthropic.parse(reply), () => turnOf(reply));
    return { reply, hadCalls };
  }

  async function streamed() {
    const events = client.messages.stream(request);
    const calls = formats.anthropic.stream(events);
    const hadCalls = await chat.run(calls, () => events.finalMessage().then(turnOf));
    return { reply: await events.finalMessage(), hadCalls };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { reply, hadCalls } = await (stream ? streamed : whole)();
    const ending = formats.anthropic.ending(reply);
    if (ending.kind === 'done') {
      return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    }
    const note = noteOn(ending);
    if (note && !hadCalls) messages.push({ role: 'user', content: note });
    // A hosted program waits for its results in this container.
    if (reply.container) request.container = reply.container.id;
  }
}

void run({ key: 'ANTHROPIC_API_KEY', baseUrl: 'ANTHROPIC_BASE_URL' }, converse);
