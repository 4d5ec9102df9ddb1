// The HTTP plumbing. Start any number of these on one database.
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
// Declares the tools, before chat.ts makes its dispatcher.
import './wallet';
import { chat, createTables } from './chat';
import { forgetAnswer } from './regenerate';

const Id = z.string().regex(/^[\w-]{1,64}$/);
const Body = z.strictObject({
  conversation: Id,
  id: Id,
  content: z.string().trim().min(1),
  decisions: z.record(z.string(), z.record(z.string(), z.boolean())).optional(),
  regenerate: z.boolean().optional(),
});

async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
  if (request.method !== 'POST' || request.url !== '/chat') return [404, 'Use POST /chat.'];
  // This is no authentication: the client just names a user. Put your own sessions here.
  const { data: user } = Id.safeParse(request.headers['x-demo-user']);
  if (!user) return [401, 'Name a user in x-demo-user.'];
  const { data: body, error } = Body.safeParse(await json(request).catch(() => undefined));
  if (!body) return [400, z.prettifyError(error)];

  // The id starts with the user's, so nobody can open another's conversation.
  const conversationId = `${user}/${body.conversation}`;
  if (body.regenerate) await forgetAnswer(conversationId, body.id);
  return [200, await chat({ id: user }, conversationId, body)];
}

const server = createServer((request, response) => {
  const send = ([status, body]: [number, unknown]) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  answer(request).then(send, (error: unknown) => {
    console.error(error);
    send([500, 'Something went wrong. Send the same request again.']);
  });
});

void createTables().then(() =>
  server.listen(Number(process.env.PORT ?? 4320), '127.0.0.1', () => {
    console.log(`POST http://127.0.0.1:${(server.address() as AddressInfo).port}/chat`);
  }),
);
