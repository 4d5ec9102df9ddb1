import { isThenable, type MaybePromise } from '../core/maybe-promise';
import type { ToolResult } from '../core/tool-result';
import { ABORTED } from './refusals';
import { renderResult } from './render/render-result';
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
  const value = step.tool.invoke(instance, step.args, step.context);
  if (!isThenable(value)) return renderResult(step, value);
  return Promise.resolve(value).then(
    (settled) => renderResult(step, settled),
    (error: unknown) => step.failed(error),
  );
}
