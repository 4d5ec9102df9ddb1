import { InMemoryTransport } from '@modelcontextprotocol/client';
import { Dispatcher } from 'toolbind';
import { mcpTools } from 'toolbind/mcp-client';
import { connectTo, text } from '../mcp/connect';

export const tool = (name, rest = {}) => ({
  name,
  description: 'A tool for a test.',
  inputSchema: { type: 'object' },
  ...rest,
});

export const taking = (name, properties, rest = {}) =>
  tool(name, { inputSchema: { type: 'object', properties, ...rest } });

/** The official client, and a server that writes its messages by hand and so can send anything. */
export async function scriptedServer(tools) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const server = {
    tools,
    received: [],
    calls: () => server.received.filter(({ method }) => method === 'tools/call'),
    list: () => ({ tools: server.tools }),
    call: ({ name }) => ({ content: text(`ran ${name}`) }),
    notify: (method, params) => far.send({ jsonrpc: '2.0', method, params }),
    change(next) {
      server.tools = next;
      return server.notify('notifications/tools/list_changed');
    },
    close: () => far.close(),
  };
  const handlers = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'scripted', version: '1.0.0' },
    }),
    'tools/list': (params) => server.list(params),
    'tools/call': (params) => server.call(params),
  };
  far.onmessage = async (message) => {
    server.received.push(message);
    if (message.id === undefined) return;
    const reply = await (async () => handlers[message.method](message.params))().then(
      (result) => ({ result: JSON.parse(JSON.stringify(result)) }),
      (error) => ({ error }),
    );
    await far.send({ jsonrpc: '2.0', id: message.id, ...reply });
  };
  return { server, client: await connectTo(near, '2025-11-25') };
}

/** A dispatcher over a scripted server's tools, with all that it reports. */
export async function importing(tools, options = {}, dispatcherOptions = {}) {
  const { server, client } = await scriptedServer(tools);
  const [problems, events] = [[], []];
  const onError = ({ message }) => problems.push(message);
  const registry = await mcpTools(client, { onError, ...options });
  const dispatcher = new Dispatcher({
    registry,
    onError: () => {},
    onEvent: (event) => events.push(event),
    ...dispatcherOptions,
  });
  const run = async (name, args = {}, settings = {}) =>
    (await dispatcher.dispatch([{ id: 'c1', name, arguments: args }], settings))[0];
  const ran = () => events.filter(({ type }) => type === 'result').map((event) => event.ran);
  return { server, client, registry, dispatcher, run, problems, events, ran };
}

export const namesIn = (registry) => registry.toolInfos().map(({ name }) => name);

/** Lets messages in memory arrive. */
export const settle = () => new Promise((resolve) => setImmediate(resolve));
