import {
  type Content,
  FunctionCallingConfigMode,
  type GenerateContentResponse,
  GoogleGenAI,
} from '@google/genai';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';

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

  async function whole() {
    const response = await client.models.generateContent(request);
    return {
      parts: partsOf(response),
      answers: await dispatcher.respond(formats.gemini, response),
    };
  }

  async function streamed() {
    const chunks: GenerateContentResponse[] = [];
    const events = await client.models.generateContentStream(request);
    const results = await dispatcher.dispatch(formats.gemini.stream(keep(events, chunks)));
    return { parts: chunks.flatMap(partsOf), answers: formats.gemini.reply(results) };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { parts, answers } = await (stream ? streamed() : whole());
    if (answers.length === 0) return parts.map((part) => (part.thought ? '' : part.text)).join('');
    // The parts go back unmerged, each with its thought signature.
    contents.push({ role: 'model', parts }, ...answers);
  }
}

void run({ key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' }, converse);
