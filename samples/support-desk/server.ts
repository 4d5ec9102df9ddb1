import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { extname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import type Anthropic from '@anthropic-ai/sdk';
import { type Decision, Dispatcher, JournalError, ToolError, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { Conversation } from './conversation';
import { inboxOf } from './inbox';
import type { Shop } from './shop';
import { type User, userOf } from './users';

const FILES = ['index.html', 'desk.css', 'desk.mjs', 'chat.mjs', 'inbox.mjs', 'dom.mjs'];
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.mjs': 'text/javascript',
};

const MessageBody = z.object({
  id: z.uuid(),
  text: z.string().trim().min(1, 'Write a message first.').max(500, 'That message is too long.'),
  again: z.boolean().optional(),
});
const CardBody = z.object({ order: z.string() });
const DecisionBody = z.object({
  ref: z.string(),
  // Only the form is checked here. toolbind validates an edit or an answer.
  decision: z.union([
    z.boolean(),
    z.strictObject({ deny: z.string().trim() }),
    z.strictObject({ arguments: z.looseObject({}) }),
    z.strictObject({ answer: z.looseObject({}) }),
  ]),
});

/** Refuses a request, in words that the page shows. */
class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The desk's page and its API. `pageFolder` holds the page's files. */
export function createDesk(shop: Shop, client: Anthropic, pageFolder: string): Server {
  const dispatcher = new Dispatcher<User>({
    registry: ToolRegistry.of(shop),
    principal: (user) => user.id,
  });
  const conversations = new Map<string, Conversation>();
  /** Tells an open page that the server has started again, and has forgotten everything. */
  const run = randomUUID();

  /** The id starts with the customer's, so nobody can open another's conversation. */
  function conversationOf(user: User, url: URL): Conversation {
    if (user.role !== 'customer') throw new HttpError(403, 'Only a customer has conversations.');
    const id = `${user.id}/${url.searchParams.get('conversation') ?? ''}`;
    const conversation = conversations.get(id) ?? new Conversation(id, user, client, dispatcher);
    conversations.set(id, conversation);
    return conversation;
  }

  /** What a page shows. Pages poll it: a browser holds only six open streams to one server. */
  async function stateOf(user: User, url: URL) {
    if (user.role !== 'customer') {
      return { run, inbox: await inboxOf(dispatcher.calls, shop), orders: shop.orders };
    }
    const { status, events } = conversationOf(user, url);
    const orders = shop.orders.filter(({ customer }) => customer === user.id);
    return { run, status, events: events.slice(Number(url.searchParams.get('after'))), orders };
  }

  async function decide(user: User, ref: string, decision: Decision) {
    // `calls` checks nobody's rights, so who may decide is for the application to say.
    const call = await dispatcher.calls.get(ref);
    const conversation = conversations.get(call?.conversationId ?? '');
    if (!call || !conversation) throw new HttpError(404, 'That request is no longer kept.');
    if (call.question ? user.id !== call.principal : user.role !== 'supervisor') {
      throw new HttpError(403, `Only ${call.question ? 'the customer' : 'a supervisor'} decides.`);
    }
    await conversation.decide(ref, decision, user);

    // An edit that passes the schema may still be refused by the shop. The call then waits again.
    const problems = (await dispatcher.calls.get(ref))?.problems;
    if (problems) throw new HttpError(422, problems);
  }

  async function answer(request: IncomingMessage, url: URL): Promise<object | void> {
    const user = userOf(request);
    if (!user) throw new HttpError(401, 'Choose who you are.');
    switch (`${request.method} ${url.pathname}`) {
      case 'GET /api/state':
        return stateOf(user, url);
      case 'POST /api/messages':
        return conversationOf(user, url).say(await readBody(request, MessageBody));
      case 'POST /api/decisions': {
        const { ref, decision } = await readBody(request, DecisionBody);
        return decide(user, ref, decision);
      }
      case 'POST /api/card':
        return shop.changeCard((await readBody(request, CardBody)).order, user.id);
      default:
        throw new HttpError(404, 'There is no such action.');
    }
  }

  async function handle(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? '/', 'http://127.0.0.1');
    if (url.pathname.startsWith('/api/')) return send(response, 200, await answer(request, url));
    const file = url.pathname.slice(1) || 'index.html';
    if (!FILES.includes(file)) throw new HttpError(404, 'There is no such page.');
    const content = await readFile(join(pageFolder, file));
    response.setHeader('content-type', `${TYPES[extname(file)]}; charset=utf-8`).end(content);
  }

  return createServer((request, response) => {
    handle(request, response).catch((error: unknown) => {
      const { status, message } = refusalOf(error);
      send(response, status, { message });
    });
  });
}

async function readBody<Body>(request: IncomingMessage, schema: z.ZodType<Body>): Promise<Body> {
  const sent = await json(request).catch(() => undefined);
  const body = schema.safeParse(sent, { error: () => 'The desk cannot read that request.' });
  if (!body.success) throw new HttpError(400, body.error.issues[0]!.message);
  return body.data;
}

function refusalOf(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof ToolError) return new HttpError(400, error.message);
  if (error instanceof JournalError && error.code === 'wrong_status') {
    return new HttpError(409, 'Your decision came too late, and was not taken.');
  }
  if (error instanceof JournalError && error.code === 'invalid_decision') {
    return new HttpError(422, error.message);
  }
  console.error(error);
  return new HttpError(500, 'Something went wrong on the server.');
}

function send(response: ServerResponse, status: number, body: object | void): void {
  response
    .writeHead(status, { 'content-type': 'application/json' })
    .end(JSON.stringify(body ?? {}));
}
