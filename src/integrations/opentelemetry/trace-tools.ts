import {
  type Attributes,
  diag,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type TracerProvider,
} from '@opentelemetry/api';
import type { Middleware } from '../../core/middleware';
import { isGeneratedId, type ValidatedCall } from '../../core/tool-call';
import type { ToolContext } from '../../core/tool-context';
import { toPlain } from '../../results';

export interface TraceOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** Records each call's validated arguments, which may be sensitive. Default: false. */
  recordArguments?: boolean;
  /** Records the text of each result and failure, which may be sensitive. Default: false. */
  recordResults?: boolean;
}

/**
 * Middleware that runs each call in an `execute_tool` span, by OpenTelemetry's GenAI conventions.
 *
 * @example new Dispatcher({ middleware: traceTools() })
 */
export function traceTools(options: TraceOptions = {}): Middleware {
  const { tracerProvider = trace, recordArguments, recordResults } = options;
  const tracer = tracerProvider.getTracer('toolbind');
  return (call, context, next) => {
    const start = { kind: SpanKind.INTERNAL, attributes: attributesOf(call, context) };
    return tracer.startActiveSpan(`execute_tool ${call.name}`, start, async (span) => {
      if (recordArguments && span.isRecording()) addArguments(span, call);
      const result = await next();
      const text = recordResults ? result.text : undefined;
      if (result.status === 'error') {
        span.setAttribute('error.type', result.error.code);
        span.setStatus({ code: SpanStatusCode.ERROR, message: text });
      } else if (text !== undefined) span.setAttribute('gen_ai.tool.call.result', text);
      span.end();
      return result;
    });
  };
}

/** The conventions want only real ids, never ones that toolbind made up. */
function attributesOf({ id, name }: ValidatedCall, context: ToolContext): Attributes {
  const { conversationId, tool } = context;
  return {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.type': 'function',
    ...(tool.description && { 'gen_ai.tool.description': tool.description }),
    ...(id && { 'gen_ai.tool.call.id': id }),
    ...(conversationId &&
      !isGeneratedId(String(conversationId)) && { 'gen_ai.conversation.id': conversationId }),
  };
}

/** Writing them down runs the DTO's `toJSON` and `@Transform`, whose failure is not the call's. */
function addArguments(span: Span, call: ValidatedCall): void {
  try {
    span.setAttribute('gen_ai.tool.call.arguments', JSON.stringify(toPlain(call.arguments)));
  } catch (error) {
    diag.warn(`toolbind: the arguments of ${call.name} could not be recorded.`, error);
  }
}
