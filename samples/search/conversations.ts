// Tool loops in which the provider loads what a search finds.
import type Anthropic from '@anthropic-ai/sdk';
import type OpenAI from 'openai';
import type { Dispatcher } from 'toolbind';
import { nativeSearch, withSearch } from 'toolbind/search';

const MAX_ROUNDS = 10;

export async function askClaude(
  client: Anthropic,
  model: string,
  all: Dispatcher,
  question: string,
) {
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: question }];
  const dispatcher = withSearch(all, { keep: /^find/ });
  const format = nativeSearch.anthropic({
    toolOptions: (_tool, { isLast }) => (isLast ? { cache_control: { type: 'ephemeral' } } : {}),
  });
  const tools = dispatcher.describe(format);

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const reply = await client.messages.create({ model, max_tokens: 4096, messages, tools });
    const answers = await dispatcher.respond(format, reply);
    if (answers.length === 0) return reply;
    messages.push({ role: 'assistant', content: reply.content }, ...answers);
  }
  throw new Error(`No answer after ${MAX_ROUNDS} rounds.`);
}

export async function askGpt(client: OpenAI, model: string, all: Dispatcher, question: string) {
  const dispatcher = withSearch(all, { keep: /^find/ });
  const format = nativeSearch.openaiResponses({ strict: true });
  const tools = dispatcher.describe(format);

  let reply = await client.responses.create({ model, tools, input: question });
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const input = await dispatcher.respond(format, reply);
    if (input.length === 0) return reply;
    reply = await client.responses.create({ model, tools, input, previous_response_id: reply.id });
  }
  throw new Error(`No answer after ${MAX_ROUNDS} rounds.`);
}
