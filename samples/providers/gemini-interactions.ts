import { GoogleGenAI, type Interactions } from '@google/genai';
import { formats } from 'toolbind';
import { openChat } from './chat';
import { MAX_ROUNDS, run, type Settings } from './command-line';
import { keep } from './keep';
import { noteOn } from './note';

const format = formats.geminiInteractions;

/** The server keeps the history, so a reply is stored as its id. */
type Entry = Interactions.Step | string;

const said = (text: string): Entry => ({ type: 'user_input', content: [{ type: 'text', text }] });

async function converse(settings: Settings) {
  const { dispatcher, apiKey, baseUrl, model, question, stream, strict } = settings;
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
  const chat = await openChat<Entry>(format, settings);
  const entries = chat.messages;
  entries.push(said(question));
  const tools = dispatcher.describe(format);
  const generation_config = { tool_choice: strict ? 'validated' : 'auto' };

  /** Holds only what is new since the last reply. */
  function request() {
    const last = entries.findLastIndex((entry) => typeof entry === 'string');
    const input = entries.slice(last + 1) as Interactions.Step[];
    const previous_interaction_id = entries[last] as string | undefined;
    return { model, tools, generation_config, input, previous_interaction_id };
  }

  async function whole() {
    const reply = await client.interactions.create(request());
    const hadCalls = await chat.run(format.parse(reply), () => [reply.id]);
    return { text: reply.output_text, ending: format.ending(reply), hadCalls };
  }

  async function streamed() {
    const kept: Interactions.InteractionSSEEvent[] = [];
    const events = await client.interactions.create({ ...request(), stream: true });
    const hadCalls = await chat.run(format.stream(keep(events, kept)), () => kept.flatMap(idIn));
    return { text: kept.map(textIn).join(''), ending: format.ending(kept), hadCalls };
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { text, ending, hadCalls } = await (stream ? streamed : whole)();
    if (ending.kind === 'done') return text ?? '';
    if (!hadCalls) entries.push(said(noteOn(ending) ?? 'Go on.'));
  }
}

function idIn(event: Interactions.InteractionSSEEvent): string[] {
  return event.event_type === 'interaction.created' ? [event.interaction.id] : [];
}

function textIn(event: Interactions.InteractionSSEEvent): string {
  return event.event_type === 'step.delta' && event.delta.type === 'text' ? event.delta.text : '';
}

void run({ key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' }, converse);
