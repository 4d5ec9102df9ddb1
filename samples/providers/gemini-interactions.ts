import { GoogleGenAI, type Interactions } from '@google/genai';
import { formats } from 'toolbind';
import { createDispatcher } from '../order-support/dispatcher';
import { keyOf, MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

const format = formats.geminiInteractions;

async function converse({ apiKey, baseUrl, model, question, stream, strict }: Settings) {
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
  const dispatcher = createDispatcher();
  const tools = dispatcher.describe(format);
  const generation_config = { tool_choice: strict ? 'validated' : 'auto' };
  // The server keeps the history, so a request holds only what is new.
  let news: { input: string | Interactions.Step[]; previous_interaction_id?: string } = {
    input: question,
  };

  async function whole(idempotencyKey: string) {
    const reply = await client.interactions.create({ model, tools, generation_config, ...news });
    const answers = await dispatcher.respond(format, reply, { idempotencyKey });
    return { id: reply.id, text: reply.output_text, ending: format.ending(reply), answers };
  }

  async function streamed(idempotencyKey: string) {
    const kept: Interactions.InteractionSSEEvent[] = [];
    const request = { model, tools, generation_config, ...news };
    const events = await client.interactions.create({ ...request, stream: true });
    const calls = format.stream(keep(events, kept));
    const answers = format.reply(await dispatcher.dispatch(calls, { idempotencyKey }));
    const id = kept.findLast((event) => event.event_type === 'interaction.created')?.interaction.id;
    return { id, text: kept.map(textIn).join(''), ending: format.ending(kept), answers };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { id, text, ending, answers } = await (stream ? streamed : whole)(keyOf(round));
    if (ending.kind === 'done') return text ?? '';
    const input = answers.length > 0 ? answers : (noteOn(ending) ?? 'Go on.');
    news = { input, previous_interaction_id: id };
  }
}

function textIn(event: Interactions.InteractionSSEEvent): string {
  return event.event_type === 'step.delta' && event.delta.type === 'text' ? event.delta.text : '';
}

void run({ key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' }, converse);
