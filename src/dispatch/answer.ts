import { Refusal, ToolDefinitionError, ToolError, UnknownOutcomeError } from '../core/errors';
import { type ErrorCode, failure, type Outcome, type ToolResult } from '../core/tool-result';
import { limitText } from '../results';
import { wrongArgument } from '../runtime/messages';
import type { CallContext } from './call-context';
import type { ReceivedCall } from './look-up';
import type { Scope } from './scope';

/** A call's outcome, with what the journal and the rest of the batch need to know of it. */
export interface Answer extends Outcome {
  /** The tool was not entered, for this reason. */
  refusal?: Refusal;
  /** The call is a write that may still be running, so that no later call may follow it. */
  mayBeRunning?: boolean;
  /** Resolves when a call that was given up on has really ended: to `'unknown'` if it is lost. */
  ended?: Promise<unknown>;
  /** It is an earlier attempt's, from the journal. */
  replayed?: true;
}

/** The answer to a call that did not run because of `error`. */
export function refuse(
  call: ReceivedCall,
  error: unknown,
  context: CallContext | undefined,
  scope: Scope,
): Answer {
  const { code, message } = explain(error, call, context, scope);
  const result = failure(call.id, call.name, code, limitText(message, scope.settings.limits));
  return { result, ran: false, refusal: error instanceof Refusal ? error : undefined };
}

/** On its own, a refusal would have the model think that nothing has happened. */
export function notingEarlierStart(result: ToolResult): ToolResult {
  if (result.status !== 'error') return result;
  const refusal = /[.!?]$/.test(result.text) ? result.text : `${result.text}.`;
  const text = `${refusal} However, an earlier attempt started this call, so it may have taken effect.`;
  return failure(result.id, result.name, result.error.code, text);
}

/** The model reads only what was written for it. Any other exception goes to `onError`. */
function explain(
  error: unknown,
  { sent }: ReceivedCall,
  context: CallContext | undefined,
  scope: Scope,
): { code: ErrorCode; message: string } {
  if (error instanceof Refusal) {
    if ('cause' in error) scope.report(error.cause, sent);
    return error;
  }
  if (error instanceof UnknownOutcomeError) {
    if ('cause' in error) scope.report(error.cause, sent);
    return { code: 'tool_error', message: error.message };
  }
  if (error instanceof ToolError) return { code: 'tool_error', message: error.message };
  if (!context?.isAbort(error)) {
    try {
      const message = context && mapError(error, context, scope);
      if (message !== undefined) return { code: 'tool_error', message };
    } catch (mistake) {
      scope.report(mistake, sent);
    }
    scope.report(error, sent);
  }
  return { code: 'internal_error', message: 'The tool failed with an internal error.' };
}

function mapError(error: unknown, context: CallContext, { settings }: Scope): string | undefined {
  // That is a message for the programmer, whatever `mapError` would make of it.
  if (error instanceof ToolDefinitionError) return undefined;
  for (const map of settings.mapError) {
    const message: unknown = map(error, context);
    if (typeof message === 'string') return message;
    if (message) throw wrongArgument('mapError must return text or undefined', message);
  }
  return undefined;
}
