import OpenAI from 'openai';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { MAX_ROUNDS, run, type Settings } from './command-line';

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new OpenAI({ apiKey, baseURL: baseUrl });
  const dispatcher = createDispatcher();
  const input: OpenAI.Responses.ResponseInput = [{ role: 'user', content: question }];
  const request = { model, input, tools: dispatcher.describe(formats.openaiResponses, { strict }) };

  async function whole() {
    const response = await client.responses.create(request);
    return { response, answers: await dispatcher.respond(formats.openaiResponses, response) };
  }

  async function streamed() {
    const events = client.responses.stream(request);
    const results = await dispatcher.dispatch(formats.openaiResponses.stream(events));
    const response = await events.finalResponse();
    return { response, answers: formats.openaiResponses.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { response, answers } = await (stream ? streamed() : whole());
    if (answers.length === 0) return response.output_text;
    // The whole output goes back: a call is refused without the reasoning item before it.
    input.push(...toResponseInputItems(response.output), ...answers);
  }
}

void run({ key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' }, converse);
