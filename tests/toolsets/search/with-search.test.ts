import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { withSearch } from 'toolbind/search';
import { connectTo, REVISIONS, serve, text } from '../../hosts/mcp/connect';
import { namesOf, shop } from './shop';

const search = (query) => ({ name: 'search_tools', arguments: { query } });
const via = (name, args: unknown = { order: 1 }) => ({
  name: 'call_tool',
  arguments: { name, arguments: args },
});
const outcomes = (results) => results.map(({ status, error }) => error?.code ?? status);

it('describes the kept tools and its own two, and finds only the others', async () => {
  const view = withSearch(shop().dispatcher, { keep: /^find/ });
  expect(namesOf(view.describe(formats.anthropic))).toEqual([
    'call_tool',
    'findOrder',
    'search_tools',
  ]);
  const [found, none] = await view.dispatch([search('cancel an order'), search('weather')]);
  expect(namesOf(JSON.parse(found.text))).toEqual(['cancelOrder', 'refund']);
  expect(JSON.parse(found.text)[0].parameters.required).toEqual(['order']);
  expect(none.text).toMatch(/^No tool matches/);
});

it.each(['openaiChat', 'openaiResponses', 'anthropic', 'bedrock', 'gemini'])(
  'can be described strictly to %s',
  (name) => {
    const tools = withSearch(shop().dispatcher).describe(formats[name], { strict: true });
    expect(JSON.stringify(tools)).toContain('as a JSON object');
  },
);

it('shows hooks the real call, and answers under the name that the model used', async () => {
  const authorize = jest.fn(() => true);
  const { dispatcher, ran } = shop({ authorize });
  const asText = {
    name: 'call_tool',
    arguments: JSON.stringify(via('findOrder', '{"order":2}').arguments),
  };
  const results = await withSearch(dispatcher).dispatch([via('cancelOrder'), asText]);
  expect(namesOf(results)).toEqual(['call_tool', 'call_tool']);
  expect(namesOf(authorize.mock.calls.map((args: unknown[]) => args[0]))).toEqual([
    'cancelOrder',
    'findOrder',
  ]);
  expect(ran).toEqual(['cancelOrder 1', 'findOrder 2']);
});

it.each(['<order>7</order>', '{"order": 7}'])('reads %s inside a call in XML', async (args) => {
  const { dispatcher, ran } = shop();
  const reply = `<function_calls><invoke><tool_name>call_tool</tool_name><parameters><name>cancelOrder</name><arguments>${args}</arguments></parameters></invoke></function_calls>`;
  await withSearch(dispatcher).respond(formats.xml, reply);
  expect(ran).toEqual(['cancelOrder 7']);
});

it.each([
  { name: 'cancelOrder', order: 1 },
  { name: 'cancelOrder', arguments: { order: 1 }, dryRun: true },
  { arguments: { order: 1 } },
  via('call_tool', via('cancelOrder').arguments).arguments,
  '{"name":"cancelOrder","name":"findOrder","arguments":{"order":1}}',
])('runs nothing for the unclear call %j', async (args) => {
  const { dispatcher, ran } = shop();
  const [result] = await withSearch(dispatcher).dispatch([{ name: 'call_tool', arguments: args }]);
  expect([result.status, ran]).toEqual(['error', []]);
});

it('treats a call_tool that was cut off as it does a direct call', async () => {
  const { dispatcher, ran } = shop();
  const cut = { name: 'call_tool', arguments: '{"name":"cancelOrder","arguments":{"ord' };
  const direct = shop();
  const expected = await direct.dispatcher.dispatch([
    { name: 'cancelOrder', arguments: { order: 1 } },
    { name: 'cancelOrder', arguments: '{"ord' },
  ]);
  const results = await withSearch(dispatcher).dispatch([via('cancelOrder'), cut]);
  expect([outcomes(results), ran]).toEqual([outcomes(expected), direct.ran]);
});

it.each([
  ['before', (dispatcher) => withSearch(dispatcher.filter(/Order/))],
  ['after', (dispatcher) => withSearch(dispatcher).filter(/Order/)],
])('neither finds nor runs a tool that a filter %s it hides', async (_, viewOf) => {
  const calls = [search('refund'), via('refund'), via('refun')];
  const results = await viewOf(shop().dispatcher).dispatch(calls);
  expect(outcomes(results)).toEqual(['ok', 'unknown_tool', 'unknown_tool']);
  expect(results[0].text + results[2].text).not.toContain('refund');
});

it("shows and enforces a view's narrowing", async () => {
  const view = withSearch(shop().dispatcher).narrow('cancelOrder', { allow: { order: [5] } });
  const [found, call] = await view.dispatch([search('cancel'), via('cancelOrder')]);
  expect(found.text).toContain('"enum":[5]');
  expect(outcomes([call])).toEqual(['invalid_arguments']);
});

describe.each(REVISIONS)('over MCP %s', (revision) => {
  it('asks the user about a call behind call_tool', async () => {
    const { dispatcher, ran } = shop();
    const url = await serve(withSearch(dispatcher), { clientApproves: true });
    const client = await connectTo(new StreamableHTTPClientTransport(url), revision, {
      capabilities: { elicitation: {} },
    });
    const shown: string[] = [];
    client.setRequestHandler('elicitation/create', ({ params }) => {
      shown.push(params.message);
      return { action: 'accept', content: {} };
    });
    expect(namesOf((await client.listTools()).tools)).toEqual(['call_tool', 'search_tools']);
    expect((await client.callTool(search('money'))).content).toEqual(
      text(expect.stringContaining('refund')),
    );
    expect((await client.callTool(via('refund'))).content).toEqual(text('done'));
    expect([shown, ran]).toEqual([[expect.stringMatching(/^Allow refund\?/)], ['refund 1']]);
    expect(await client.callTool(via('nothing'))).toMatchObject({ isError: true });
  });
});

function viewOver(infos, limits = {}) {
  const registry = ToolRegistry.of();
  for (const info of infos) registry.register(info, () => 'ok');
  return withSearch(new Dispatcher({ registry, limits }));
}

it.each([
  'get_order list_customers create_invoice',
  'select:get_order,list_customers,create_invoice',
  'I need `get_order`, list_customers and create_invoice',
])('gives first the tools that %j names', async (query) => {
  const named = ['get_order', 'list_customers', 'create_invoice'];
  const rivals = [1, 2, 3, 4, 5].map((n) => `create_customer_invoice_list_${n}`);
  const about = (name) =>
    rivals.includes(name) ? 'Lists and creates invoices of customers.' : 'A tool for a test.';
  const view = viewOver([...rivals, ...named].map((name) => new ToolInfo(name, about(name))));
  const [{ text }] = await view.dispatch([search(query)]);
  expect(namesOf(JSON.parse(text)).slice(0, 3)).toEqual(named);
});

it.each([
  [10, { properties: { p0: { type: 'string' } }, required: ['p0'] }],
  [200, undefined],
])('shows every hit beside one with %d long parameters', async (count, parameters) => {
  const property = { type: 'string', description: 'x'.repeat(1000) };
  const properties = Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`p${n}`, property]),
  );
  const small = { type: 'object', properties: { id: { type: 'string', description: 'The id.' } } };
  const infos = [
    new ToolInfo('order', 'Does something to orders.', {
      type: 'object',
      properties,
      required: ['p0'],
    }),
    ...['orderA', 'orderB'].map((name) => new ToolInfo(name, 'Does something to orders.', small)),
  ];
  const [{ text, value }] = await viewOver(infos, { maxResultChars: 2000 }).dispatch([
    search('order'),
  ]);
  const [huge, ...others] = JSON.parse(text);
  expect(huge).toMatchObject({
    name: 'order',
    note: expect.stringMatching(/^Shortened/),
    ...(parameters && { parameters }),
  });
  expect(others.map((hit) => hit.parameters)).toEqual([small, small]);
  expect(value[0].parameters.properties).toEqual(properties);
});
