import {
  type Content,
  FunctionCallingConfigMode,
  type GenerateContentResponse,
  GoogleGenAI,
} from '@google/genai';
import { formats } from 'toolbind';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

const partsOf = (chunks: GenerateContentResponse[]) =>
  chunks.flatMap((chunk) => chunk.candidates?.[0]?.content?.parts ?? []);

/** The parts go back unmerged, each with its thought signature. */
function turnOf(chunks: GenerateContentResponse[]): Content[] {
  const parts = partsOf(chunks);
  return parts.length > 0 ? [{ role: 'model', parts }] : [];
}

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict } = settings;
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
  const chat = await openChat<Content>(formats.gemini, settings);
  const contents = chat.messages;
  contents.push({ role: 'user', parts: [{ text: question }] });
  const mode = strict ? FunctionCallingConfigMode.VALIDATED : FunctionCallingConfigMode.AUTO;
  const tools = dispatcher.describe(formats.gemini);
  const request = {
    model,
    contents,
    config: { tools, toolConfig: { functionCallingConfig: { mode } } },
  };

  async function whole() {
    const response = await client.models.generateContent(request);
    const hadCalls = await chat.run(formats.gemini.parse(response), () => turnOf([response]));
    return { chunks: [response], ending: formats.gemini.ending(response), hadCalls };
  }

  async function streamed() {
    const chunks: GenerateContentResponse[] = [];
    const events = await client.models.generateContentStream(request);
    const calls = formats.gemini.stream(keep(events, chunks));
    const hadCalls = await chat.run(calls, () => turnOf(chunks));
    return { chunks, ending: formats.gemini.ending(chunks), hadCalls };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { chunks, ending, hadCalls } = await (stream ? streamed : whole)();
    if (ending.kind === 'done') {
      return partsOf(chunks)
        .map((part) => (part.thought ? '' : part.text))
        .join('');
    }
    const text = noteOn(ending);
    if (text && !hadCalls) contents.push({ role: 'user', parts: [{ text }] });
  }
}

void run({ key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' }, converse);
