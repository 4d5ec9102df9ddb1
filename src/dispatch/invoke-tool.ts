import { type MaybePromise } from '../core/maybe-promise';
import type { ToolResult } from '../core/tool-result';
import { finalValue, render } from '../results';
import { ABORTED } from './refusals';
import { resolveService } from './resolve-service';
import type { Step } from './step';

/** Resolve, invoke, render. Never throws. */
export function invokeTool(step: Step): MaybePromise<ToolResult> {
  try {
    const service = resolveService(step);
    if (!(service instanceof Promise)) return invokeOn(service, step);
    return service
      .then((instance) => invokeOn(instance, step))
      .catch((error: unknown) => step.failed(error));
  } catch (error) {
    return step.failed(error);
  }
}

function invokeOn(instance: unknown, step: Step): MaybePromise<ToolResult> {
  if (!step.mayStart) return step.failed(ABORTED);
  step.started = true;
  const value = finalValue(step.tool.invoke(instance, step.args, step.context));
  if (!(value instanceof Promise)) return renderResult(step, value);
  return value.then(
    (settled) => renderResult(step, settled),
    (error: unknown) => step.failed(error),
  );
}

function renderResult(step: Step, value: unknown): ToolResult {
  const { limits, report } = step.batch.settings;
  try {
    const rendered = render(value, limits);
    if ('error' in rendered) return step.failure('tool_error', rendered.error);
    return { id: step.id, name: step.name, status: 'ok', value, ...rendered };
  } catch (error) {
    report(error, step.call);
    return step.failure(
      'internal_error',
      'The tool ran, but its result could not be written down.',
    );
  }
}
