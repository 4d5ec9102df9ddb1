import { randomUUID } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';
import { type Line, nextLine } from './script';

/** Anthropic's own client, with a `fetch` that streams the script and opens no connection. */
export function scriptedClient(wait: (ms: number) => Promise<unknown>): Anthropic {
  async function* body(line: Line) {
    for (const event of eventsOf(line)) {
      await wait(45);
      yield Buffer.from(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
  }
  return new Anthropic({
    apiKey: 'scripted',
    baseURL: 'http://127.0.0.1',
    fetch: async (_url, request) => {
      const { messages } = JSON.parse(request?.body as string) as Anthropic.MessageCreateParams;
      const headers = { 'content-type': 'text/event-stream' };
      return new Response(body(nextLine(messages)), { headers });
    },
  });
}

/** A line as the events of the Messages API. */
function* eventsOf({ text, calls = [] }: Line) {
  const usage = { input_tokens: 0, output_tokens: 0 };
  const message = { id: `msg_${randomUUID()}`, role: 'assistant', content: [], usage };
  yield { type: 'message_start', message };

  const words = piecesOf(text).map((piece) => ({ type: 'text_delta', text: piece }));
  yield* block(0, { type: 'text', text: '' }, words);

  for (const [position, [name, input]] of calls.entries()) {
    const call = { type: 'tool_use', id: `toolu_${randomUUID()}`, name, input: {} };
    const json = piecesOf(JSON.stringify(input));
    const deltas = json.map((piece) => ({ type: 'input_json_delta', partial_json: piece }));
    yield* block(position + 1, call, deltas);
  }

  const stop_reason = calls.length > 0 ? 'tool_use' : 'end_turn';
  yield { type: 'message_delta', delta: { stop_reason }, usage };
  yield { type: 'message_stop' };
}

function* block(index: number, content_block: object, deltas: object[]) {
  yield { type: 'content_block_start', index, content_block };
  for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
  yield { type: 'content_block_stop', index };
}

const piecesOf = (text: string) => text.match(/.{1,4}/gsu) ?? [];
