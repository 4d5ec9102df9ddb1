import Anthropic from '@anthropic-ai/sdk';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { noteOn } from './note';

async function converse({ apiKey, baseUrl, model, question, stream, strict, programs }: Settings) {
  const client = new Anthropic({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: question }];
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

  async function whole(idempotencyKey: string) {
    const reply = await client.messages.create(request);
    const answers = await dispatcher.respond(formats.anthropic, reply, { idempotencyKey });
    return { reply, answers };
  }

  async function streamed(idempotencyKey: string) {
    const events = client.messages.stream(request);
    const results = await dispatcher.dispatch(formats.anthropic.stream(events), { idempotencyKey });
    return { reply: await events.finalMessage(), answers: formats.anthropic.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { reply, answers } = await (stream ? streamed : whole)(keyOf(round));
    const ending = formats.anthropic.ending(reply);
    if (ending.kind === 'done') {
      return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    }
    // A hosted program waits for its results in this container.
    if (reply.container) request.container = reply.container.id;
    if (reply.content.length > 0) messages.push({ role: 'assistant', content: reply.content });
    const note = noteOn(ending);
    if (answers.length > 0) messages.push(...answers);
    else if (note) messages.push({ role: 'user', content: note });
  }
}

void run({ key: 'ANTHROPIC_API_KEY', baseUrl: 'ANTHROPIC_BASE_URL' }, converse);
