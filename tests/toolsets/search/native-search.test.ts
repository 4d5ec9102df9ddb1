import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { formats, ToolInfo } from 'toolbind';
import { nativeSearch, withSearch } from 'toolbind/search';
import { askClaude, askGpt } from '../../../samples/search/conversations';
import { listen } from '../../hosts/mcp/connect';
import { namesOf, shop } from './shop';

/** A loopback server that plays scripted replies, and the options of a client for it. */
async function scripted(...replies) {
  const requests: Awaited<ReturnType<typeof JSON.parse>>[] = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.setHeader('content-type', 'application/json').end(JSON.stringify(replies.shift()));
  });
  const { origin } = await listen(server);
  return { requests, options: { baseURL: origin, apiKey: 'dummy', maxRetries: 0 } };
}

const use = (id, name, input) => ({
  stop_reason: 'tool_use',
  content: [{ type: 'tool_use', id, name, input }],
});
const response = (...output) => ({ id: 'resp', status: 'completed', output });
const SEARCH = {
  type: 'tool_search_call',
  execution: 'client',
  call_id: 's',
  status: 'completed',
  arguments: { query: 'cancel' },
};

it("searches and then calls through Anthropic's client", async () => {
  const { dispatcher, ran } = shop();
  const { requests, options } = await scripted(
    use('s', 'search_tools', { query: 'cancel' }),
    use('c', 'cancelOrder', { order: 7 }),
    { stop_reason: 'end_turn', content: [{ type: 'text', text: 'Cancelled.' }] },
  );
  await askClaude(new Anthropic(options), 'scripted', dispatcher, 'Cancel order 7.');
  expect(ran).toEqual(['cancelOrder 7']);
  expect(
    requests[0].tools.map((tool) => [tool.name, tool.defer_loading, tool.cache_control]),
  ).toEqual([
    ['findOrder', undefined, undefined],
    ['search_tools', undefined, { type: 'ephemeral' }],
    ['cancelOrder', true, undefined],
    ['refund', true, undefined],
  ]);
  expect(requests[2].tools).toEqual(requests[0].tools);
  expect(requests.slice(1).map(({ messages }) => messages.at(-1).content[0].content)).toEqual([
    [{ type: 'tool_reference', tool_name: 'cancelOrder' }],
    'done',
  ]);
});

it("searches and then calls through OpenAI's client", async () => {
  const { dispatcher, ran } = shop();
  const name = 'cancelOrder';
  const { requests, options } = await scripted(
    response(SEARCH),
    response({
      type: 'function_call',
      call_id: 'c',
      name,
      namespace: name,
      arguments: '{"order":7}',
    }),
    response(),
  );
  await askGpt(new OpenAI(options), 'scripted', dispatcher, 'Cancel order 7.');
  expect(ran).toEqual(['cancelOrder 7']);
  expect(requests[0].tools).toMatchObject([
    { name: 'findOrder' },
    { type: 'tool_search', execution: 'client' },
  ]);
  expect(requests.slice(1).map(({ input }) => input)).toMatchObject([
    [
      {
        type: 'tool_search_output',
        call_id: 's',
        status: 'completed',
        tools: [{ name, strict: true, defer_loading: true }],
      },
    ],
    [{ type: 'function_call_output', call_id: 'c', output: 'done' }],
  ]);
});

it("answers a streamed search, and leaves alone one that OpenAI's server ran", async () => {
  const format = nativeSearch.openaiResponses();
  const hosted = { ...SEARCH, execution: 'server', call_id: null };
  const events = [
    {
      type: 'response.output_item.added',
      output_index: 0,
      item: { ...SEARCH, status: 'in_progress', arguments: {} },
    },
    { type: 'response.output_item.done', output_index: 0, item: SEARCH },
    { type: 'response.completed', response: response(SEARCH, hosted) },
  ];
  const results = await withSearch(shop().dispatcher).dispatch(format.stream(events));
  expect(format.reply(results)).toMatchObject([{ call_id: 's', tools: [{ name: 'cancelOrder' }] }]);
});

it('answers a search that failed as incomplete', async () => {
  const reply = response({ ...SEARCH, arguments: {} });
  const answers = await withSearch(shop().dispatcher).respond(
    nativeSearch.openaiResponses(),
    reply,
  );
  expect(answers).toMatchObject([{ status: 'incomplete', tools: [] }]);
});

it('never refers Anthropic to a tool that was skipped', async () => {
  const { registry, dispatcher } = shop();
  const parameters = { type: 'object', properties: { 'a b': { type: 'string' } } };
  registry.register(new ToolInfo('cancelAll', 'Cancels everything.', parameters), () => {});
  const [view, format] = [withSearch(dispatcher), nativeSearch.anthropic({ onSkip() {} })];
  expect(namesOf(view.describe(format))).not.toContain('cancelAll');
  const [answer] = await view.respond(format, use('s', 'search_tools', { query: 'cancel' }));
  expect(answer.content[0].content).toEqual([{ type: 'tool_reference', tool_name: 'cancelOrder' }]);
});

it('refuses up front what would fail later', () => {
  const { registry, dispatcher } = shop();
  const view = withSearch(dispatcher);
  const toolOptions = () => ({ cache_control: { type: 'ephemeral' as const } });
  expect(() => view.describe(nativeSearch.anthropic({ toolOptions }))).toThrow('is deferred');
  expect(() => dispatcher.describe(nativeSearch.anthropic())).toThrow('needs withSearch');
  registry.register(
    new ToolInfo('tag', 'Sets any labels.', {
      type: 'object',
      properties: { labels: { type: 'object' } },
    }),
    () => {},
  );
  expect(() => view.describe(nativeSearch.openaiResponses({ strict: true }))).toThrow(
    /^tag cannot/,
  );
  expect(view.describe(formats.openaiResponses)).toHaveLength(2);
});
