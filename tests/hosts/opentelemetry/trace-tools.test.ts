import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Exclude, Transform } from 'class-transformer';
import { IsString } from 'class-validator';
import { Dispatcher, Param, Tool, ToolRegistry } from 'toolbind';
import { traceTools } from 'toolbind/opentelemetry';
import { createDispatcher } from '../../../samples/order-support/dispatcher';
import { callsTo, shop } from '../../dispatch/journal/shop';
import { describeWithRedis } from '../../support/redis-server';
import { useFleet } from '../bullmq/fleet';
import { connectTo, deferred, dispatcherOf, REVISIONS, serve } from '../mcp/connect';

function recorder() {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  return { provider, spans: () => exporter.getFinishedSpans() };
}

let spans;
beforeAll(() => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
});
beforeEach(() => {
  const global = recorder();
  trace.setGlobalTracerProvider(global.provider);
  spans = global.spans;
});
afterEach(() => {
  trace.disable();
  jest.useRealTimers();
});

const find = (id) => ({ name: 'findOrder', arguments: { id } });
const orders = (options = {}) => createDispatcher({ middleware: traceTools(options) });
const named = (name) => spans().find((span) => span.name === name);
const parentOf = (name) =>
  spans().find((span) => span.spanContext().spanId === named(name).parentSpanContext?.spanId)?.name;

const summary = () => spans().map(({ name, attributes }) => [name, attributes['error.type']]);

describe('traceTools', () => {
  it('writes a span by the GenAI conventions, with no arguments or result', async () => {
    await orders().dispatch([{ id: 'call_1', ...find('A-1042') }], { conversationId: 'chat-9' });
    expect(spans()).toMatchObject([
      {
        name: 'execute_tool findOrder',
        kind: SpanKind.INTERNAL,
        status: { code: SpanStatusCode.UNSET },
        instrumentationScope: { name: 'toolbind' },
      },
    ]);
    expect(spans()[0].attributes).toEqual({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'findOrder',
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.description':
        'Looks up one order by its number. Use it before changing an order.',
      'gen_ai.tool.call.id': 'call_1',
      'gen_ai.conversation.id': 'chat-9',
    });
  });

  it('gives no id that the provider or caller did not give', async () => {
    await orders().dispatch([find('A-1042'), { id: '', ...find('A-1043') }]);
    const ids = spans().map((span) => Object.keys(span.attributes).filter((k) => /id$/.test(k)));
    expect(ids).toEqual([[], []]);
  });

  it.each([
    [{ recordArguments: true }, '{"sku":"LAMP-7"}', undefined],
    [{ recordResults: true }, undefined, '12'],
  ])('records with %j only what was asked for', async (options, args, result) => {
    await orders(options).dispatch([{ name: 'checkStock', arguments: '{ "sku": "LAMP-7" }' }]);
    const { attributes } = spans()[0];
    expect(attributes['gen_ai.tool.call.arguments']).toBe(args);
    expect(attributes['gen_ai.tool.call.result']).toBe(result);
  });

  it.each([
    [{}, undefined],
    [{ recordResults: true }, 'No order A-9999.'],
  ])('marks a failure with its code, and with %j has the message %j', async (options, message) => {
    await orders(options).dispatch([find('A-9999')]);
    const { status, attributes } = spans()[0];
    expect(status).toEqual({ code: SpanStatusCode.ERROR, message });
    expect(attributes['error.type']).toBe('tool_error');
    expect(Object.keys(attributes)).not.toContain('gen_ai.tool.call.result');
  });

  describe('with a DTO', () => {
    async function logIn(decorator) {
      class Login {
        @IsString() user: string;
        @IsString() @decorator password: string;
      }
      class Accounts {
        @Tool('Logs a user in.')
        logIn(@Param() login: Login) {
          login.user = 'changed';
          return login.password.length;
        }
      }
      const middleware = traceTools({ recordArguments: true });
      const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Accounts), middleware });
      const call = { name: 'logIn', arguments: { user: 'ann', password: 'hunter2' } };
      expect(await dispatcher.dispatch([call])).toMatchObject([{ status: 'ok', value: 7 }]);
      return spans()[0].attributes['gen_ai.tool.call.arguments'];
    }

    it('records the arguments as the tool got them, without what is excluded', async () => {
      expect(await logIn(Exclude({ toPlainOnly: true }))).toBe('{"user":"ann"}');
    });

    it('still runs the call when its arguments cannot be written down', async () => {
      const broken = Transform(({ value }) => value.missing(), { toPlainOnly: true });
      expect(await logIn(broken)).toBeUndefined();
    });
  });

  it("sits between the caller's span and the tool's own, also in parallel", async () => {
    const [tracer, bothStarted] = [trace.getTracer('app'), deferred()];
    const readA = () => bothStarted.then(() => tracer.startSpan('query A').end());
    const readB = async () => bothStarted.resolve(tracer.startSpan('query B').end());
    const dispatcher = dispatcherOf({ readA, readB }, { middleware: traceTools() });
    await tracer.startActiveSpan('turn', async (turn) => {
      await dispatcher.dispatch([{ name: 'readA' }, { name: 'readB' }]);
      turn.end();
    });
    expect(['query A', 'query B'].map(parentOf)).toEqual([
      'execute_tool readA',
      'execute_tool readB',
    ]);
    expect(['execute_tool readA', 'execute_tool readB'].map(parentOf)).toEqual(['turn', 'turn']);
  });

  it('leaves a masked exception to onError, which runs inside the span', async () => {
    const run = () => Promise.reject(new RangeError('password=hunter2'));
    const middleware = traceTools({ recordResults: true });
    const onError = (error) => trace.getActiveSpan().recordException(error);
    await dispatcherOf({ run }, { middleware, onError: () => {} }).dispatch([{ name: 'run' }]);
    await dispatcherOf({ run }, { middleware, onError }).dispatch([{ name: 'run' }]);
    const [{ attributes, status, events }, recorded] = spans();
    expect(attributes['error.type']).toBe('internal_error');
    expect(JSON.stringify([attributes, status, events])).not.toContain('hunter2');
    expect(recorded.events[0].attributes['exception.type']).toBe('RangeError');
  });

  it.each([
    ['timeout', () => jest.advanceTimersByTimeAsync(60_000)],
    ['aborted', (controller) => controller.abort()],
  ])('ends the span of a tool that never returns as %s', async (code, interrupt) => {
    jest.useFakeTimers();
    const [started, controller] = [deferred(), new AbortController()];
    const hang = () => new Promise(started.resolve);
    const results = dispatcherOf({ hang }, { middleware: traceTools() }).dispatch(
      [{ name: 'hang' }],
      { signal: controller.signal },
    );
    await started;
    await interrupt(controller);
    await results;
    await jest.advanceTimersByTimeAsync(0);
    expect(spans().map((span) => span.attributes['error.type'])).toEqual([code]);
  });

  it("writes one span for each refused call, under the caller's", async () => {
    await trace.getTracer('app').startActiveSpan('turn', async (turn) => {
      await orders().dispatch([{ name: 'missing' }, { name: 'findOrder' }, find('A-1042')]);
      turn.end();
    });
    expect(summary()).toEqual([
      ['execute_tool', 'unknown_tool'],
      ['execute_tool findOrder', 'invalid_arguments'],
      ['execute_tool findOrder', undefined],
      ['turn', undefined],
    ]);
    expect(['execute_tool', 'execute_tool findOrder'].map(parentOf)).toEqual(['turn', 'turn']);
    expect(spans()[0].status).toEqual({ code: SpanStatusCode.ERROR });
  });

  it("keeps a made-up name out of the span's name, and short in its attribute", async () => {
    await orders().dispatch([{ name: 'x'.repeat(10_000) }]);
    expect(spans()[0].name).toBe('execute_tool');
    expect(spans()[0].attributes).toEqual({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': `${'x'.repeat(64)}…`,
      'gen_ai.tool.type': 'function',
      'error.type': 'unknown_tool',
    });
  });

  it.each([
    [true, undefined],
    [false, 'denied'],
  ])('writes one span for a call that pauses, gets %p and is replayed', async (refund, code) => {
    const { dispatch } = shop({ middleware: traceTools() });
    await dispatch(callsTo('refund'), { idempotencyKey: 'k' });
    expect(spans()).toEqual([]);
    const resume = { idempotencyKey: 'k', decisions: { refund } };
    for (let n = 0; n < 2; n++) await dispatch(callsTo('refund'), resume);
    expect(summary()).toEqual([['execute_tool refund', code]]);
  });

  it('uses the provider that it is given', async () => {
    const own = recorder();
    await orders({ tracerProvider: own.provider }).dispatch([find('A-1042')]);
    expect([own.spans().length, spans().length]).toEqual([1, 0]);
  });

  it('works before an SDK is registered, and traces from then on', async () => {
    trace.disable();
    const [dispatcher, late] = [orders({ recordArguments: true }), recorder()];
    expect(await dispatcher.dispatch([find('A-1042')])).toMatchObject([{ status: 'ok' }]);
    trace.setGlobalTracerProvider(late.provider);
    await dispatcher.dispatch([find('A-1042')]);
    expect(late.spans()).toHaveLength(1);
  });

  it.each(REVISIONS)('continues the trace of an MCP client of %s', async (revision) => {
    const url = await serve(orders(), { openTelemetry: true });
    const client = await connectTo(new StreamableHTTPClientTransport(url), revision);
    const traceId = '0af7651916cd43dd8448eb211c80319c';
    const _meta = { traceparent: `00-${traceId}-b7ad6b7169203331-01` };
    await client.callTool({ ...find('A-1042'), _meta });
    const span = named('execute_tool findOrder');
    expect(span.spanContext().traceId).toBe(traceId);
    expect(Object.keys(span.attributes)).not.toContain('gen_ai.conversation.id');
  });
});

describeWithRedis('traceTools on a worker', () => {
  const { caller, worker } = useFleet();

  it.each([
    ['runs', true, undefined],
    ['refuses', false, 'denied'],
  ])("continues the caller's trace for a call that it %s", async (_, isAllowed, code) => {
    const own = recorder();
    const middleware = traceTools({ tracerProvider: own.provider });
    worker({ middleware, authorize: () => isAllowed });
    await caller().dispatcher.with({ middleware: traceTools() }).dispatch(callsTo('note'));
    const { traceId, spanId } = named('execute_tool note').spanContext();
    expect(own.spans()).toMatchObject([{ parentSpanContext: { traceId, spanId, isRemote: true } }]);
    expect(own.spans()[0].attributes['error.type']).toBe(code);
    expect(summary()).toEqual([['execute_tool note', code]]);
  });
});
