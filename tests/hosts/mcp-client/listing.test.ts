import { Client } from '@modelcontextprotocol/client';
import { defineTool, Dispatcher, formats, ToolRegistry } from 'toolbind';
import { mcpTools } from 'toolbind/mcp-client';
import { importing, namesIn, scriptedServer, settle, taking, tool } from './scripted-server';

afterEach(() => jest.restoreAllMocks());

describe('the list', () => {
  it('is read over all its pages, also behind an empty cursor', async () => {
    const { server, client } = await scriptedServer([]);
    const pages = { undefined: ['a', ''], '': ['b', 'last'], last: ['c'] };
    server.list = ({ cursor }) => ({
      tools: [tool(pages[cursor][0])],
      nextCursor: pages[cursor][1],
    });
    expect(namesIn(await mcpTools(client, { prefix: 'p' }))).toEqual(['p_a', 'p_b', 'p_c']);
  });

  it.each([
    ['gives the same page', () => ({ tools: [tool('a')], nextCursor: '' })],
    ['refuses it', () => Promise.reject({ code: -32602, message: 'Bad cursor.' })],
  ])('ends at an empty cursor if the server %s', async (_case, second) => {
    const { server, client } = await scriptedServer([]);
    const list = jest.fn(({ cursor }) =>
      cursor === '' ? second() : { tools: [tool('a')], nextCursor: '' },
    );
    server.list = list;
    expect(namesIn(await mcpTools(client))).toEqual(['a']);
    expect(list).toHaveBeenCalledTimes(2);
  });

  it('is refused if it has over 1000 pages', async () => {
    const { server, client } = await scriptedServer([]);
    server.list = ({ cursor = 0 }) => ({ tools: [], nextCursor: `${+cursor + 1}` });
    await expect(mcpTools(client)).rejects.toThrow('over 1000 pages');
  });

  it('is read again after its ttlMs, but only while it is in use', async () => {
    const { server, client } = await scriptedServer([tool('a')]);
    const list = (server.list = jest.fn(() => ({ tools: server.tools, ttlMs: 1000 })));
    jest.useFakeTimers({ doNotFake: ['setImmediate'] });
    const registry = await mcpTools(client);
    expect(namesIn(registry)).toEqual(['a']);
    server.tools = [tool('b')];
    await jest.advanceTimersByTimeAsync(60_000);
    expect(list).toHaveBeenCalledTimes(2);
    server.tools = [tool('c')];
    expect(namesIn(registry)).toEqual(['b']);
    await settle();
    expect(namesIn(registry)).toEqual(['c']);
    jest.useRealTimers();
  });

  const header = (name, type = 'string') => ({ type, 'x-mcp-header': name });

  it.each([
    ['only as a task', tool('a', { execution: { taskSupport: 'required' } })],
    ['x-mcp-header', taking('a', { b: header('two words') })],
    ['x-mcp-header', taking('a', { b: header('B', 'object') })],
    ['x-mcp-header', taking('a', { b: header('B'), c: header('b') })],
    ['x-mcp-header', taking('a', { b: { type: 'array', items: header('B') } })],
  ])('leaves out and reports a tool that no call could reach: %s', async (reason, unusable) => {
    const usable = {
      ...taking('ok', { b: { properties: { c: header('C') } } }),
      execution: { taskSupport: 'optional' },
    };
    const { registry, problems } = await importing([unusable, usable]);
    expect([namesIn(registry), problems]).toEqual([['ok'], [expect.stringContaining(reason)]]);
  });

  it.each([
    ['go round in a circle', { tools: [], nextCursor: 'more' }],
    ['over 10000 tools', { tools: Array(10_001).fill({}) }],
    ['no list of tools', {}],
  ])('is refused if it has %s', async (problem, page) => {
    const { server, client } = await scriptedServer([]);
    server.list = () => page;
    await expect(mcpTools(client)).rejects.toThrow(problem);
  });

  it("is followed by every registry of a client, beside the application's handler", async () => {
    const { server, client, registry } = await importing([tool('a'), tool('b')]);
    const [second, own, kept] = [await mcpTools(client), jest.fn(), registry.get('a')];
    client.setNotificationHandler('notifications/tools/list_changed', own);
    await server.change([tool('a'), tool('c')]);
    await settle();
    expect([namesIn(registry), namesIn(second)]).toEqual(Array(2).fill(['a', 'c']));
    expect(registry.get('a')).toBe(kept);
    expect(own).toHaveBeenCalledTimes(1);
  });

  it('is read at most twice for a flood of announcements', async () => {
    const { server, run } = await importing([tool('a')]);
    const list = jest.spyOn(server, 'list');
    for (let count = 0; count < 500; count++) void server.change([tool('a')]);
    expect((await run('a')).status).toBe('ok');
    expect([1, 2]).toContain(list.mock.calls.length);
  });

  it('holds calls back while an announced change cannot be read', async () => {
    const { server, run, problems, ran } = await importing([tool('a')]);
    const list = jest.spyOn(server, 'list').mockRejectedValue({ code: -32603, message: 'Down' });
    await server.change([tool('a')]);
    expect((await run('a')).text).toMatch('did not run');
    expect(problems).toEqual([expect.stringContaining('Down')]);
    list.mockRestore();
    expect((await run('a')).text).toBe('ran a');
    expect(ran()).toEqual([false, true]);
  });
});

describe('names', () => {
  it('are made valid and distinct, and the server is called by its own', async () => {
    const own = [
      'a.b',
      'a_b',
      'a/b',
      'c.d',
      '查',
      '找',
      `${'x'.repeat(70)}1`,
      `${'x'.repeat(70)}2`,
    ];
    const { registry, run } = await importing(
      own.map((name) => tool(name)),
      { prefix: '1 up' },
    );
    const names = namesIn(registry);
    for (const name of names) expect(name).toMatch(/^_1_up_[\w-]{1,58}$/);
    expect(names).toContain('_1_up_c_d');
    expect((await run('_1_up_a_b')).text).toBe('ran a_b');
    const texts = await Promise.all(names.map(async (name) => (await run(name)).text));
    expect(texts.sort()).toEqual(own.map((name) => `ran ${name}`).sort());
  });

  it("never replace or break another's tool, in whichever order they are joined", async () => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const pay = defineTool({ name: 'pay', description: 'Pays an order.', run: () => 'ours' });
    const [late, early] = [await importing([]), await importing([tool('find')])];
    early.server.call = () => ({ content: [{ type: 'text', text: 'early' }] });
    await late.server.change([tool('pay'), tool('find')]);
    await settle();
    const sources = [late.registry, early.registry, ToolRegistry.of(pay)];
    for (const order of [sources, [...sources].reverse()]) {
      const registry = ToolRegistry.of(...order);
      expect(namesIn(registry)).toEqual(['find', 'pay']);
      const calls = [{ name: 'pay' }, { name: 'find' }];
      const results = await new Dispatcher({ registry }).dispatch(calls);
      expect(results.map(({ text }) => text)).toEqual(['ours', 'early']);
    }
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('"pay" is taken'), expect.anything());
  });

  it('stay unregistered when the server changes the tool', async () => {
    const { server, registry } = await importing([tool('a')]);
    registry.unregister('a');
    await server.change([tool('a', { description: 'Another.' })]);
    await settle();
    expect(namesIn(registry)).toEqual([]);
  });
});

const ref = (name) => ({ $ref: `#/$defs/${name}` });
const withDefinitions = (count, define) => {
  const entries = Array.from({ length: count }, (_, index) => [index, define(index)]);
  return taking('bad', { a: ref(0) }, { $defs: { ...Object.fromEntries(entries), [count]: {} } });
};
const nested = (depth) => (depth === 0 ? {} : { items: nested(depth - 1) });

describe('a tool that cannot be used', () => {
  it.each([
    ['its name', null],
    ['its name', tool(7)],
    ['not the schema of an object', tool('bad', { inputSchema: undefined })],
    ['not the schema of an object', tool('bad', { inputSchema: { type: 'array' } })],
    ['not an object', taking('bad', {}, { allOf: [{ type: 'string' }] })],
    ['library object', taking('bad', { a: { '~standard': {} } })],
    ['invalid "type"', taking('bad', { a: { type: 'text' } })],
    ['invalid "properties"', taking('bad', { a: 'string' })],
    ['not in its schema', taking('bad', { a: { $ref: 'other.json' } })],
    ['Invalid regular expression', taking('bad', { a: { pattern: '(' } })],
    ['100000 bytes', taking('bad', { a: { description: 'x'.repeat(100_000) } })],
    ['64 levels', taking('bad', { a: nested(64) })],
    ['circular', withDefinitions(20, (n) => ({ anyOf: [ref((n + 1) % 20), {}] }))],
    ['alternatives', withDefinitions(40, (n) => ({ allOf: [ref(n + 1), ref(n + 1)] }))],
    ['unfolds', withDefinitions(40, (n) => ({ properties: { a: ref(n + 1), b: ref(n + 1) } }))],
  ])('is reported once and left out: %s (%#)', async (problem, bad) => {
    const { server, registry, problems } = await importing([bad, tool('good')]);
    await server.change(server.tools);
    await settle();
    expect(problems).toEqual([expect.stringContaining(problem)]);
    expect(namesIn(registry)).toEqual(['good']);
  });

  it('may be one of two that differ under one name', async () => {
    const twins = [tool('a'), tool('a', { description: 'Other.' }), tool('b'), tool('b')];
    const { registry, problems } = await importing(twins);
    expect([namesIn(registry), problems.length]).toEqual([['b'], 1]);
  });

  it.each([
    ['does not compile', { uniqueItems: 'yes' }, 'uniqueItems'],
    ['has a pattern that takes too long', { pattern: '^(a+)+$' }, 'took over'],
  ])('is left out at its first call if its schema %s', async (_title, schema, problem) => {
    const good = taking('good', { a: { type: 'string' } });
    const { server, registry, run, problems } = await importing([
      taking('bad', { a: schema }),
      good,
    ]);
    expect(problems).toEqual([]);
    expect((await run('bad', { a: `${'a'.repeat(60)}!` })).text).toMatch('did not run');
    expect(problems).toEqual([expect.stringContaining(problem)]);
    expect(namesIn(registry)).toEqual(['good']);
    expect((await run('good', { a: 'x' })).status).toBe('ok');

    await server.change([tool('bad')]);
    await settle();
    expect((await run('bad')).status).toBe('ok');
  });

  it('gives a warning by default, in which its name stays text', async () => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    await mcpTools((await scriptedServer([{ name: '\u001b[2J' }])).client);
    expect(warn.mock.calls[0][0]).toMatch('The MCP tool "\\u001b[2J" is left out');
  });
});

it('takes a recursive schema', async () => {
  const { registry, run } = await importing([taking('tree', { child: { $ref: '#' } })]);
  expect(registry.describe(formats.xml)).toMatch('tree');
  expect((await run('tree', { child: { child: {} } })).status).toBe('ok');
  expect((await run('tree', { child: { child: 1 } })).status).toBe('error');
});

it('cuts a description, and removes what a person could not see', async () => {
  const description = `Adds.\u{e0041}\u202e\u001b\n${'x'.repeat(20_000)}`;
  const { registry } = await importing([tool('a', { description })]);
  expect(registry.get('a').description).toMatch(/^Adds\.\nx{9990}…$/);
});

it.each([
  [{}, ['sequential', 'sequential']],
  [{ trustReadOnlyHint: true }, ['parallel', 'sequential']],
  [
    { trustReadOnlyHint: true, tools: { a: { parallel: false }, b: { parallel: true } } },
    ['sequential', 'parallel'],
  ],
])('under %j the modes are %j', async (options, modes) => {
  const tools = [tool('a', { annotations: { readOnlyHint: true } }), tool('b')];
  const { registry } = await importing(tools, options);
  expect(registry.toolInfos().map(({ executionMode }) => executionMode)).toEqual(modes);
});

it.each([
  [{ tools: { delte: { approval: true } } }, 'Did you mean "delete"?'],
  [{ tools: { delete: { aproval: true } } }, 'no "aproval"'],
  [{ approval: true }, 'no "approval" in the options'],
  [{ trustReadOnlyHint: 'false' }, 'must be of type boolean'],
  [{ defaults: { timeoutMs: 0 } }, 'timeoutMs must be'],
  [{ defaults: { lock: [1] } }, 'lock must give'],
  [{ cancelWaitMs: -1 }, 'cancelWaitMs must be'],
  [{ prefix: '' }, 'A prefix is text'],
])('refuses the options %j', async (options, problem) => {
  await expect(importing([tool('delete')], options)).rejects.toThrow(problem);
});

it('refuses what is not a connected client', async () => {
  await expect(mcpTools({})).rejects.toThrow('needs a Client');
  await expect(mcpTools(new Client({ name: 't', version: '1' }))).rejects.toThrow('not connected');
});
