import { setTimeout } from 'node:timers/promises';
import OpenAI from 'openai';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { noteOn } from './note';

const POLL_MS = 500;

async function converse({ apiKey, baseUrl, model, question, stream, strict, programs }: Settings) {
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const input: OpenAI.Responses.ResponseInput = [{ role: 'user', content: question }];
  const own = dispatcher.describe(formats.openaiResponses, { strict });
  const forPrograms: OpenAI.Responses.Tool[] = [
    { type: 'programmatic_tool_calling' },
    ...own.map((tool) => ({ ...tool, allowed_callers: ['programmatic' as const] })),
  ];
  const request = { model, input, tools: programs ? forPrograms : own };

  async function whole(idempotencyKey: string) {
    let response = await client.responses.create(request);
    while (response.status === 'queued' || response.status === 'in_progress') {
      await setTimeout(POLL_MS);
      response = await client.responses.retrieve(response.id);
    }
    const answers = await dispatcher.respond(formats.openaiResponses, response, { idempotencyKey });
    return { response, answers };
  }

  async function streamed(idempotencyKey: string) {
    const events = client.responses.stream(request);
    const calls = formats.openaiResponses.stream(events);
    const results = await dispatcher.dispatch(calls, { idempotencyKey });
    const response = await events.finalResponse();
    return { response, answers: formats.openaiResponses.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { response, answers } = await (stream ? streamed : whole)(keyOf(round));
    const ending = formats.openaiResponses.ending(response);
    if (ending.kind === 'done') return response.output_text;
    // The whole output goes back: a call is refused without the reasoning item before it.
    input.push(...toResponseInputItems(response.output), ...answers);
    const note = noteOn(ending);
    if (note && answers.length === 0) input.push({ role: 'user', content: note });
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
