import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import type Anthropic from '@anthropic-ai/sdk';
import { Dispatcher, ToolError, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { Conversation } from './conversation';
import { HttpError } from './http-error';
import type { Shop } from './shop';
import { type User, userOf } from './users';

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html' }],
  ['/desk.css', { name: 'desk.css', type: 'text/css' }],
  ['/desk.mjs', { name: 'desk.mjs', type: 'text/javascript' }],
  ['/call-card.mjs', { name: 'call-card.mjs', type: 'text/javascript' }],
  ['/dom.mjs', { name: 'dom.mjs', type: 'text/javascript' }],
]);

const MessageBody = z.object({ text: z.string().trim().min(1).max(500) });
const CardBody = z.object({ order: z.string() });
const DecisionBody = z.object({
  callId: z.string(),
  // Only the form is checked here. toolbind validates an edit or an answer.
  decision: z.union([
    z.boolean(),
    z.strictObject({ deny: z.string() }),
    z.strictObject({ arguments: z.looseObject({}) }),
    z.strictObject({ answer: z.looseObject({}) }),
  ]),
});

/** The desk's page and its API. `pageFolder` holds the page's files. */
export function createDesk(shop: Shop, client: Anthropic, pageFolder: string): Server {
  const dispatcher = new Dispatcher<User>({
    registry: ToolRegistry.of(shop),
    principal: (user) => user.role,
  });
  const conversations = new Map<string, Conversation>();

  function conversationOf(url: URL): Conversation {
    const id = url.searchParams.get('conversation');
    if (!id) throw new HttpError(400, 'Name a conversation.');
    if (!conversations.has(id)) conversations.set(id, new Conversation(id, client, dispatcher));
    return conversations.get(id)!;
  }

  async function get(url: URL, response: ServerResponse) {
    if (url.pathname === '/orders') return sendJson(response, 200, shop.orders);
    if (url.pathname === '/events') return conversationOf(url).feed.streamTo(response);
    const file = FILES.get(url.pathname);
    if (!file) throw new HttpError(404, 'There is no such page.');
    const content = await readFile(join(pageFolder, file.name));
    response.writeHead(200, { 'content-type': `${file.type}; charset=utf-8` }).end(content);
  }

  async function post(url: URL, request: IncomingMessage, response: ServerResponse) {
    const user = userOf(request);
    if (!user) throw new HttpError(401, 'Choose a role.');

    if (url.pathname === '/messages') {
      const { text } = await readBody(request, MessageBody);
      await conversationOf(url).say(user, text);
    } else if (url.pathname === '/decisions') {
      const { callId, decision } = await readBody(request, DecisionBody);
      await conversationOf(url).decide(user, callId, decision);
    } else if (url.pathname === '/card') {
      shop.changeCard((await readBody(request, CardBody)).order);
    } else {
      throw new HttpError(404, 'There is no such action.');
    }
    response.writeHead(204).end();
  }

  async function handle(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? '/', 'http://127.0.0.1');
    await (request.method === 'POST' ? post(url, request, response) : get(url, response));
  }

  return createServer((request, response) => {
    handle(request, response).catch((error: unknown) => sendError(response, error));
  });
}

async function readBody<Body>(request: IncomingMessage, schema: z.ZodType<Body>): Promise<Body> {
  const body = schema.safeParse(await json(request).catch(() => undefined));
  if (!body.success) throw new HttpError(400, z.prettifyError(body.error));
  return body.data;
}

function sendError(response: ServerResponse, error: unknown): void {
  if (error instanceof HttpError) return sendJson(response, error.status, error.message);
  if (error instanceof ToolError) return sendJson(response, 400, error.message);
  console.error(error);
  sendJson(response, 500, 'Something went wrong on the server.');
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
