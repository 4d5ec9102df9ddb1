import { quote } from '../../core/excerpt';
import { ExecutionMode, type ToolInfo } from '../../core/tool-info';
import { failure, type Outcome } from '../../core/tool-result';
import type { Dispatcher } from '../../dispatch/dispatcher';
import type { DispatchOptions } from '../../dispatch/options';
import type { ToolJob } from './job';

interface JobOptions extends Pick<DispatchOptions, 'signal' | 'onProgress'> {
  /** The call has timed out or been aborted, and its tool may still be running. */
  onGivenUp: () => void;
}

/** Passes a job's call through the worker's dispatcher. A write resolves when it has really ended. */
export async function runJob(
  dispatcher: Dispatcher,
  { call, sequential, approved, details, conversationId, state }: ToolJob,
  queue: string,
  { onGivenUp, ...options }: JobOptions,
): Promise<Outcome> {
  const mismatch = mismatchOf(dispatcher.runnable.get(call.name), call.name, sequential);
  if (mismatch) {
    dispatcher.reportError(new Error(mismatch), call);
    const message = 'The tool is unavailable. It did not run.';
    return { result: failure(call.id!, call.name, 'internal_error', message), ran: false };
  }

  // The event has the result in its JSON form, and says whether the tool ran.
  let outcome: Outcome | undefined;
  await dispatcher.dispatch([call], {
    ...options,
    conversationId,
    state,
    handover: { approved, details, via: queue },
    onEvent(event) {
      if (event.type !== 'result' || event.parentId !== undefined) return;
      outcome = event;
      if (event.ran === 'unknown') onGivenUp();
    },
  });
  if (outcome) return outcome;
  throw new Error("The worker's dispatcher overrides dispatch(), and must pass its options on.");
}

/** Not the model's mistake, and it must not be told of tools that only the worker has. */
function mismatchOf(
  info: ToolInfo | undefined,
  name: string,
  sequential: boolean,
): string | undefined {
  if (!info) return `This worker has no tool ${quote(name)}, which its caller has.`;
  if (sequential || info.executionMode === ExecutionMode.Parallel) return undefined;
  return `${name} is Sequential on this worker, but Parallel for its caller.`;
}
