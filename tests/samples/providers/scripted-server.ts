import { once } from 'node:events';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import { json } from 'node:stream/consumers';
import { EventStreamCodec } from '@smithy/core/event-streams';
import * as replies from '../../formats/scripted/replies';
import { requestRules } from './request-rules';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function awsFrame(event) {
  const [[type, payload]] = Object.entries(event);
  const header = (value) => ({ type: 'string', value });
  const headers = { ':message-type': header('event'), ':event-type': header(type) };
  return codec.encode({ headers, body: Buffer.from(JSON.stringify(payload)) });
}

const serverSentEvent = (event) =>
  `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;

/**
 * A loopback server that speaks one provider's protocol. It answers each valid request with the
 * next of `turns`, and any other with 400. A turn's `edit` changes its events before they are sent,
 * and its `polled` is the turn that a GET then gives.
 */
export async function scriptedServer(provider, turns) {
  const requests = [];
  const isAws = provider === 'bedrock';

  async function answer(request, response) {
    if (request.method === 'GET') {
      response.setHeader('content-type', 'application/json');
      return response.end(JSON.stringify(replies[provider].whole(requests.at(-1).turn.polled)));
    }
    const body = await json(request);
    const { edit = (events) => events, ...turn } = turns[requests.length];
    const streamed = body.stream === true || /stream/i.test(request.url);
    response.setHeader('content-type', 'application/json');
    try {
      const results = requestRules[provider](body, requests.at(-1));
      requests.push({ body, streamed, results, turn });
    } catch ({ message }) {
      response.statusCode = 400;
      return response.end(JSON.stringify({ message, error: { message } }));
    }
    if (!streamed) return response.end(JSON.stringify(replies[provider].whole(turn)));
    const type = isAws ? 'application/vnd.amazon.eventstream' : 'text/event-stream';
    response.setHeader('content-type', type);
    for (const event of edit(replies[provider].events(turn))) {
      response.write(isAws ? awsFrame(event) : serverSentEvent(event));
    }
    if (provider === 'openaiChat') response.write('data: [DONE]\n\n');
    // Not `end('')`: Node 20's HTTP/2 may then collect the frames before it has sent them.
    response.end();
  }

  const server = (isAws ? http2 : http).createServer(answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => server.close(),
  };
}
