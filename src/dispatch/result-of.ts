import { types } from 'node:util';
import { Refusal, ToolDefinitionError } from '../core/errors';
import { failure, type ToolResult } from '../core/tool-result';
import { render } from '../results';
import type { MaybePromise } from '../runtime/promises';
import { type NestedOptions, PARENT } from './call-context';
import type { PreparedCall } from './prepare';
import type { Scope } from './scope';

/** The result for what a tool gave. If that cannot be shown, the model still learns that it ran. */
export function resultOf(
  call: PreparedCall,
  value: unknown,
  scope: Scope,
): MaybePromise<ToolResult> {
  const isError = value instanceof Error || types.isNativeError(value);
  if (isError) return written(call, value, undefined, scope);
  if (call.tool.checkOutput) return checked(call, value, scope);
  return written(call, value, toModelOf(call, scope), scope);
}

function toModelOf({ tool }: PreparedCall, { options }: Scope) {
  return ((options as NestedOptions)[PARENT]?.step && tool.toStep) || tool.toModel;
}

async function checked(call: PreparedCall, returned: unknown, scope: Scope): Promise<ToolResult> {
  const { id, name, sent, tool } = call;
  let value: unknown;
  try {
    value = await tool.checkOutput!(returned, scope.settings.limits);
  } catch (error) {
    // The problems quote the value, of which the model may see only what is declared.
    const problem =
      error instanceof Refusal
        ? new ToolDefinitionError(
            `The result of "${name}" is not its declared output. ${error.message}`,
          )
        : error;
    scope.report(problem, sent);
    return failure(id, name, 'internal_error', 'The tool ran, but its result was not as declared.');
  }
  return written(call, value, toModelOf(call, scope), scope);
}

function written(
  { id, name, sent }: PreparedCall,
  value: unknown,
  toModel: ((value: unknown) => unknown) | undefined,
  scope: Scope,
): ToolResult {
  try {
    const rendered = render(toModel ? toModel(value) : value, scope.settings.limits);
    if ('error' in rendered) return failure(id, name, 'tool_error', rendered.error);
    const { text, content } = rendered;
    return content
      ? { id, name, text, status: 'ok', value, content }
      : { id, name, text, status: 'ok', value };
  } catch (error) {
    scope.report(error, sent);
    return failure(
      id,
      name,
      'internal_error',
      'The tool ran, but its result could not be written down.',
    );
  }
}
