import { setTimeout } from 'node:timers/promises';
import OpenAI from 'openai';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { formats } from 'toolbind';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { noteOn } from './note';

const POLL_MS = 500;
const format = formats.openaiResponses;

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict, programs } = settings;
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const chat = await openChat<OpenAI.Responses.ResponseInputItem>(format, settings);
  const input = chat.messages;
  input.push({ role: 'user', content: question });
  const own = dispatcher.describe(format, { strict });
  const forPrograms: OpenAI.Responses.Tool[] = [
    { type: 'programmatic_tool_calling' },
    ...own.map((tool) => ({ ...tool, allowed_callers: ['programmatic' as const] })),
  ];
  const request = { model, input, tools: programs ? forPrograms : own };

  async function whole() {
    let response = await client.responses.create(request);
    while (response.status === 'queued' || response.status === 'in_progress') {
      await setTimeout(POLL_MS);
      response = await client.responses.retrieve(response.id);
    }
    return { calls: format.parse(response), ended: () => Promise.resolve(response) };
  }

  function streamed() {
    const events = client.responses.stream(request);
    return { calls: format.stream(events), ended: () => events.finalResponse() };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { calls, ended } = stream ? streamed() : await whole();
    // The whole output goes back: a call is refused without the reasoning item before it.
    const hadCalls = await chat.run(calls, async () =>
      toResponseInputItems((await ended()).output),
    );
    const response = await ended();
    const ending = format.ending(response);
    if (ending.kind === 'done') return response.output_text;
    const note = noteOn(ending);
    if (note && !hadCalls) input.push({ role: 'user', content: note });
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
