import type { MaybePromise } from '../core/maybe-promise';
import type { ToolResult } from '../core/tool-result';
import { afterMiddleware } from '../results';
import { ABORTED } from './refusals';
import { invokeTool } from './invoke-tool';
import type { Step } from './step';

interface Chain {
  /** Settles when the middleware, and a write that it started, have really ended. */
  result: Promise<ToolResult>;
  /** Answers each waiting `next`, so that middleware sees a timeout as the caller does. */
  interrupt: (result: ToolResult) => void;
}

export function runMiddleware(step: Step): Chain {
  const { middleware } = step.batch.settings;
  const { validated, context } = step;
  let interrupt!: Chain['interrupt'];
  const interrupted = new Promise<ToolResult>((resolve) => (interrupt = resolve));
  /** By depth. Inner middleware may stand in for the tool, so a write passes each depth once. */
  const entered: Promise<ToolResult>[] = [];

  const enter = async (depth: number): Promise<ToolResult> => {
    if (!step.mayStart) return step.failed(ABORTED);
    const layer = middleware[depth];
    if (!layer) return invokeTool(step);
    let given: ToolResult | undefined;
    const next = async () => {
      const inner = (step.isSequential && entered[depth + 1]) || enter(depth + 1);
      entered[depth + 1] = inner;
      return (given = await Promise.race([inner, interrupted]));
    };
    try {
      const returned = await layer(validated, context, next);
      return checked(step, given, returned);
    } catch (error) {
      return step.failed(error);
    }
  };

  step.started = true;
  const result = enter(0).then(async (outer) => {
    // The list may grow while this waits, and the loop sees that.
    if (step.isSequential) for (const inner of entered) await (inner as MaybePromise<unknown>);
    // A `next` that comes later must not start the tool while this result is being recorded.
    step.answered = true;
    return outer;
  });
  return { result, interrupt };
}

function checked(
  { id, name, batch }: Step,
  inner: ToolResult | undefined,
  result: ToolResult | undefined,
): ToolResult {
  if ((result?.status !== 'ok' && result?.status !== 'error') || typeof result.text !== 'string') {
    throw new TypeError('Middleware must return an ok or error result, such as that of next().');
  }
  return { ...afterMiddleware(inner, result, batch.settings.limits), id, name };
}
