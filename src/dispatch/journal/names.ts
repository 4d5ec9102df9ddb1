// A name belongs to one call at a time, whatever its batch. That is how `once` keys, turns and
// undelivered answers keep a write from running twice. A name is an entry of its own, which leads to
// that call's record.
import { BatchRecords, type Store } from './batch-records';
import type { JournalEntry } from './journal';
import { type CallRecord, decodeBody, digestOf, encodeBody } from './record';

export interface Name {
  /** Any JSON. Only its digest is stored. */
  readonly parts: readonly unknown[];
  readonly keep: JournalEntry['keep'];
  /** Whether the call that took the name still has it. */
  isHeldBy(record: CallRecord): boolean;
}

/**
 * Takes a name for the record `ref`, unless another call has it: then gives that call. A record that
 * has the name takes it anew, so that nobody who has just seen it free can take it too.
 */
export async function takeName(
  name: Name,
  ref: string,
  store: Store,
): Promise<[BatchRecords, CallRecord] | undefined> {
  const entry = { ref: refOf(name), body: encodeBody({ of: ref }), keep: name.keep };
  for (;;) {
    if (await store.ask((journal) => journal.add([{ ...entry, revision: 1 }]))) return undefined;
    const { revision, holder } = await lookUpName(name, store, ref);
    if (holder) return holder;
    if (await store.ask((journal) => journal.replace({ ...entry, revision: revision + 1 })))
      return undefined;
  }
}

/** Gives up a name, if the record `ref` has it. */
export async function freeName(name: Name, ref: string, store: Store): Promise<void> {
  const entry = await store.ask((journal) => journal.get(refOf(name)));
  if (!entry || decodeBody<{ of?: string }>(entry).of !== ref) return;
  const free = { ref: entry.ref, body: encodeBody({}), keep: name.keep };
  await store.ask((journal) => journal.replace({ ...free, revision: entry.revision + 1 }));
}

/** The call that has a name, unless that is `ownRef`. */
export async function lookUpName(name: Name, store: Store, ownRef: string | undefined) {
  // Not `get`: `read` also drops an entry that has outlived its retention.
  const [entry] = await store.ask((journal) => journal.read(refOf(name)));
  const ref = entry && decodeBody<{ of?: string }>(entry).of;
  const [records, record] = ref && ref !== ownRef ? await BatchRecords.find(ref, store) : [];
  const isHeld = record && record.ref !== ownRef && name.isHeldBy(record);
  const holder: [BatchRecords, CallRecord] | undefined = isHeld ? [records!, record] : undefined;
  return { revision: entry?.revision ?? 0, holder };
}

const refOf = ({ parts }: Name) => `name_${digestOf(parts)}`;

/** A `once` key is held while a call with it may take effect, and for good once one has. */
export const onceName = (key: string): Name => ({
  parts: ['once', key],
  keep: 'always',
  isHeldBy: ({ status, hasSucceeded }) =>
    status === 'running' || status === 'unknown' || hasSucceeded === true,
});

/** A call that was closed unstarted, other than by a no, frees its name in its turn. */
export const turnName = ([equals, count]: NonNullable<CallRecord['inTurn']>): Name => ({
  parts: ['turn', equals, count],
  keep: 'retention',
  isHeldBy: ({ status, closedBy }) => status !== 'not_run' || closedBy === 'no',
});

const REDELIVERY_MS = 10 * 60_000;

/** A write has this name until its answer is delivered, or has waited ten minutes for that. */
export const answerName = (kind: readonly unknown[]): Name => ({
  parts: ['answer', ...kind],
  keep: 'retention',
  isHeldBy: ({ status, updatedAt }) =>
    status === 'running' || (status !== 'not_run' && Date.now() - updatedAt! < REDELIVERY_MS),
});

/** One request's work on one message of the user. It counts the request's equal writes. */
export class Turn {
  readonly #counts = new Map<string, number>();

  constructor(readonly id: string) {}

  get counts(): Record<string, number> {
    return Object.fromEntries(this.#counts);
  }

  /** The next write of this kind. Unless it is `counted`, the one after it gets the same name. */
  next(kind: readonly unknown[]): NonNullable<CallRecord['inTurn']> {
    const equals = digestOf([this.id, ...kind]).slice(0, 32);
    return [equals, (this.#counts.get(equals) ?? 0) + 1];
  }

  /** Notes writes that have taken their names, in this request or in the one that it resumes. */
  counted(counts: Iterable<readonly [equals: string, count: number]>): void {
    for (const [equals, count] of counts) {
      this.#counts.set(equals, Math.max(count, this.#counts.get(equals) ?? 0));
    }
  }

  /** Takes back the count of a write that had paused and then did not start, if it was the last. */
  freed([equals, count]: NonNullable<CallRecord['inTurn']>): void {
    if (this.#counts.get(equals) === count) this.#counts.set(equals, count - 1);
  }
}
