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

/** The body of a name's entry. */
interface NameEntry {
  /** The `ref` of the record that took it last. */
  of?: string;
  /** The `context.idempotencyKey` that goes with it, if one does. */
  key?: string;
  /** No call may take it any more. */
  isClosed?: true;
  /** The attempt that took it has ended without freeing it, as when its answer was not delivered. */
  isKept?: true;
}

/** The record that has a name, with its batch. */
export type Holder = [BatchRecords, CallRecord];

interface TakeOptions {
  /**
   * Stays with the name until a call with it has ended as `done`. A call that was declared not to
   * have run may still wake up, and the outside system must then see one key from both.
   */
  key?: string;
  /** Told of the call that has freed the name, before anyone can find the new holder. */
  beforeTakeOver?: (former: CallRecord) => Promise<unknown>;
}

/**
 * Takes a name for the record `ref`, unless it has a `holder` or `isClosed`. A record that has the name
 * takes it anew, so that nobody who has just seen it free can take it too.
 */
export async function takeName(
  name: Name,
  ref: string,
  store: Store,
  { key: ownKey, beforeTakeOver }: TakeOptions = {},
): Promise<Omit<NameEntry, 'of'> & { holder?: Holder }> {
  if (await put(name, { of: ref, key: ownKey }, 0, store)) return { key: ownKey };
  for (;;) {
    const { entry, revision, holder, former } = await lookUpName(name, store, ref);
    const { isClosed, isKept } = entry;
    if (holder ?? (isClosed && entry.of !== ref)) return { holder, isClosed, isKept };
    if (former) await beforeTakeOver?.(former);
    const staysWithName = entry.of === ref || (former && former.status !== 'done');
    const key = staysWithName ? entry.key : ownKey;
    if (await put(name, { of: ref, key, isClosed }, revision, store)) return { key };
  }
}

/** Lets no further call take a name. A call that has it keeps it. */
export async function closeName(name: Name, store: Store): Promise<{ wasTaken: boolean }> {
  if (await put(name, { isClosed: true }, 0, store)) return { wasTaken: false };
  for (;;) {
    const { entry, revision } = await read(name, store);
    if (entry.isClosed || (await put(name, { ...entry, isClosed: true }, revision, store)))
      return { wasTaken: entry.of !== undefined };
  }
}

/** Gives up a name, or says that it `isKept`, if the record `ref` has it. */
export async function leaveName(name: Name, ref: string, isKept: boolean, store: Store) {
  const { entry, revision } = await read(name, store);
  if (entry.of === ref) await put(name, isKept ? { ...entry, isKept } : {}, revision, store);
}

/** The call that took a name last (`former`), and whether it still has it (`holder`). Never `ownRef`. */
export async function lookUpName(name: Name, store: Store, ownRef: string | undefined) {
  const { entry, revision } = await read(name, store);
  const isOthers = entry.of !== undefined && entry.of !== ownRef;
  const [records, former] = isOthers ? await BatchRecords.find(entry.of!, store) : [];
  const isHeld = former && former.ref !== ownRef && name.isHeldBy(former);
  const holder: Holder | undefined = isHeld ? [records!, former] : undefined;
  return { entry, revision, former, holder };
}

/** A name's entry. Its revision is 0 if there is none. */
async function read(name: Name, store: Store): Promise<{ entry: NameEntry; revision: number }> {
  // Not `get`: `read` also drops an entry that has outlived its retention.
  const [stored] = await store.ask((journal) => journal.read(refOf(name)));
  return { entry: stored ? decodeBody<NameEntry>(stored) : {}, revision: stored?.revision ?? 0 };
}

/** Stores a name's entry, and says whether it was still at `revision`. */
async function put(name: Name, body: NameEntry, revision: number, store: Store): Promise<boolean> {
  const entry = {
    ref: refOf(name),
    revision: revision + 1,
    body: encodeBody(body),
    keep: name.keep,
  };
  if (revision > 0) return store.ask((journal) => journal.replace(entry));
  return (await store.ask((journal) => journal.add([entry]))) !== undefined;
}

const refOf = ({ parts }: Name) => `name_${digestOf(parts)}`;

/** A `once` key is held while a call with it may take effect, and for good once one has. */
export const onceName = (key: string): Name => ({
  parts: ['once', key],
  keep: 'always',
  isHeldBy: ({ status, hasSucceeded }) =>
    status === 'running' || status === 'unknown' || hasSucceeded === true,
});

/** A call that was closed unstarted frees its name in its turn, unless a retry must get the same answer. */
export const keepsItsName = ({ status, closedBy }: CallRecord) =>
  status !== 'not_run' || closedBy === 'no' || closedBy === 'repeat';

export const turnName = ([equals, count]: NonNullable<CallRecord['inTurn']>): Name => ({
  parts: ['turn', equals, count],
  keep: 'retention',
  isHeldBy: keepsItsName,
});

/** Exists once a write of this kind has been `isUnheard`. Only then need an equal one look for it. */
export const unheardName = (kind: string): Name => ({
  parts: ['unheard', kind],
  keep: 'retention',
  isHeldBy: () => false,
});

/** Held by the one call of another turn that counts as a repeat of the unheard write `ref`. */
export const repeatName = (ref: string): Name => ({
  parts: ['repeat', ref],
  keep: 'retention',
  isHeldBy: keepsItsName,
});

const REDELIVERY_MS = 10 * 60_000;

/** A write has this name until its answer is delivered, or has waited ten minutes for that. */
export const answerName = (kind: readonly unknown[]): Name => ({
  parts: ['answer', ...kind],
  keep: 'retention',
  isHeldBy: ({ status, updatedAt }) =>
    status === 'running' || (status !== 'not_run' && Date.now() - updatedAt! < REDELIVERY_MS),
});

/** One request's work on one message of the user. */
export class Turn {
  /** For each kind of write, how many of its first names are seen and done, and need no further look. */
  readonly finished = new Map<string, number>();
  /** The `ref` of each write that this request has not sent, but whose result its model may have. */
  readonly doubtful = new Set<string>();
  /** By a write's `ref`, that of the first call that this request has settled with its result. */
  readonly settledWith = new Map<string, string>();
  /** The request has learnt that a later message has taken over, so it makes no further write. */
  isOver = false;
  /** The `idempotencyKey` of each batch whose writes `seen` has taken into account. */
  readonly keys = new Set<string>();

  constructor(
    readonly id: string,
    /** The `ref` of each write that this request has made, continued or settled. An equal one is then a new one. */
    readonly seen = new Set<string>(),
  ) {}

  /** What the request knows so far, for work that must not add to that. */
  copy(): Turn {
    const copy = new Turn(this.id, new Set(this.seen));
    for (const ref of this.doubtful) copy.doubtful.add(ref);
    return copy;
  }
}
