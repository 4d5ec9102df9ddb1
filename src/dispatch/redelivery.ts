// A caller without a key cannot say that it sends a call again. But if it never got the answer to a
// write, its next equal call is taken for that. A name leads to the write until its answer is delivered.
import type { CallResult } from '../core/tool-result';
import type { Call } from './call';
import { answerName, leaveName, type Name, takeName } from './journal/names';
import { digestOf, SILENCE_MS } from './journal/record';
import { Trouble } from './refusals';
import { isOpen } from './status';
import { comparable } from './turn';

const POLL_MS = 100;

/** Takes the name for a write that may run. If an undelivered one has it, a new call continues that. */
export async function joinUndelivered(call: Call): Promise<void> {
  const { record, records, batch } = call;
  if (!record || call.alias || !isOpen(record.status) || batch.interrupter.aborted) return;
  const name = nameOf(call);
  if (!name) return;
  for (;;) {
    const { holder, isKept } = await takeName(name, record.sameAs ?? record.ref!, records!.store);
    if (!holder || call.isRepeat) return;
    const { ref, status, updatedAt } = holder[1];
    // In another process its answer may yet be delivered, and this call is then a further write.
    const isAlive = status === 'running' || Date.now() - updatedAt! < SILENCE_MS;
    if (isKept || !isAlive) return void (await records!.change(record, { sameAs: ref }));
    await batch.interrupter.wait(new Promise((resolve) => setTimeout(resolve, POLL_MS)));
  }
}

/** Frees the name if the caller gets this result, before the conversation's next call is looked at. */
export async function noteDelivery(call: Call, result: CallResult): Promise<void> {
  const { record, records, batch } = call;
  const name = record && nameOf(call);
  // A tool that waits at a step has made writes, which an equal call must not start anew.
  const isHalfway = result.status === 'pending' && result.ran !== false;
  if (!name) return;
  const isKept = result.retryable || isHalfway || (await batch.options.redelivery!.hasLeft());
  try {
    await leaveName(name, record.ref!, isKept, records!.store);
  } catch (error) {
    // The next equal call then gets this answer again, and is told so.
    if (!(error instanceof Trouble)) call.report(error);
  }
}

/** Each call's digest is made once: that copies its arguments, which may be large. */
const digests = new WeakMap<Call, string>();

function nameOf(call: Call): Name | undefined {
  if (!call.tool || !call.isWrite) return undefined;
  const { principal, options } = call.batch;
  const caller = [options.redelivery!.to, principal, options.conversationId];
  if (!digests.has(call)) digests.set(call, digestOf(comparable(call)));
  return answerName([...caller, call.name, digests.get(call)]);
}
