import type { MaybePromise } from '../core/maybe-promise';
import { Refusal } from '../core/refusal';
import type { ToolResult } from '../core/tool-result';
import { invokeTool } from './invoke-tool';
import { ABORTED, UNKNOWN_OUTCOME } from './refusals';
import { runMiddleware } from './run-middleware';
import type { Interruption } from './schedule/interrupter';
import type { Step } from './step';

/** Runs a call that has its turn, until it ends, times out or is aborted. Never throws. */
export function executeCall(step: Step): MaybePromise<ToolResult> {
  const { interrupter, settings } = step.batch;
  if (step.args instanceof Promise) {
    return awaitArguments(step).then(
      () => executeCall(step),
      (error: unknown) => step.failed(error),
    );
  }
  if (!step.mayStart) return step.failed(ABORTED);
  const startedAt = Date.now();
  const chain = settings.middleware.length > 0 ? runMiddleware(step) : undefined;
  const work = chain ? chain.result : invokeTool(step);
  if (!(work instanceof Promise)) return work;
  const giveUp = (why: Interruption) => {
    const result = abandon(step, why, work);
    chain?.interrupt(result);
    return result;
  };
  return interrupter.race(work, step.timeoutMs, giveUp, startedAt);
}

/** Waits for asynchronous validators, which get as long as the tool does. */
export async function awaitArguments(step: Step): Promise<void> {
  const { batch, timeoutMs } = step;
  step.args = await batch.interrupter.race(step.args as Promise<unknown>, timeoutMs, (why) => {
    if (why === 'aborted') throw batch.cancel();
    throw new Refusal(
      why,
      `Checking the arguments took over ${timeoutMs} ms. The call did not run.`,
    );
  });
}

/** JavaScript cannot stop a running function, so a write that is given up on blocks its lane. */
function abandon(step: Step, why: Interruption, work: Promise<unknown>): ToolResult {
  const { interrupter, lane } = step.batch;
  const event =
    why === 'timeout'
      ? `The call timed out after ${step.timeoutMs} ms.`
      : 'The call was cancelled.';
  step.answered = true;
  if (step.started && step.isSequential) lane.block((step.unfinished = work));
  step.context.abort(
    why === 'timeout' ? new DOMException(event, 'TimeoutError') : interrupter.reason,
  );
  if (!step.started) return step.failure(why, `${event} It did not run.`);
  return step.failure(why, step.isSequential ? `${event} ${UNKNOWN_OUTCOME}` : event);
}
