import { createServer } from 'node:http';
import { ToolInfo } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';
import { connect, deferred, dispatcherOf, listen, REVISIONS, serve } from './connect';

afterEach(() => jest.useRealTimers());

it('tells a caller of changes to its own tools, and of no others', async () => {
  const dispatcher = dispatcherOf({ open() {} });
  const authenticate = () => ({ conversationId: 'ann', tools: /^open/ });
  const client = await connect(await serve(dispatcher, { authenticate }), '2026-07-28');
  const told = deferred();
  const onChange = jest.fn(told.resolve);
  client.setNotificationHandler('notifications/tools/list_changed', onChange);
  await client.listen({ toolsListChanged: true });

  jest.useFakeTimers();
  for (const name of ['secret', 'open_too']) {
    dispatcher.registry.register(new ToolInfo(name, 'A tool for a test.'), () => {});
    jest.runOnlyPendingTimers();
  }
  jest.useRealTimers();
  await told;
  expect((await client.listTools()).tools).toHaveLength(2);
  expect(onChange).toHaveBeenCalledTimes(1);
});

it.each([true, false])('promises a 2025 client notifications: %s', async (notifyOlderClients) => {
  const client = await connect(await serve(dispatcherOf({}), { notifyOlderClients }), '2025-11-25');
  expect(client.getServerCapabilities().tools.listChanged).toBe(notifyOlderClients);
});

it.each(REVISIONS)('lets its server close while a client of %s listens', async (revision) => {
  const handler = createHttpHandler(dispatcherOf({}), { notifyOlderClients: true });
  const streamed = deferred();
  const server = createServer((request, response) => {
    if (request.method === 'GET') streamed.resolve();
    void handler(request, response);
  });
  const client = await connect(await listen(server), revision);
  await (revision.startsWith('2025') ? streamed : client.listen({ toolsListChanged: true }));
  await expect(new Promise((closed) => server.close(closed))).resolves.toBeUndefined();
});
