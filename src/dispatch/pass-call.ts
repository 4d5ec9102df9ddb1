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

/** Look up, read arguments, approve, schedule, execute. A stage refuses a call by throwing. */
async function throughStages(step: Step): Promise<void> {
  const { batch } = step;
  const { lane, ledger, settings, results } = batch;
  let result: ToolResult | Promise<ToolResult> | undefined;
  try {
    result = ledger?.recall(step);
    if (!result) {
      step.tool = lookUpTool(step);

      step.args = step.tool.read(step.call.arguments, settings.limits);
      if (step.args instanceof Promise) {
        // A read finishes its validation in its own slot, beside its neighbours.
        if (step.isFree && !batch.paused) step.args.catch(() => {});
        else await awaitArguments(step);
      }

      if (step.tool.approval || batch.paused || batch.options.decisions)
        result = await approveCall(step);
    }
    if (!result) {
      const capacity = step.isSequential ? 1 : settings.maxConcurrency;
      while (lane.isFull(capacity)) await batch.wait(lane.change());
      batch.assertOpen();

      result = ledger && !step.isFree ? ledger.once(step, executeCall) : executeCall(step);
      if (result instanceof Promise && !step.isSequential && (step.isFree || !ledger)) {
        return void results.push(lane.beside(result, () => (step.answered = true)));
      }
    }
    if (result instanceof Promise) result = await result;
  } catch (error) {
    result = await refuse(step, error);
  }
  step.answered = true;
  results.push(result);
  // Calls that a write dispatched and did not wait for are still part of it.
  while (step.started && step.isSequential && lane.isFull(1) && !batch.interrupter.aborted) {
    await batch.interrupter.race(lane.change(), Infinity, () => {});
  }
}

function refuse(step: Step, error: unknown): ToolResult | Promise<ToolResult> {
  const { halted, paused, ledger } = step.batch;
  if (paused && !halted) return pendingResult(step);
  const result = step.failed(error);
  // Recorded like a run, or a repeat could run the call after those that followed it.
  if (!ledger || halted || step.isFree) return result;
  return ledger.once(step, () => result).catch((problem: unknown) => step.failed(problem));
}
