import {
  type Attributes,
  type Context,
  context as contexts,
  diag,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type TracerProvider,
} from '@opentelemetry/api';
import { excerpt, isGeneratedId } from '../../extend';
import type { Middleware, ToolContext, ToolResult, ValidatedCall } from '../../index';

/** Options of `traceTools`. */
export interface TraceOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** Records each call's validated arguments, which may be sensitive. Default: false. */
  recordArguments?: boolean;
  /** Records the text of each result and failure, which may be sensitive. Default: false. */
  recordResults?: boolean;
}

const OPERATION = 'execute_tool';
const LONGEST_UNKNOWN_NAME = 64;

/**
 * Middleware that gives each call an `execute_tool` span, by OpenTelemetry's GenAI conventions.
 * A call that is refused gets one too.
 *
 * @example new Dispatcher({ middleware: traceTools() })
 */
export function traceTools(options: TraceOptions = {}): Middleware {
  const { tracerProvider = trace, recordArguments, recordResults } = options;
  const tracer = tracerProvider.getTracer('toolbind');
  /** The calls that reached this middleware, and so have their span. */
  const traced = new WeakSet<ToolContext>();

  function end(span: Span, result: ToolResult): void {
    const text = recordResults ? result.text : undefined;
    if (result.status === 'error') {
      span.setAttribute('error.type', result.error.code);
      span.setStatus({ code: SpanStatusCode.ERROR, message: text });
    } else if (text !== undefined) span.setAttribute('gen_ai.tool.call.result', text);
    span.end();
  }

  const middleware: Middleware = (call, context, next) => {
    traced.add(context);
    const start = { kind: SpanKind.INTERNAL, attributes: attributesOf(call, context) };
    return tracer.startActiveSpan(nameOf(context), start, parentOf(context), async (span) => {
      if (recordArguments && span.isRecording()) addArguments(span, call);
      const result = await next();
      end(span, result);
      return result;
    });
  };

  // Gives a span to each refused call. A pending one gets its own later, and a replayed one has had it.
  middleware.onResult = ({ result, replayed }, context) => {
    if (result.status !== 'error' || replayed || (context && traced.has(context))) return;
    const start = { kind: SpanKind.INTERNAL, attributes: attributesOf(result, context) };
    end(tracer.startSpan(nameOf(context), start, parentOf(context)), result);
  };

  middleware.onHandOver = () => {
    const carrier: Record<string, string> = {};
    propagation.inject(contexts.active(), carrier);
    return carrier;
  };

  return Object.assign(middleware, { hidesNothing: true } as const);
}

/** A span's name has only a real tool's name, since backends index spans by it. */
function nameOf(context: ToolContext | undefined): string {
  return context ? `${OPERATION} ${context.tool.name}` : OPERATION;
}

/** The span of the dispatcher that handed the call over, or else the active one. */
function parentOf(context: ToolContext | undefined): Context {
  const carried = context?.carried;
  return carried ? propagation.extract(contexts.active(), carried) : contexts.active();
}

/** Ids that toolbind made up are left out, as the conventions ask. */
function attributesOf(
  { id, name }: { id?: string; name: string },
  context: ToolContext | undefined,
): Attributes {
  const { conversationId, tool } = context ?? {};
  return {
    'gen_ai.operation.name': OPERATION,
    'gen_ai.tool.name': tool ? name : excerpt(name, LONGEST_UNKNOWN_NAME),
    'gen_ai.tool.type': 'function',
    ...(tool?.description && { 'gen_ai.tool.description': tool.description }),
    ...(isReal(id) && { 'gen_ai.tool.call.id': id }),
    ...(isReal(conversationId) && { 'gen_ai.conversation.id': conversationId }),
  };
}

const isReal = (id: string | undefined) => Boolean(id) && !isGeneratedId(String(id));

/** Never throws. Writing arguments runs the DTO's `toJSON` and `@Transform`, which must not fail the call. */
function addArguments(span: Span, call: ValidatedCall): void {
  try {
    span.setAttribute('gen_ai.tool.call.arguments', JSON.stringify(call.shownArguments));
  } catch (error) {
    diag.warn(`toolbind: the arguments of ${call.name} could not be recorded.`, error);
  }
}
