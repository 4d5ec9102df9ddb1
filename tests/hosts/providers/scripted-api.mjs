// A loopback server that plays scripted replies to a framework's real provider package.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { after } from 'node:test';
import { require as requireTs } from 'tsx/cjs/api';

const scripted = (name) => requireTs(`../../formats/scripted/${name}.ts`, import.meta.url);
const replies = scripted('replies');
export const { IMAGES } = scripted('images');
export const schemaRules = scripted('schema-rules');

const realFetch = globalThis.fetch;
globalThis.fetch = (input, init) =>
  new URL(input.url ?? input).hostname === '127.0.0.1'
    ? realFetch(input, init)
    : Promise.reject(new Error('Only loopback may be reached.'));

const USAGE = {
  input_tokens: 1,
  output_tokens: 1,
  total_tokens: 2,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens_details: { reasoning_tokens: 0 },
};
const OVERLOADED = { error: { type: 'server_error', code: 'server_error', message: 'Overloaded' } };
const response = (body) => ({
  created_at: 1,
  model: 'scripted',
  usage: USAGE,
  ...(body.status === 'failed' && OVERLOADED),
  ...body,
});

/** The fields that every real reply has, and that toolbind's own readers do without. */
const FILLED = {
  openaiChat: (body, n) => ({ id: `chat_${n}`, created: 1, model: 'scripted', ...body }),
  openaiResponses: (body, n) =>
    body.output
      ? response({ ...body, id: `resp_${n}` })
      : {
          ...body,
          ...(body.response && { response: response({ ...body.response, id: `resp_${n}` }) }),
        },
  anthropic: (body, n) =>
    body.message
      ? { ...body, message: { ...body.message, id: `msg_${n}` } }
      : { ...body, ...(body.id && { id: `msg_${n}` }) },
  gemini: (body) => body,
};

let scene;
const server = createServer(async (request, out) => {
  const { api, turns, requests } = scene;
  const body = await json(request);
  const {
    edit = (events) => events,
    editWhole = (whole) => whole,
    ...turn
  } = turns[requests.length] ?? { text: 'Done.' };
  const streamed = body.stream === true || /stream/i.test(request.url);
  const n = requests.push({ body, streamed });
  const fill = (part) => JSON.stringify(FILLED[api](part, n));
  out.setHeader('content-type', streamed ? 'text/event-stream' : 'application/json');
  if (!streamed) return out.end(fill(editWhole(replies[api].whole(turn))));
  for (const event of edit(replies[api].events(turn))) {
    out.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${fill(event)}\n\n`);
  }
  out.end();
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');
after(() => server.close().closeAllConnections());

export const url = `http://127.0.0.1:${server.address().port}`;

/** Has the server answer as `api` with these turns, and then with text. Gives the requests. */
export function play(api, ...turns) {
  scene = { api, turns, requests: [] };
  return scene.requests;
}

export const SAVE = { id: 'call_1', name: 'save', input: { text: 'first half, and second half' } };
const saves = (more) => ({ calls: [SAVE], ...more });
const without =
  (...marks) =>
  (events) =>
    events.filter((event) => !marks.some((mark) => JSON.stringify(event).includes(mark)));
const endingWith =
  (count, ...last) =>
  (events) => [...events.slice(0, -count), ...last];

/** The piece that closes the arguments. */
const SECOND_PIECE = 'second half\\"}';
const halved = without(SECOND_PIECE);

/** Streams only: what comes after the first piece of the arguments is lost, or replaced. */
const brokenOff =
  (...last) =>
  (events) => {
    const second = events.findIndex((event) => JSON.stringify(event).includes(SECOND_PIECE));
    return [...events.slice(0, second), ...last];
  };

const halvedItems = (events) =>
  JSON.parse(
    JSON.stringify(events.filter((event) => !event.delta?.includes('second half'))).replaceAll(
      `, and ${SECOND_PIECE}`,
      '',
    ),
  );

/** Each way in which a reply that calls `save` can end badly. `edit` alone is for streams. */
export const BAD_ENDINGS = {
  openaiChat: {
    'length, amid the arguments': saves({ stop: 'length', edit: halved }),
    'length, after the arguments': saves({ stop: 'length' }),
    content_filter: saves({ stop: 'content_filter' }),
    'tool_calls, amid the arguments': saves({ edit: halved }),
    'a break amid the arguments': saves({ edit: brokenOff() }),
    'a break before the arguments': saves({ edit: endingWith(3) }),
    'a break before the last event': saves({ edit: endingWith(1) }),
    'an error event': saves({ edit: endingWith(1, OVERLOADED) }),
  },
  openaiResponses: {
    'max_output_tokens, amid the arguments': saves({ cut: true, edit: halvedItems }),
    'max_output_tokens, after the arguments': saves({ cut: true }),
    'response.failed': saves({ stop: 'failed' }),
    'a break amid the arguments': saves({ edit: brokenOff() }),
    'a break before the arguments': saves({ edit: endingWith(4) }),
    'a break before the last event': saves({ edit: endingWith(1) }),
    'an error event': saves({
      edit: endingWith(1, { type: 'error', sequence_number: 9, ...OVERLOADED }),
    }),
  },
  anthropic: {
    'max_tokens, amid the arguments': saves({ cut: true, edit: halved }),
    'max_tokens, after the arguments': saves({ cut: true }),
    refusal: saves({ stop: 'refusal' }),
    model_context_window_exceeded: saves({ stop: 'model_context_window_exceeded' }),
    'a break amid the arguments': saves({ edit: brokenOff() }),
    'a break before the arguments': saves({ edit: endingWith(5) }),
    'a break before the stop reason': saves({ edit: endingWith(2) }),
    'an error event': saves({ edit: endingWith(2, { type: 'error', ...OVERLOADED }) }),
  },
  gemini: {
    MAX_TOKENS: saves({ cut: true }),
    SAFETY: saves({ stop: 'SAFETY' }),
    MALFORMED_FUNCTION_CALL: saves({ stop: 'MALFORMED_FUNCTION_CALL' }),
    'a break before the last event': saves({ edit: endingWith(1) }),
  },
};

/** The endings that a whole reply can have, or a streamed one. */
export const badEndings = (api, streamed) =>
  Object.entries(BAD_ENDINGS[api]).filter(([, turn]) => streamed || !turn.edit);
