import { AIMessage } from '@langchain/core/messages';
import { Command, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { defineTool, Dispatcher, ToolRegistry } from 'toolbind';
import { fixedSet, mapEntry } from 'toolbind/extend';
import { langChainTools } from 'toolbind/langchain';
import { connectTo, REVISIONS, serve } from '../hosts/mcp/connect';
import { withSettleUp } from './settle-up.cjs';

const names = { describe: (infos) => infos.map(({ name }) => name) };

function shop(options = {}) {
  const ran = [];
  const tool = (name, more) =>
    defineTool({
      name,
      description: 'A tool for a test.',
      input: { type: 'object' },
      run: () => `${name} ${ran.push(name)}`,
      ...more,
    });
  const registry = ToolRegistry.of(tool('note'), tool('pay', { approval: true }));
  return { ran, dispatcher: new Dispatcher({ registry, ...options }) };
}

describe("a set of the user's own, with a step that pauses", () => {
  it('describes what it lists, and runs what it finds', async () => {
    const view = shop().dispatcher.wrap(withSettleUp);
    expect(view.describe(names)).toEqual(['settle_up']);
    expect(view.registry.get('note')).toBeUndefined();
    expect(view.runnable.describe(names)).toEqual(['note', 'pay', 'settle_up']);
    expect(await view.dispatch([{ name: 'note' }])).toMatchObject([{ text: 'note 1' }]);
  });

  it('pauses and resumes under dispatch', async () => {
    const { dispatcher, ran } = shop();
    const send = async (decisions) => {
      const calls = [{ id: 's', name: 'settle_up' }];
      const view = dispatcher.wrap(withSettleUp);
      return (await view.dispatch(calls, { idempotencyKey: 'k', decisions }))[0];
    };
    const { approval } = await send();
    expect([approval.tool, ran]).toEqual(['pay', ['note']]);
    expect((await send({ [approval.id]: true })).text).toBe('Settled: ok.');
    expect(ran).toEqual(['note', 'pay']);
  });

  it.each(REVISIONS)('asks with a form under MCP %s', async (revision) => {
    const { dispatcher, ran } = shop();
    const url = await serve(dispatcher.wrap(withSettleUp), { clientApproves: true });
    const capabilities = { elicitation: {} };
    const client = await connectTo(new StreamableHTTPClientTransport(url), revision, {
      capabilities,
    });
    client.setRequestHandler('elicitation/create', ({ params }) => {
      ran.push(params.message.split('?')[0]);
      return { action: 'accept', content: {} };
    });
    const { content } = await client.callTool({ name: 'settle_up', arguments: {} });
    expect([content[0].text, ran]).toEqual(['Settled: ok.', ['note', 'Allow pay', 'pay']]);
  });

  it('interrupts under LangGraph', async () => {
    const { dispatcher, ran } = shop();
    const tools = langChainTools(dispatcher.wrap(withSettleUp), { idempotencyKey: 'chat' });
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('tools', new ToolNode(tools))
      .addEdge('__start__', 'tools')
      .compile({ checkpointer: new MemorySaver() });
    const send = (input) => graph.invoke(input, { configurable: { thread_id: 't' } });
    const tool_calls = [{ id: 's', name: 'settle_up', args: {} }];

    const paused = await send({ messages: [new AIMessage({ content: '', tool_calls })] });
    const { id, approval } = paused.__interrupt__[0].value;
    expect([approval.tool, ran]).toEqual(['pay', ['note']]);
    const { messages } = await send(new Command({ resume: { [id]: true } }));
    expect([messages.at(-1).text, ran]).toEqual(['Settled: ok.', ['note', 'pay']]);
  });
});

describe('a stand-in', () => {
  const via = mapEntry(
    defineTool({ name: 'via', description: 'Calls another tool.', run: () => 'not unwrapped' }),
    (tool) => ({ ...tool, standsFor: (call) => ({ ...call, ...call.arguments }) }),
  );
  const withVia = (tools) => ({
    list: () => [via],
    find: (name) => fixedSet([via]).find(name) ?? tools.find(name),
  });
  const callVia = (name) => ({ id: name, name: 'via', arguments: { name, arguments: {} } });

  it('shows hooks and events the real call, and answers under the name that was sent', async () => {
    const [authorize, onEvent] = [jest.fn(() => true), jest.fn()];
    const view = shop({ authorize, onEvent }).dispatcher.wrap(withVia);
    expect(await view.dispatch([callVia('note')])).toMatchObject([{ name: 'via', text: 'note 1' }]);
    expect([...authorize.mock.calls, ...onEvent.mock.calls].map(([{ name }]) => name)).toEqual(
      Array(4).fill('note'),
    );
    expect((await view.inspect(callVia('pay'))).status).toBe('pending');
  });

  it('cannot reach what a later filter hides', async () => {
    const view = shop().dispatcher.wrap(withVia).filter(/pay/).with({});
    expect(await view.dispatch([callVia('note')])).toMatchObject([
      { error: { code: 'unknown_tool' } },
    ]);
  });
});
