import { scripted, tool } from './scripts';
import { join } from 'node:path';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { Dispatcher } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';
import { traceTools } from 'toolbind/opentelemetry';
import { describeWithRedis, useRedis } from '../../support/redis-server';
import { describeSpec } from '../../support/child-process';
import { connectTo, REVISIONS, serve } from '../../hosts/mcp/connect';

describe.each(REVISIONS)('over MCP %s', (revision) => {
  async function runOver(view, code, options) {
    const transport = new StreamableHTTPClientTransport(await serve(view, options));
    const client = await connectTo(transport, revision, { capabilities: { elicitation: {} } });
    const forms = [];
    client.setRequestHandler('elicitation/create', ({ params }) => {
      forms.push(params.message.split('?')[0]);
      return { action: forms.length === 2 ? 'decline' : 'accept', content: {} };
    });
    const { content } = await client.callTool({ name: 'run_code', arguments: { code } });
    return { forms, text: content[0].text };
  }

  it('the user is asked about each call of a script', async () => {
    const { view, ran } = scripted();
    const code =
      'for (const id of [1, 2, 3]) await tools.refund({ id }).catch(() => tools.mail({ id }))';
    const { forms } = await runOver(view, code, { clientApproves: true });
    expect([forms, ran]).toEqual([
      Array(3).fill('Allow refund'),
      ['refund 1', 'mail 2', 'refund 3'],
    ]);
  });

  it.each([
    ['refund', /does not take from this client[^]*- mail/],
    ['photo', /runs in the client[^]*- mail/],
  ])('a call to %s that nobody can decide on is denied', async (name, words) => {
    const { view } = scripted({ tools: [tool('photo', () => {}, { external: true })] });
    const code = `await tools.mail({ id: 1 }); await tools.${name}({ id: 2 })`;
    expect(await runOver(view, code)).toEqual({ forms: [], text: expect.stringMatching(words) });
  });
});

it("a call's span is under its script's", async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new BasicTracerProvider({
    spanProcessors: [new SimpleSpanProcessor(exporter)],
  });
  const { run } = scripted({ middleware: traceTools({ tracerProvider }) });
  for (const id of [1, 2]) await run(`await tools.mail({ id: ${id} })`);
  const [first, firstScript, second, secondScript] = exporter.getFinishedSpans();
  expect([first, second].map((span) => [span.name, span.parentSpanContext.spanId])).toEqual(
    [firstScript, secondScript].map((span) => ['execute_tool mail', span.spanContext().spanId]),
  );
});

describeWithRedis('beside a ToolQueue', () => {
  const server = useRedis();

  it('the script stays in its process, and its calls go to the workers', async () => {
    const connection = { url: server.url };
    const queue = new ToolQueue('tools', { connection });
    const [here, there] = [scripted({ middleware: queue.middleware }), scripted()];
    const worker = createToolWorker('tools', new Dispatcher({ registry: there.registry }), {
      connection,
    });
    const { text } = await here.run('return tools.mail({ id: 1 })');
    await Promise.all([queue.close(), worker.close()]);
    expect([text, here.ran, there.ran]).toEqual(['{"id":1}', [], ['mail 1']]);
  });

  it("the script gets a worker's whole value, however the worker would cut it for a model", async () => {
    const connection = { url: server.url };
    const queue = new ToolQueue('long', { connection });
    const tools = [tool('all', () => Array(11).fill('x'.repeat(1e5)))];
    const { run, registry } = scripted({ tools, middleware: queue.middleware });
    const worker = createToolWorker('long', new Dispatcher({ registry }), { connection });
    const { text } = await run('return (await tools.all({ id: 1 })).length');
    await Promise.all([queue.close(), worker.close()]);
    expect(text).toBe('11');
  });
});

describeSpec(join(__dirname, 'frameworks.spec.mjs'));
