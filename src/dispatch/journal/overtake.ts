import { OVERTAKEN } from '../refusals';
import { isPaused } from '../status';
import { BatchRecords, listAll, type Store, untilUnchanged } from './batch-records';
import { batchOf } from './journal';
import { type CallRecord, labelOf } from './record';

/**
 * Closes the retryable calls of a conversation's earlier batches, before a later write starts: a
 * retry could otherwise run them after it. Calls that are paused, or behind a pause, stay open.
 * `later` is the write's own batch, if it has records, and `spared` the `ref` of the write itself.
 */
export async function overtake(
  conversationId: string,
  store: Store,
  later: CallRecord | undefined,
  spared: string | undefined,
): Promise<void> {
  const query = { status: 'waiting', conversationId: labelOf(conversationId) } as const;
  const batches = new Set<string>();
  for await (const { ref, sequence, isRetryable } of listAll(query, store)) {
    if (isRetryable && sequence! < (later?.sequence ?? Infinity)) batches.add(batchOf(ref!));
  }

  for (const id of batches) {
    const records = new BatchRecords(id, store);
    await records.load();
    await untilUnchanged(async () => {
      let isBehindRetryable = false;
      for (const record of records.calls()) {
        if (isPaused(record.status) || record.ref === spared) return;
        if (record.status !== 'waiting' || record.sameAs) continue;
        isBehindRetryable ||= record.isRetryable === true;
        if (isBehindRetryable) await records.close(record, OVERTAKEN);
      }
    });
  }
}
