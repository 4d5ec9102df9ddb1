import type { MaybePromise } from '../core/maybe-promise';
import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { approveCall, pendingResult } from './approve-call';
import type { Batch } from './batch';
import { awaitArguments, executeCall } from './execute-call';
import { lookUpTool } from './look-up-tool';
import { Step } from './step';

/** Adds one call's result to its batch. Resolves when the next call may follow. */
export function passCall(batch: Batch, call: ToolCall): Promise<void> {
  const step = new Step(batch, call ?? {}, batch.results.length);
  if (batch.options.conversationId === undefined) return throughStages(step);
  return batch.settings.conversations.within(batch.lane, step, () => throughStages(step));
}

/** Recall, look up, read arguments, approve, schedule, execute. A stage refuses by throwing. */
async function throughStages(step: Step): Promise<void> {
  const { batch } = step;
  const { lane, ledger, settings } = batch;
  try {
    const recalled = ledger?.recall(step);
    if (recalled) return step.answer(await recalled);

    step.tool = lookUpTool(step);

    const validating = readArguments(step);
    if (validating) await validating;

    const mayBeHeld = step.tool.approval || batch.paused || batch.options.decisions;
    const pending = mayBeHeld && (await approveCall(step));
    if (pending) return step.answer(pending);

    const capacity = step.isSequential ? 1 : settings.maxConcurrency;
    while (lane.isFull(capacity)) await batch.wait(lane.change());
    batch.assertOpen();

    const result = ledger && !step.isFree ? ledger.once(step, executeCall) : executeCall(step);
    if (!(result instanceof Promise)) step.answer(result);
    else if (step.isSequential || (ledger && !step.isFree)) step.answer(await result);
    else step.answerLater(result);
  } catch (error) {
    step.answer(await refuse(step, error));
  }
  // Calls that a write dispatched and did not wait for are still part of it.
  while (step.started && step.isSequential && lane.isFull(1) && !batch.interrupter.aborted) {
    await batch.interrupter.race(lane.change(), Infinity, () => {});
  }
}

/** Gives a promise if the call has to wait here for asynchronous validators. */
function readArguments(step: Step): Promise<void> | undefined {
  const { settings, paused } = step.batch;
  step.args = step.tool.read(step.call.arguments, settings.limits);
  if (!(step.args instanceof Promise)) return undefined;
  // A read finishes its validation in its own slot, beside its neighbours.
  return step.isFree && !paused ? void step.args.catch(() => {}) : awaitArguments(step);
}

function refuse(step: Step, error: unknown): MaybePromise<ToolResult> {
  const { halted, paused, ledger } = step.batch;
  if (paused && !halted) return pendingResult(step);
  const result = step.failed(error);
  // Recorded like a run, or a repeat could run the call after those that followed it.
  if (!ledger || halted || step.isFree) return result;
  return ledger.once(step, () => result).catch((problem: unknown) => step.failed(problem));
}
