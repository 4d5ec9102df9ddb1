// What the model reads of a value that a tool gave, or of an exception.
import { types } from 'node:util';
import { Refusal, ToolDefinitionError, ToolError, UnknownOutcomeError } from '../core/errors';
import { type CallResult, type ErrorCode, failure, type ToolResult } from '../core/tool-result';
import { limitResult, limitText, nullNote, render } from '../results';
import { wrongArgument } from '../runtime/messages';
import { droppedNullsOf } from '../schema/read-arguments';
import type { Call } from './call';
import { Closing, Trouble, withNote } from './refusals';

export const isError = (value: unknown) => value instanceof Error || types.isNativeError(value);

/** The result for what a tool gave. If that cannot be shown, the model still learns that it ran. */
export async function resultOfValue(call: Call, returned: unknown): Promise<CallResult> {
  const { name, settings } = call;
  const tool = call.tool!;
  if (isError(returned)) return written(call, returned, undefined);
  let value = returned;
  try {
    if (tool.checkOutput) value = await tool.checkOutput(returned, settings.limits);
  } catch (error) {
    // Only `onError` gets the problems: they quote the value, which the model may not see whole.
    const problem = (cause: Refusal) =>
      new ToolDefinitionError(
        `The result of "${name}" is not its declared output. ${cause.message}`,
      );
    call.report(error instanceof Refusal ? problem(error) : error);
    return ranAndFailed(
      call,
      'internal_error',
      'The tool ran, but its result was not as declared.',
    );
  }
  const result = written(call, value, (call.isForTool && tool.toStep) || tool.toModel);
  // Tell the model of a null that was left out, or it may believe that it has cleared something.
  const dropped = call.isWrite ? droppedNullsOf(call.context) : [];
  return dropped.length > 0 ? withNote(result, nullNote(dropped)) : result;
}

function written(
  call: Call,
  value: unknown,
  toModel: ((value: unknown) => unknown) | undefined,
): CallResult {
  const { id, name } = call;
  try {
    const rendered = render(toModel ? toModel(value) : value, call.resultLimits);
    if ('error' in rendered) return ranAndFailed(call, 'tool_error', masked(call, rendered.error));
    const [text, content] = [masked(call, rendered.text), rendered.content];
    return content
      ? { id, name, text, status: 'ok', value, content, ran: true }
      : { id, name, text, status: 'ok', value, ran: true };
  } catch (error) {
    call.report(error);
    return ranAndFailed(
      call,
      'internal_error',
      'The tool ran, but its result could not be written down.',
    );
  }
}

function ranAndFailed(
  { id, name }: Pick<Call, 'id' | 'name'>,
  code: ErrorCode,
  text: string,
): CallResult {
  return { ...failure(id, name, code, text), ran: true };
}

/**
 * A result that arrives late, from a receipt or from `reconcile`. Middleware, which might have
 * redacted it, has not seen it. So unless all of it hides nothing, the model is told only how the
 * call ended.
 */
export function outsideItsAttempt(call: Call, result: CallResult): CallResult {
  const { middleware, limits } = call.settings;
  if (!middleware.every((layer) => layer.hidesNothing)) return withoutItsValue(result);
  const maxResultChars = call.isForTool ? undefined : call.tool?.maxLateResultChars;
  return maxResultChars ? limitResult(result, { ...limits, maxResultChars }) : result;
}

/** A result from `reconcile`. If the call ran in a worker, that one's middleware has not seen it either. */
export function reconciled(call: Call, result: CallResult): CallResult {
  const mayBeRemote = call.settings.middleware.some((layer) => 'withdraw' in layer);
  return mayBeRemote ? withoutItsValue(result) : outsideItsAttempt(call, result);
}

/** Only how a call ended. */
export function withoutItsValue(result: CallResult): CallResult {
  const { id, name } = result;
  if (result.ran !== true) return result;
  if (result.status === 'error') {
    return ranAndFailed(result, result.error.code, 'The call ran and failed.');
  }
  const text = 'The call ran and succeeded. Its result is not available.';
  return { id, name, text, status: 'ok', value: text, ran: true };
}

/** The model reads only what was written for it. Any other exception goes to `onError`. */
export function resultOfError(
  call: Call,
  error: unknown,
): { result: ToolResult; isUnexpected: boolean } {
  const readable = explain(error, call);
  const { code, message } = readable ?? {
    code: 'internal_error',
    message: 'The tool failed with an internal error.',
  };
  const text = limitText(masked(call, message), call.resultLimits);
  return { result: failure(call.id, call.name, code, text), isUnexpected: !readable };
}

/** The result of a call that `error` kept from running, and whether that leaves the call open. */
export function resultOfRefusal(
  call: Call,
  error: unknown,
  { isOfMiddleware = false } = {},
): CallResult {
  const { result, isUnexpected } = resultOfError(call, error);
  const isRetryable = leavesOpen(call, error, isUnexpected, isOfMiddleware);
  return { ...result, ran: false, ...(isRetryable && { retryable: true }) };
}

/** Whether a refusal is only this attempt's trouble, so that a repeat may still run the call. */
function leavesOpen(
  call: Call,
  error: unknown,
  isUnexpected: boolean,
  isOfMiddleware: boolean,
): boolean {
  if (error instanceof Closing) return false;
  if (error instanceof Trouble) return true;
  const { record } = call;
  // A step is not tried again, since its tool goes on from the refusal. Nor may it lose a pause.
  if (call.isStep && !record?.shown) return false;
  if (isUnexpected || (error instanceof Refusal && error.retryable)) return true;

  // This caller may not make the call, or this view lacks the tool. The first attempt had both.
  const isOfCaller = error instanceof Refusal && error.isOfCaller;
  if (isOfCaller && !isOfMiddleware && call.isRepeat) return true;
  // Only a valid decision ends a pause.
  return record?.status === 'pending' && call.decision === undefined;
}

function explain(error: unknown, call: Call): { code: ErrorCode; message: string } | undefined {
  if (error instanceof Refusal || error instanceof UnknownOutcomeError) {
    if ('cause' in error) call.report(error.cause);
    return { code: error instanceof Refusal ? error.code : 'tool_error', message: error.message };
  }
  if (error instanceof ToolError) return { code: 'tool_error', message: error.message };
  if (call.tool && call.context.isAbort(error)) return undefined;
  try {
    const message = call.tool && mapError(error, call);
    if (message !== undefined) return { code: 'tool_error', message };
  } catch (mistake) {
    call.report(mistake);
  }
  call.report(error);
  return undefined;
}

function mapError(error: unknown, { settings, context }: Call): string | undefined {
  // A definition error is for the programmer, so `mapError` cannot pass it to the model.
  if (error instanceof ToolDefinitionError) return undefined;
  for (const map of settings.mapError) {
    const message: unknown = map(error, context);
    if (typeof message === 'string') return message;
    if (message) throw wrongArgument('mapError must return text or undefined', message);
  }
  return undefined;
}

const masked = ({ secrets }: Call, message: string) => secrets?.inText(message) ?? message;
