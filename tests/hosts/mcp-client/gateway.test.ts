import { once } from 'node:events';
import { createServer } from 'node:http';
import { Dispatcher, Refusal, ToolInfo, UnknownOutcomeError } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';
import { mcpTools } from 'toolbind/mcp-client';
import { connect, deferred, dispatcherOf, listen, REVISIONS, serve, text } from '../mcp/connect';
import { namesIn } from './scripted-server';

describe.each(REVISIONS)('over HTTP on %s', (revision) => {
  const importFrom = async (url, options) => mcpTools(await connect(url, revision), options);

  it("a gateway passes on calls and its server's changes, and withholds what needs approval", async () => {
    const wipe = jest.fn();
    const origin = dispatcherOf({ hello: () => 'hi', wipe });
    const originServer = createServer(createHttpHandler(origin, { notifyOlderClients: true }));
    const streams = [deferred(), deferred()];
    const noteStream = (stream) => (request) => request.method === 'GET' && stream.resolve();
    originServer.on('request', noteStream(streams[0]));
    const settings = { prefix: 'up', tools: { wipe: { approval: true } } };
    const registry = await importFrom(await listen(originServer), settings);
    const handler = createHttpHandler(new Dispatcher({ registry }), { notifyOlderClients: true });
    const url = await listen(createServer(handler).on('request', noteStream(streams[1])));
    const client = await connect(url, revision);

    expect((await client.callTool({ name: 'up_hello' })).content).toEqual(text('hi'));
    expect((await client.callTool({ name: 'up_wipe' })).isError).toBe(true);
    expect(wipe).not.toHaveBeenCalled();

    const told = deferred();
    client.setNotificationHandler('notifications/tools/list_changed', told.resolve);
    await (revision === '2026-07-28'
      ? client.listen({ toolsListChanged: true })
      : Promise.all(streams));
    origin.registry.register(new ToolInfo('added', 'A tool for a test.'), () => 'new');
    await told;
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(['up_added', 'up_hello', 'up_wipe']);
    expect(namesIn(registry)).toContain('up_added');
  });

  describe("a toolbind server's error keeps its meaning", () => {
    const key = { idempotencyKey: 'k' };
    const [pay, mail] = [{ name: 'pay' }, { name: 'mail' }];
    const importer = async (origin) => {
      const registry = await importFrom(await serve(origin), {
        tools: { pay: { once: () => 'a' } },
      });
      return new Dispatcher({ registry, onError() {} });
    };

    it('if its outcome is unknown', async () => {
      const tools = { pay: jest.fn().mockRejectedValue(new UnknownOutcomeError('No answer.')) };
      const dispatcher = await importer(dispatcherOf({ ...tools, mail() {} }));
      const results = await dispatcher.dispatch([pay, mail], key);
      expect(results).toMatchObject([{ ran: 'unknown' }, { ran: false }]);
      expect(results[0].text.match(/No answer|outcome is unknown/g)).toHaveLength(2);
      await dispatcher.dispatch([pay]);
      expect(tools.pay).toHaveBeenCalledTimes(1);
    });

    it('if it did not run and can be repeated', async () => {
      const busy = new Refusal('denied', 'Too many calls.', { retryable: true });
      const middleware = jest.fn((_call, _context, next) => next()).mockRejectedValueOnce(busy);
      const tools = { pay: jest.fn(() => 'Paid.') };
      const dispatcher = await importer(dispatcherOf(tools, { middleware }));
      expect(await dispatcher.dispatch([pay], key)).toMatchObject([
        { text: 'Too many calls.', ran: false, retryable: true },
      ]);
      expect(await dispatcher.dispatch([pay], key)).toMatchObject([{ text: 'Paid.', ran: true }]);
      expect(tools.pay).toHaveBeenCalledTimes(1);
    });

    it('if it succeeded, with a result that cannot match its output', async () => {
      const origin = dispatcherOf({}, { limits: { maxResultChars: 20 }, onError() {} });
      const run = jest.fn(() => ({ receipt: 'x'.repeat(100) }));
      const output = { type: 'object', properties: { receipt: {} }, required: ['receipt'] };
      origin.registry.register(new ToolInfo('pay', 'A tool for a test.'), run, { output });
      const dispatcher = await importer(origin);
      const [{ status, text }] = await dispatcher.dispatch([pay]);
      await dispatcher.dispatch([pay]);
      expect([status, text]).toEqual(['ok', expect.stringContaining('only as this text')]);
      expect(run).toHaveBeenCalledTimes(1);
    });
  });

  it('progress comes back, and an abort reaches the server', async () => {
    const [controller, aborted] = [new AbortController(), deferred()];
    const wait = async (_args, { progress, signal }) => {
      progress({ progress: 1, total: 2 });
      aborted.resolve(await once(signal, 'abort'));
    };
    const registry = await importFrom(await serve(dispatcherOf({ read: wait })));
    const onProgress = jest.fn(() => controller.abort());
    const options = { signal: controller.signal, onProgress };
    const [result] = await new Dispatcher({ registry, onError() {} }).dispatch(
      [{ name: 'read' }],
      options,
    );
    await aborted;
    expect(onProgress.mock.calls[0]).toContainEqual(
      expect.objectContaining({ progress: 1, total: 2 }),
    );
    expect(result.text).toMatch('Its outcome is unknown');
  });

  it.each([
    ['a broken socket', (response) => response.destroy(), 'Its outcome is unknown'],
    ['502', (response) => response.writeHead(502).end(), 'Its outcome is unknown'],
  ])('a write that meets %s is told so', async (_title, fail, told) => {
    let handle = createHttpHandler(dispatcherOf({ pay() {} }));
    const registry = await importFrom(await listen(createServer((...args) => handle(...args))));
    handle = (_request, response) => fail(response);
    const [result] = await new Dispatcher({ registry, onError() {} }).dispatch([{ name: 'pay' }]);
    expect(result.text).toMatch(told);
  });
});
