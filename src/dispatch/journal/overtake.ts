import { OVERTAKEN } from '../refusals';
import { isPaused } from '../status';
import { BatchRecords, type Store, untilUnchanged } from './batch-records';
import { batchOf } from './journal';
import { type CallRecord, decodeRecord, labelOf } from './record';

const PAGE = 100;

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
  const query = {
    status: 'waiting',
    conversationId: labelOf(conversationId),
    limit: PAGE,
  } as const;
  const batches = new Set<string>();
  for (let after: number | undefined = 0; after !== undefined;) {
    const page: CallRecord[] = (
      await store.ask((journal) => journal.list({ ...query, after }))
    ).map(decodeRecord);
    for (const { ref, sequence, isRetryable } of page) {
      if (isRetryable && sequence! < (later?.sequence ?? Infinity)) batches.add(batchOf(ref!));
    }
    after = page.length === PAGE ? page.at(-1)!.sequence : undefined;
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
