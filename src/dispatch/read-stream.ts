import { TruncatedReplyError } from '../core/errors';
import { Refusal } from '../core/refusal';
import type { ToolCall } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { Batch } from './batch';
import { passCall } from './pass-call';

export const cutOff = (
  message = 'The reply was cut off, so this call was not run. Send it again.',
) => new Refusal('truncated_call', message);

/**
 * All calls of a stream. Its leading reads start as they arrive; the rest wait for its end. An
 * exception from the stream is the caller's to see, unless it says that the reply was cut off.
 */
export async function readStream(
  batch: Batch,
  stream: AsyncIterable<ToolCall>,
): Promise<ToolCall[]> {
  const { maxCalls } = batch.settings.limits;
  const iterator = stream[Symbol.asyncIterator]();
  const calls: ToolCall[] = [];
  let leading = batch.options.decisions === undefined;
  try {
    while (!batch.interrupter.aborted) {
      const next = await batch.wait(iterator.next());
      if (next.done) return calls;
      const call = next.value;
      // Beyond the limit a call only needs its answer, so its arguments are not kept.
      calls.push(calls.length < maxCalls ? call : { id: call.id, name: call.name });
      leading &&= calls.length <= maxCalls && mayStartEarly(batch, call);
      if (leading) await passCall(batch, call);
    }
  } catch (error) {
    if (error instanceof TruncatedReplyError) batch.halt(cutOff(error.message || undefined));
    else if (!batch.interrupter.aborted) throw error;
  }
  // Not awaited: a generator finishes its pending `next` first, which may never happen.
  Promise.resolve(iterator.return?.()).catch(() => {});
  return calls;
}

function mayStartEarly(batch: Batch, call: ToolCall): boolean {
  const tool = call.error ? undefined : batch.tools.find(call.name)?.tool();
  return tool?.info.executionMode === ExecutionMode.Parallel && !tool.approval;
}
