import { JournalError, type Refusal } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { CallResult } from '../../core/tool-result';
import {
  BEHIND_EXPIRED,
  type Closing,
  EXPIRED,
  NO_REPORT,
  notingEarlierStart,
  notingProgress,
  refused,
  TOOL_HAS_ENDED,
  unknownOutcome,
} from '../refusals';
import { canBecome, hasEnded, isOpen } from '../status';
import {
  batchOf,
  type Journal,
  type JournalEntry,
  type JournalQuery,
  type StoredEntry,
  type Transactions,
} from './journal';
import {
  type CallRecord,
  decodeBody,
  decodeRecord,
  encodeBody,
  encodeRecord,
  type RecordBody,
} from './record';
import { type StepWrite, withWrites, writeOf } from './step-writes';

/** The way to a dispatcher's stores. */
export interface Store {
  readonly limits: Limits;
  readonly transactions: Transactions | undefined;
  /** Runs one operation, within a time limit. */
  ask<T>(operation: (journal: Journal) => Promise<T>): Promise<T>;
  report(error: unknown): void;
}

/**
 * Thrown where someone else changed a record first. The records have then been read again, and
 * whoever catches this starts over from what they now say.
 */
export class RecordChanged extends Error {}

const RECORD_CHANGED = new RecordChanged('Another attempt changed the record first.');

/** Runs `work` until no one else gets in between its reading and its writing. */
export async function untilUnchanged<T>(work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof RecordChanged)) throw error;
    }
  }
}

const PAGE = 100;

/** All the calls that a query finds, oldest first, as they are stored. */
export async function* listAll(
  query: Omit<JournalQuery, 'limit'>,
  store: Store,
): AsyncGenerator<CallRecord> {
  for (let after = query.after ?? 0; ;) {
    const page = await store.ask((journal) => journal.list({ ...query, after, limit: PAGE }));
    yield* page.map(decodeRecord);
    if (page.length < PAGE) return;
    after = page.at(-1)!.sequence;
  }
}

/** What `context.remember` stores. Its path is its call's, a `~` and its name. */
export interface Note {
  path: string;
  remembered: unknown;
}

const inOrder = new Intl.Collator('en', { numeric: true }).compare;

/** The records of one batch as they were last seen, and the only way to change one. */
export class BatchRecords {
  protected readonly records = new Map<string, CallRecord>();
  protected readonly notes = new Map<string, Note>();
  /** False if the journal has said that no other call of the conversation is `waiting`. */
  othersWait = true;

  constructor(
    /** The `ref` of the batch's first record, and the start of all others. */
    readonly id: string,
    readonly store: Store,
  ) {}

  /** The batch of a record, up to date, and that record. One that leads to another is followed. */
  static async find(ref: string, store: Store): Promise<[BatchRecords, CallRecord | undefined]> {
    const batch = new BatchRecords(batchOf(ref), store);
    await batch.load();
    const record = batch.all().find((each) => each.ref === ref);
    return record?.sameAs ? BatchRecords.find(record.sameAs, store) : [batch, record];
  }

  /** The record that holds the batch's header, once there is one. */
  get first(): CallRecord | undefined {
    return this.records.get(this.#firstPath!);
  }
  #firstPath: string | undefined;

  at(path: string): CallRecord | undefined {
    return this.records.get(path);
  }

  /** All that are stored, in the order of their calls. */
  all(): CallRecord[] {
    return [...this.records.values()].sort((a, b) => inOrder(a.path, b.path));
  }

  /** The batch's own calls, without their steps. */
  calls(): CallRecord[] {
    return this.all().filter(({ path }) => !path.includes('.'));
  }

  stepsOf({ path }: Pick<CallRecord, 'path'>): CallRecord[] {
    const steps = [...this.records.values()].filter((each) => parentOf(each.path) === path);
    return steps.sort((a, b) => inOrder(a.path, b.path));
  }

  /** A call's steps, and theirs. */
  within({ path }: Pick<CallRecord, 'path'>): CallRecord[] {
    return [...this.records.values()].filter((each) => each.path.startsWith(`${path}.`));
  }

  /** Its tool has used `step` or `remember`, so it does nothing else, and can be entered again. */
  hasSteps(record: Pick<CallRecord, 'path'>): boolean {
    const hasNote = [...this.notes.keys()].some((path) => path.startsWith(`${record.path}~`));
    return hasNote || this.stepsOf(record).length > 0;
  }

  /** The writes that a call's steps have made, by the steps' paths. */
  async writesOf(record: Pick<CallRecord, 'path'>): Promise<Map<string, StepWrite>> {
    const writes = new Map<string, StepWrite>();
    for (const step of this.stepsOf(record)) {
      const real = step.sameAs ? (await BatchRecords.find(step.sameAs, this.store))[1] : step;
      const write = real && writeOf(real);
      if (write) writes.set(step.path, write);
    }
    return writes;
  }

  /** Reads the batch, and records what time alone has done to it. */
  async load(): Promise<void> {
    await this.read();
    await this.catchUp();
  }

  /**
   * Stores a change, or a record that is new. Throws `RecordChanged` unless `record` is still what
   * the journal has. `dueInMs` defaults to what the new status calls for.
   */
  async change(
    record: CallRecord,
    changes: Partial<RecordBody>,
    dueInMs?: number,
  ): Promise<CallRecord> {
    const next = { ...record, isRetryable: undefined, ...changes, revision: record.revision + 1 };
    if (!canBecome(record.status, next.status)) {
      throw new Error(`A call that is ${record.status} cannot become ${next.status}.`);
    }
    // An open call has no result, not even the one from when it was `unknown`.
    if (isOpen(next.status)) next.result = undefined;
    if (record.revision === 0) return this.add(next, dueInMs);
    const entry = encodeRecord(next, dueInMs);
    if (await this.store.ask((journal) => journal.replace(entry))) return this.keep(next, entry);
    await this.load();
    throw RECORD_CHANGED;
  }

  /** Ends a call that is not running, with its open steps. Gives its record. */
  async close(record: CallRecord, refusal: Refusal & Partial<Closing>): Promise<CallRecord> {
    await this.closeStepsOf(record, refusal);
    const result = await this.inTheLightOf(record, refused(record, refusal));
    const isLost = wasHandedOver(record);
    const status = isLost ? 'unknown' : result.ran === false ? 'not_run' : 'done';
    return this.change(record, { ...refusal.noted, status, result, offered: undefined });
  }

  async closeStepsOf(record: CallRecord, refusal: Refusal): Promise<void> {
    for (const step of this.stepsOf(record)) {
      if (isOpen(step.status) && !step.sameAs) await this.close(step, refusal);
    }
  }

  /** A refusal, with what the model must know if part of the call lies behind it. */
  async inTheLightOf(record: CallRecord, result: CallResult): Promise<CallResult> {
    if (result.ran !== false) return result;
    if (wasHandedOver(record)) return notingEarlierStart(result, 'unknown');
    const writes = [...(await this.writesOf(record)).values()];
    if (writes.length === 0) return result;
    return withWrites(notingProgress(result), writes, this.store.limits);
  }

  /** The value that the first attempt gave under this name. */
  async remember(path: string, name: string, remembered: unknown): Promise<unknown> {
    const note = { path: `${path}~${name}`, remembered };
    if (!this.notes.has(note.path)) {
      const entry = this.entryOfNote(note);
      if (await this.store.ask((journal) => journal.add([entry]))) this.notes.set(note.path, note);
      else await this.read();
    }
    return this.notes.get(note.path)!.remembered;
  }

  /** Records silence, expiry and receipts. Whoever reads a record does so before acting on it. */
  async catchUp(): Promise<void> {
    await untilUnchanged(async () => {
      for (const { path } of this.all()) {
        let record = this.at(path)!;
        if (record.status === 'running' && record.isDue) {
          const result = unknownOutcome(record, NO_REPORT);
          record = await this.change(record, { status: 'unknown', result });
        }
        if (record.status === 'unknown' && record.transactional) await this.#askReceipt(record);
        else if (isOpen(record.status) && record.isDue) await this.#expire(record);
        // A step that was unknown when its tool ended may since have proved not to have run.
        const parent = this.at(parentOf(path));
        record = this.at(path)!;
        if (parent && hasEnded(parent.status) && isOpen(record.status) && !record.sameAs) {
          await this.close(record, TOOL_HAS_ENDED);
        }
      }
    });
  }

  protected async read(): Promise<void> {
    const known = this.all();
    const entries = await this.store.ask((journal) => journal.read(this.id));
    const revisions = new Map(entries.map(({ ref, revision }) => [ref, revision]));
    // Throw if records have vanished: starting over would take a call that may have run for a new one.
    if (known.some(({ ref, revision }) => (revisions.get(ref!) ?? 0) < revision)) {
      throw new JournalError('not_found', 'The journal has lost a batch in use.');
    }
    this.take(entries);
  }

  /** Takes what the journal gave. A change that this object has made since is not undone. */
  protected take(entries: readonly StoredEntry[]): void {
    for (const entry of entries) {
      if (entry.ref.includes('~')) {
        const note = decodeBody<Note>(entry);
        this.notes.set(note.path, note);
        continue;
      }
      const record = decodeRecord(entry);
      if (record.revision >= (this.at(record.path)?.revision ?? 0))
        this.records.set(record.path, record);
      if (record.ref === this.id) this.#firstPath = record.path;
    }
  }

  protected async add(record: CallRecord, dueInMs: number | undefined): Promise<CallRecord> {
    const named = { ...record, ref: `${this.id}.${record.path}` };
    const entry = encodeRecord(named, dueInMs);
    if (await this.store.ask((journal) => journal.add([entry]))) return this.keep(named, entry);
    await this.read();
    throw RECORD_CHANGED;
  }

  protected keep(record: CallRecord, { dueInMs }: JournalEntry): CallRecord {
    const dueAt = dueInMs === undefined ? undefined : Date.now() + dueInMs;
    const kept = { ...record, dueAt, isDue: false };
    this.records.set(kept.path, kept);
    if (kept.ref === this.id) this.#firstPath = kept.path;
    return kept;
  }

  protected entryOfNote(note: Note): JournalEntry {
    return {
      ref: `${this.id}.${note.path}`,
      revision: 1,
      body: encodeBody(note),
      keep: 'retention',
    };
  }

  /** Closes a call that is due, and those behind it. One that only waits for another lives as long as that. */
  async #expire(record: CallRecord): Promise<void> {
    const isOwnPause = record.status === 'pending' && !this.hasSteps(record);
    const awaited = this.all().filter(
      ({ path }) => inOrder(path, record.path) < 0 || path.startsWith(`${record.path}.`),
    );
    const isAlive = ({ status, isDue, sameAs }: CallRecord) =>
      !sameAs && !isDue && !hasEnded(status) && status !== 'unknown';
    if (!isOwnPause && awaited.some(isAlive)) {
      await this.change(record, { isRetryable: record.isRetryable });
      return;
    }
    await this.close(record, EXPIRED);

    const [position] = record.path.split('.');
    for (const call of this.calls()) {
      if (!isOpen(call.status) || call.sameAs || Number(call.path) < Number(position)) continue;
      await this.close(call, call.path === position ? EXPIRED : BEHIND_EXPIRED);
    }
  }

  async #askReceipt(record: CallRecord): Promise<void> {
    const { transactions } = this.store;
    if (!transactions) return;
    let receipt: string | undefined;
    try {
      receipt = await transactions.settle(record.run!, record.createdAt);
    } catch (error) {
      // The call stays unknown, and the next reader asks again.
      return this.store.report(error);
    }
    if (receipt === undefined) {
      await this.change(record, { status: 'waiting', isRetryable: true });
    } else {
      const result = JSON.parse(receipt) as CallResult;
      await this.change(record, { status: 'done', result, hasSucceeded: true });
    }
  }
}

export const parentOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('.')));

/** The call was handed to the client, which may have run it. */
const wasHandedOver = ({ shown, status }: CallRecord) => status !== 'unknown' && !!shown?.external;

/** Whether an `unknown` call's method is still at work, in a process that is alive. */
export const isAtWork = ({ dueAt, isDue }: CallRecord) => dueAt !== undefined && !isDue;
