import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { wrongArgument } from '../runtime/messages';
import { answerCall } from './answer-call';
import { Batch } from './batch';
import type { NestedOptions } from './call-context';
import { checkDispatchOptions } from './check-options';
import { Scope, type View } from './scope';
import { holdsUpBatch, mayPause } from './terms';

type Source = readonly ToolCall[] | AsyncIterable<ToolCall>;

/** The one loop over a batch: it gives each call its turn, and stores each answer. */
export async function runBatch(
  source: Source,
  view: View,
  options: NestedOptions,
): Promise<ToolResult[]> {
  checkDispatchOptions(options);
  checkSource(source, options);
  const scope = new Scope(view, options);
  const batch = new Batch(source, scope, options);
  const { turn } = batch;
  try {
    if (turn.arrival) await scope.unlessAborted(turn.arrival);
    for (;;) {
      if (!batch.isReady) await batch.readOn();
      const call = batch.next();
      if (!call) break;
      while (batch.mustWait(call)) await batch.change();

      const terms = batch.termsFor(call);
      const { slot } = terms;
      const admission = !call.isWrite && mayPause(call, terms) ? latch() : undefined;
      const answer = slot.isTracked
        ? slot.within(() => answerCall(call, terms, scope, admission?.open))
        : answerCall(call, terms, scope, admission?.open);

      if (holdsUpBatch(call, terms)) {
        batch.store(call, terms, await answer);
        // Calls that a write dispatched and did not wait for are still part of it.
        while (call.isWrite && batch.mustWait(call)) await batch.change();
      } else {
        batch.storeLater(call, terms, answer);
        // A person is asked about one call at a time, though the reads then run side by side.
        if (admission) await Promise.race([admission.opened, answer]);
      }
    }
  } catch (error) {
    batch.abandon(error);
    throw error;
  } finally {
    turn.leave();
  }
  for (const work of batch.running) await work;
  return batch.results;
}

function latch(): { open: () => void; opened: Promise<void> } {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

function checkSource(source: Source, { handover }: NestedOptions): void {
  if (!Array.isArray(source) && !(Symbol.asyncIterator in Object(source))) {
    throw wrongArgument(
      'dispatch() takes an array or a stream of calls (respond() takes a reply)',
      source,
    );
  }
  if (handover && !(Array.isArray(source) && source.length === 1)) {
    throw new TypeError('A handover is for one call. Pass an array of just that call.');
  }
}
