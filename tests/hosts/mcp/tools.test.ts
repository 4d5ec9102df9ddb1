import { Exclude } from 'class-transformer';
import { Dispatcher, ToolContent, ToolInfo, ToolRegistry } from 'toolbind';
import { PNG } from '../../formats/scripted/images';
import { createDispatcher } from '../../../samples/order-support/dispatcher';
import { connect, dispatcherOf, REVISIONS, serve, text } from './connect';

describe.each(REVISIONS)('tools for an MCP client of %s', (revision) => {
  const clientOf = async (dispatcher, options = {}) =>
    connect(await serve(dispatcher, options), revision);
  const resultOf = async (run, options = {}) =>
    (await clientOf(dispatcherOf({ run }, options))).callTool({ name: 'run' });

  it('lists each tool with its schema, and marks the Parallel ones read-only', async () => {
    const dispatcher = createDispatcher();
    const { tools } = await (await clientOf(dispatcher)).listTools();
    expect(tools.map((tool) => [tool.name, tool.annotations.readOnlyHint])).toEqual([
      ['addNote', false],
      ['checkStock', true],
      ['findOrder', true],
      ['shipOrder', false],
    ]);
    const { description, parameters } = dispatcher.registry.get('shipOrder');
    expect([tools[3].description, tools[3].inputSchema]).toEqual([description, parameters]);
  });

  it('lists true and false for properties as the objects that mean the same', async () => {
    const schema = { type: 'object', properties: { a: true, b: false } };
    const info = new ToolInfo('loose', 'A tool for a test.', schema);
    const registry = ToolRegistry.of().register(info, () => {});
    const { tools } = await (await clientOf(new Dispatcher({ registry }))).listTools();
    expect(tools[0].inputSchema).toEqual({ ...schema, properties: { a: {}, b: { not: {} } } });
  });

  it('lists a title, and only the hints that are stated', async () => {
    const hints = { destructive: false, idempotent: true };
    const info = new ToolInfo('save', 'A tool for a test.', undefined, { title: 'Save', hints });
    const registry = ToolRegistry.of().register(info, () => {});
    const [tool] = (await (await clientOf(new Dispatcher({ registry }))).listTools()).tools;
    expect([tool.title, tool.annotations]).toEqual([
      'Save',
      { readOnlyHint: false, destructiveHint: false, idempotentHint: true },
    ]);
  });

  it('refuses a cursor, since it gives none out', async () => {
    const client = await clientOf(createDispatcher());
    await expect(client.listTools({ cursor: '2' })).rejects.toMatchObject({ code: -32602 });
  });

  it('introduces itself as it was told to', async () => {
    const options = { name: 'orders', version: '2.1.0', instructions: 'Look before you ship.' };
    const client = await clientOf(createDispatcher(), options);
    expect(client.getServerVersion()).toMatchObject({ name: 'orders', version: '2.1.0' });
    expect(client.getInstructions()).toBe('Look before you ship.');
  });

  it('converts arguments, and answers invalid ones as the dispatcher does', async () => {
    const client = await clientOf(createDispatcher());
    const address = '{"street":"5 Quay Road","city":"Cork","country":"IE"}';
    const wrong = { name: 'shipOrder', arguments: { id: 'B-1', address } };
    const [direct] = await createDispatcher().dispatch([wrong]);
    expect(direct.error.code).toBe('invalid_arguments');
    expect(await client.callTool(wrong)).toMatchObject({
      isError: true,
      content: text(direct.text),
    });
    const shipped = await client.callTool({ ...wrong, arguments: { id: 'A-1042', address } });
    expect(shipped.content).toEqual(text('Order A-1042 ships standard to Cork, IE.'));
  });

  it('does not run on an integer that the SDK has rounded', async () => {
    const run = jest.fn();
    const schema = { type: 'object', properties: { id: { type: 'integer' } } };
    const registry = ToolRegistry.of().register(new ToolInfo('run', 'A test tool.', schema), run);
    const client = await clientOf(new Dispatcher({ registry }));
    const result = await client.callTool({ name: 'run', arguments: { id: 2 ** 53 + 2 } });
    expect(result.isError).toBe(true);
    expect(run).not.toHaveBeenCalled();
  });

  it('answers an unknown tool with a protocol error that names the nearest', async () => {
    const client = await clientOf(createDispatcher());
    await expect(client.callTool({ name: 'findOrders' })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('Did you mean "findOrder"?'),
    });
  });

  it('masks an exception, and hands it to onError', async () => {
    const [error, onError] = [new Error('password=hunter2'), jest.fn()];
    const result = await resultOf(() => Promise.reject(error), { onError });
    expect(result.isError).toBe(true);
    expect(result.content).toEqual(text('The tool failed with an internal error.'));
    expect(onError).toHaveBeenCalledWith(error, expect.objectContaining({ name: 'run' }));
  });

  it('gives an object as structured content and as text, without what is excluded', async () => {
    class User {
      id = 7n;
      @Exclude() password = 'hunter2';
    }
    const result = await resultOf(() => ({ user: new User() }));
    expect(result.structuredContent).toEqual({ user: { id: '7' } });
    expect(result.content).toEqual(text('{"user":{"id":"7"}}'));
  });

  it('gives an array in the form that the revision allows', async () => {
    const { structuredContent } = await resultOf(() => new Set([1, 2]));
    expect(structuredContent).toEqual(revision === '2025-11-25' ? { result: [1, 2] } : [1, 2]);
  });

  it('keeps out of structured content what middleware took out of the text', async () => {
    const middleware = async (_call, _context, next) => {
      const result = await next();
      return { ...result, text: result.text.replace(/\d{12}/, '…') };
    };
    const result = await resultOf(() => ({ card: '4242424242424242' }), { middleware });
    expect(result.structuredContent).toEqual({ card: '…4242' });
  });

  it('gives a result that was cut as the same JSON in text and structured content', async () => {
    const limits = { maxResultChars: 50 };
    const result = await resultOf(() => ({ log: 'x'.repeat(500) }), { limits });
    expect(JSON.parse(result.content[0].text).log).toMatch(/… \d+ more characters/);
    expect(result.structuredContent).toEqual(JSON.parse(result.content[0].text));
  });

  it.each([
    ['a string of JSON', '{"a":1}', '{"a":1}'],
    ['a number', 0, '0'],
    ['null', null, 'null'],
    ['an object with its own toString', new URL('test://a/b'), 'test://a/b'],
    ['nothing', undefined, '(no output)'],
    ['empty content', new ToolContent(), '(no output)'],
  ])('gives %s as text alone', async (_kind, value, expected) => {
    const result = await resultOf(() => value);
    expect(result.content).toEqual(text(expected));
    expect(result).not.toHaveProperty('structuredContent');
  });

  it('gives the parts of a ToolContent in their order', async () => {
    const image = { type: 'image', data: Buffer.from('png'), mimeType: 'image/png' };
    const audio = { type: 'audio', data: 'd2F2', mimeType: 'audio/wav' };
    const file = { type: 'resource', resource: { uri: 'test://label', blob: 'cGRm' } };
    const result = await resultOf(() => new ToolContent('Label:', image, audio, file));
    expect(result.content).toEqual([...text('Label:'), { ...image, data: 'cG5n' }, audio, file]);
  });

  it('labels an image by its bytes', async () => {
    const image = { type: 'image', data: PNG, mimeType: 'image/jpeg' };
    const result = await resultOf(() => new ToolContent(image));
    expect(result.content).toEqual([{ ...image, mimeType: 'image/png' }]);
  });

  it('sends only progress that rises', async () => {
    const run = (_args, { progress }) => {
      for (const step of [0, 2, 2, 1, NaN]) progress({ progress: step, total: 3 });
      progress({ progress: 3, total: Infinity, message: 'Packed' });
    };
    const client = await clientOf(dispatcherOf({ run }));
    const seen = [];
    await client.callTool({ name: 'run' }, { onprogress: (update) => seen.push(update) });
    expect(seen).toEqual([
      { progress: 0, total: 3 },
      { progress: 2, total: 3 },
      { progress: 3, message: 'Packed' },
    ]);
  });

  it('sends no progress to a client that did not ask for it', async () => {
    const run = (_args, { progress }) => progress({ progress: 1 });
    const client = await clientOf(dispatcherOf({ run }));
    const onProgress = jest.fn();
    client.setNotificationHandler('notifications/progress', onProgress);
    client.onerror = onProgress;
    await client.callTool({ name: 'run' });
    expect(onProgress).not.toHaveBeenCalled();
  });

  it.each([
    ['there is no approve callback', undefined, 0],
    ['approve leaves it undecided', () => undefined, 0],
    ['approve denies it', () => false, 0],
    ['approve allows it', () => true, 1],
  ])('runs a tool that needs approval only with it: %s', async (_case, approve, runs) => {
    const refund = jest.fn();
    const info = new ToolInfo('refund', 'A tool for a test.');
    const registry = ToolRegistry.of().register(info, refund, { approval: true });
    const client = await clientOf(new Dispatcher({ registry, approve }));
    const { isError = false } = await client.callTool({ name: 'refund' });
    expect(refund).toHaveBeenCalledTimes(runs);
    expect(isError).toBe(runs === 0);
  });

  it("leaves the limit on arguments to the dispatcher, also above the SDK's own", async () => {
    const run = ({ data }) => data.length;
    const call = { name: 'run', arguments: { data: 'x'.repeat(5_000_000) } };
    const strict = await clientOf(dispatcherOf({ run }));
    expect((await strict.callTool(call)).content[0].text).toMatch(/larger than 4194304 bytes/);
    const lax = await clientOf(dispatcherOf({ run }, { limits: { maxArgumentBytes: Infinity } }));
    expect((await lax.callTool(call)).content).toEqual(text('5000000'));
  });
});
