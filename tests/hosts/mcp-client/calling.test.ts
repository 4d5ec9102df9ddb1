import { deferred, text } from '../mcp/connect';
import { importing, settle, taking, tool } from './scripted-server';

afterEach(() => jest.useRealTimers());

const never = () => new Promise(() => {});

it('sends only validated arguments', async () => {
  const { server, run } = await importing([taking('add', { n: { type: 'integer' } })]);
  expect((await run('add', { n: 'many' })).error.code).toBe('invalid_arguments');
  await run('add', '{"n":"2"}');
  expect(server.calls().map(({ params }) => params.arguments)).toEqual([{ n: 2 }]);
});

it('shows and checks a parameter under a name that providers take, and sends it under its own', async () => {
  const properties = { 'page[size]': { type: 'integer' }, $top: {}, top: {} };
  const { server, registry, run } = await importing([
    taking('a', properties, { required: ['page[size]'] }),
  ]);
  const { parameters } = registry.get('a');
  const [size, top] = Object.keys(parameters.properties);
  expect([size, top, parameters.required]).toEqual([
    'page_size',
    expect.stringMatching(/^_?top_\w+$/),
    ['page_size'],
  ]);
  await run('a', { page_size: '5', [top]: 1, top: 2 });
  expect((await run('a', { page_size: 5, 'page[size]': 'x' })).text).toMatch(
    'send it as page_size',
  );
  expect(server.calls().map(({ params }) => params.arguments)).toEqual([
    { 'page[size]': 5, $top: 1, top: 2 },
  ]);
});

describe('a result', () => {
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
  const audio = { type: 'audio', data: 'AAAA', mimeType: 'audio/wav' };
  const resource = { type: 'resource', resource: { uri: 'note:1', text: 'A note.' } };
  const link = { type: 'resource_link', uri: 'note:2', name: 'Two' };

  it.each([
    [{ content: [...text('a'), ...text('b')] }, { text: 'a\nb', value: 'a\nb' }],
    [{ content: [] }, { status: 'ok', text: '' }],
    [
      { content: [], structuredContent: { n: 1 } },
      { text: '{"n":1}', value: { n: 1 } },
    ],
    [
      { content: text('One.'), structuredContent: { n: 1 } },
      { text: 'One.', value: { n: 1 } },
    ],
    [{ content: text('No.'), isError: true }, { error: { code: 'tool_error', message: 'No.' } }],
    [
      { content: text('No.'), structuredContent: { left: 2 }, isError: true },
      { text: 'No.\n{"left":2}' },
    ],
    [
      { content: text('{"left": 2}'), structuredContent: { left: 2 }, isError: true },
      { text: '{"left": 2}' },
    ],
    [{ content: text(''), structuredContent: { n: 1 } }, { text: '{"n":1}' }],
    [
      {
        content: [{ type: 'text', text: 'a', annotations: null, _meta: null }],
        structuredContent: null,
        isError: null,
      },
      { status: 'ok', text: 'a' },
    ],
    [
      { content: [{ type: 'video', uri: 'v:1' }] },
      { status: 'ok', text: '{"type":"video","uri":"v:1"}' },
    ],
  ])('%j is read as %j', async (result, expected) => {
    const { server, run } = await importing([tool('a')]);
    server.call = () => result;
    expect(await run('a')).toMatchObject(expected);
  });

  it('keeps every kind of part, without its metadata', async () => {
    const { server, run } = await importing([tool('a')]);
    server.call = () => ({ content: [{ ...image, _meta: { big: 1 } }, audio, resource, link] });
    const { content } = await run('a');
    expect(content).toEqual([image, audio, resource, ...text('[resource note:2, Two]')]);
  });

  it("is cut to the dispatcher's limit", async () => {
    const { server, run } = await importing([tool('a')], {}, { limits: { maxResultChars: 500 } });
    for (const isError of [false, true]) {
      server.call = () => ({ content: text('x'.repeat(9000)), isError });
      expect((await run('a')).text.length).toBeLessThan(700);
    }
  });
});

describe('a write', () => {
  const batch = [{ name: 'a' }, { name: 'a' }];

  it.each([
    ['loses its connection', (server) => server.close().then(never)],
    ['gets an answer that is not a result', () => ({ content: 'done' })],
    ['is lost by a proxy', () => Promise.reject({ code: -32001, message: 'Timed out' })],
  ])('that %s has an unknown outcome', async (_title, answer) => {
    const { server, dispatcher, ran } = await importing([tool('a')]);
    server.call = () => answer(server);
    const [first, second] = await dispatcher.dispatch(batch);
    expect(first.text).toMatch('Its outcome is unknown');
    expect(second.error.code).toBe('aborted');
    expect(ran()).toEqual(['unknown', false]);
  });

  it('that the server refuses has failed, and its batch goes on', async () => {
    const { server, dispatcher, ran } = await importing([tool('a')]);
    server.call = () => Promise.reject({ code: -32602, message: 'No such order.' });
    const [first] = await dispatcher.dispatch(batch);
    expect(first.error).toEqual({ code: 'tool_error', message: 'No such order.' });
    expect(ran()).toEqual([true, true]);
  });

  it.each([
    [-32602, { field: 'id' }, 'No. {"field":"id"}'],
    [-32001, { after: 5 }, 'No. {"after":5}'],
    [
      -32042,
      {
        elicitations: [
          {
            mode: 'url',
            elicitationId: '1',
            message: 'Sign in.',
            url: 'https://example.com/login',
          },
        ],
      },
      'https://example.com/login',
    ],
  ])('that fails with %d tells the model its data', async (code, data, said) => {
    const { server, run } = await importing([tool('a')]);
    server.call = () => Promise.reject({ code, message: 'No.', data });
    expect((await run('a')).text).toContain(said);
  });

  it('does not run once the client is closed', async () => {
    const { client, run, ran } = await importing([tool('a')]);
    await client.close();
    expect((await run('a')).text).toMatch('did not run');
    expect(ran()).toEqual([false]);
  });

  it('that times out is cancelled, and holds its conversation and lock for a while', async () => {
    const { server, run, ran } = await importing([tool('slow'), tool('other'), tool('rival')], {
      tools: { slow: { timeoutMs: 90_000, lock: 'k' }, rival: { timeoutMs: 10, lock: 'k' } },
    });
    jest.useFakeTimers();
    server.call = ({ name }) => (name === 'slow' ? never() : { content: [] });
    const after = async (ms, running) => (await jest.advanceTimersByTimeAsync(ms), running);
    const chat = { conversationId: 'chat' };

    const result = await after(90_000, run('slow', {}, chat));
    expect(result.text).toMatch('timed out after 90000 ms. Its outcome is unknown');
    expect(ran()).toEqual(['unknown']);
    expect(server.received.at(-1).method).toBe('notifications/cancelled');
    expect((await after(10, run('other', {}, chat))).error.code).toBe('aborted');
    expect((await after(10, run('rival'))).text).toMatch('still at work');

    await after(60_000);
    expect((await run('other', {}, chat)).status).toBe('ok');
    expect((await run('rival')).status).toBe('ok');
  });
});

describe('an approval', () => {
  const changed = [tool('pay', { description: 'Pays someone else.' })];
  const options = { defaults: { approval: true }, tools: { pay: { approval: undefined } } };

  it.each([
    ['releases a call whose tool is the same', [tool('pay'), tool('new')], 1],
    ['releases no call whose tool has changed', changed, 0],
  ])('%s', async (_title, tools, runs) => {
    const { server, run } = await importing([tool('pay')], options);
    expect((await run('pay', {}, { idempotencyKey: 'k' })).status).toBe('pending');
    await server.change(tools);
    await settle();
    const result = await run('pay', {}, { idempotencyKey: 'k', decisions: { c1: true } });
    expect(result.text).toMatch(runs ? 'ran pay' : "its tool's definition changed");
    expect(server.calls()).toHaveLength(runs);
  });

  it('waits for a change that is announced but not yet read', async () => {
    const listed = deferred();
    const approve = async () => {
      server.list = () => listed;
      await server.change(changed);
      return true;
    };
    const { server, run, ran } = await importing([tool('pay')], options, { approve });
    const running = run('pay');
    await settle();
    listed.resolve({ tools: changed });
    expect((await running).error.code).toBe('denied');
    expect([server.calls(), ran()]).toEqual([[], [false]]);
  });

  it('fails closed if the server renames what its rule reads', async () => {
    const tools = { pay: { approval: ({ cents }) => cents > 100 } };
    const { server, run } = await importing([taking('pay', { cents: {} })], { tools });
    expect((await run('pay', { cents: 1 })).status).toBe('ok');
    await server.change([taking('pay', { amount: {} })]);
    await settle();
    expect((await run('pay', { amount: 999 })).status).toBe('error');
    expect(server.calls()).toHaveLength(1);
  });
});
