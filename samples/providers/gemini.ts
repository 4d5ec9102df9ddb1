import {
  type Content,
  FunctionCallingConfigMode,
  type GenerateContentResponse,
  GoogleGenAI,
} from '@google/genai';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

const partsOf = (response: GenerateContentResponse) =>
  response.candidates?.[0]?.content?.parts ?? [];

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
  const dispatcher = createDispatcher();
  const contents: Content[] = [{ role: 'user', parts: [{ text: question }] }];
  const mode = strict ? FunctionCallingConfigMode.VALIDATED : FunctionCallingConfigMode.AUTO;
  const tools = dispatcher.describe(formats.gemini);
  const request = {
    model,
    contents,
    config: { tools, toolConfig: { functionCallingConfig: { mode } } },
  };

  async function whole(idempotencyKey: string) {
    const response = await client.models.generateContent(request);
    const answers = await dispatcher.respond(formats.gemini, response, { idempotencyKey });
    return { parts: partsOf(response), ending: formats.gemini.ending(response), answers };
  }

  async function streamed(idempotencyKey: string) {
    const chunks: GenerateContentResponse[] = [];
    const events = await client.models.generateContentStream(request);
    const calls = formats.gemini.stream(keep(events, chunks));
    const answers = formats.gemini.reply(await dispatcher.dispatch(calls, { idempotencyKey }));
    return { parts: chunks.flatMap(partsOf), ending: formats.gemini.ending(chunks), answers };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { parts, ending, answers } = await (stream ? streamed : whole)(keyOf(round));
    if (ending.kind === 'done')
      return parts.map((part) => (part.thought ? '' : part.text)).join('');
    // The parts go back unmerged, each with its thought signature.
    if (parts.length > 0) contents.push({ role: 'model', parts }, ...answers);
    const text = noteOn(ending);
    if (text && answers.length === 0) contents.push({ role: 'user', parts: [{ text }] });
  }
}

void run({ key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' }, converse);
