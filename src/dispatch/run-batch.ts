import { Refusal } from '../core/refusal';
import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { wrongArgument } from '../core/wrong-argument';
import type { ToolSource } from '../registry/tool';
import { Batch } from './batch';
import { checkReplayOptions, openLedger } from './journal/open-ledger';
import { nearMissCheck } from './near-misses';
import type { DispatchOptions } from './options';
import { passCall } from './pass-call';
import { cutOff, readStream } from './read-stream';
import type { Settings } from './settings';

const warnOfNearMisses = nearMissCheck('dispatch()', [
  'state',
  'signal',
  'resolve',
  'onProgress',
  'conversationId',
  'idempotencyKey',
  'decisions',
]);

/** Takes the batch's turn in its lane, and passes its calls through one by one. */
export async function runBatch(
  source: readonly ToolCall[] | AsyncIterable<ToolCall>,
  tools: ToolSource,
  settings: Settings,
  options: DispatchOptions,
): Promise<ToolResult[]> {
  warnOfNearMisses(options);
  checkReplayOptions(options);
  const streamed = !Array.isArray(source);
  if (streamed && !(Symbol.asyncIterator in Object(source))) {
    throw wrongArgument(
      'dispatch() takes an array or a stream of calls (respond() takes a reply)',
      source,
    );
  }
  const batch = new Batch(tools, settings, options);
  const { lane, results, interrupter } = batch;
  // Copied now, since the caller may reuse its array while this batch waits for its turn.
  if (!streamed) batch.calls = [...(source as ToolCall[])];
  const turn = lane.enter();
  try {
    if (turn) await interrupter.race(turn, Infinity, () => {});
    if (streamed) batch.calls = await readStream(batch, source as AsyncIterable<ToolCall>);
    screen(batch);
    if (options.idempotencyKey !== undefined && !batch.halted)
      batch.ledger = await openLedger(batch, options.idempotencyKey);
    while (results.length < batch.calls.length) await passCall(batch, batch.calls[results.length]!);
  } catch (error) {
    interrupter.abort(error);
    throw error;
  } finally {
    // A batch that was aborted in the queue hands its turn on when that comes.
    if (turn) void turn.then(() => lane.leave());
    else lane.leave();
  }
  for (let at = 0; at < results.length; at++) {
    if (results[at] instanceof Promise) results[at] = await results[at]!;
  }
  return results as ToolResult[];
}

/** Halts a batch that cannot be trusted as a whole. */
function screen(batch: Batch): void {
  const { maxCalls } = batch.settings.limits;
  if (batch.calls.length > maxCalls) {
    batch.halt(
      new Refusal('limit_exceeded', `Not run: a reply may have at most ${maxCalls} calls.`),
    );
  } else if (batch.calls.some((call) => call?.error?.code === 'truncated_call')) {
    batch.halt(cutOff());
  }
}
