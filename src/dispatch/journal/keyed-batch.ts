import { createHash, randomUUID } from 'node:crypto';
import { JournalError } from '../../core/errors';
import type { ToolCall } from '../../core/tool-call';
import { quote } from '../../runtime/messages';
import { BatchRecords, RecordChanged, type Store } from './batch-records';
import { adoptOlder } from './older-records';
import {
  type BatchHeader,
  type CallRecord,
  digestOfCalls,
  encodeRecord,
  type Fingerprint,
  type StoredCall,
} from './record';

/** What an attempt knows of the batch that it was sent. */
export interface SentBatch extends Omit<BatchHeader, keyof Fingerprint | 'reads'> {
  readonly conversationId: string | undefined;
  /** Throws if the attempt has an identity that nobody has named. */
  principal(): string | undefined;
  /** Nothing until all are known, and for calls that were taken from the records. */
  calls(): readonly ToolCall[] | undefined;
  /** A `waiting` record for each call, not yet stored. */
  drafts(): CallRecord[];
}

type Keys = Pick<SentBatch, 'conversationId' | 'idempotencyKey'>;

const olderKeyOf = ({ conversationId, idempotencyKey }: Keys) =>
  JSON.stringify([conversationId ?? null, idempotencyKey]);

/** The id of the batch under a key. */
export const batchUnder = (keys: Keys) =>
  createHash('sha256').update(olderKeyOf(keys)).digest('hex').slice(0, 32);

/**
 * The records under an attempt's `idempotencyKey`. It starts them, and sees to it that they are
 * only ever used by the principal who did, and for the same calls.
 */
export class KeyedBatch extends BatchRecords {
  /** This attempt started the batch, or nobody has yet. */
  isNew = true;
  /** The journal has said whether there is such a batch. */
  isKnown = false;
  readonly #olderKey: string;

  constructor(
    private readonly sent: SentBatch,
    store: Store,
  ) {
    super(batchUnder(sent), store);
    this.#olderKey = olderKeyOf(sent);
  }

  /** Whether an earlier attempt has used the key. This stores nothing. */
  async exists(): Promise<boolean> {
    this.take(await this.store.ask((journal) => journal.read(this.id)));
    if (this.first) this.#assertOwner(this.first);
    const exists = this.first !== undefined || (await this.#readOlder()) !== undefined;
    this.isKnown = !exists;
    return exists;
  }

  /** Stores the batch's writes as `waiting`, unless an earlier attempt has. */
  async start(): Promise<void> {
    const write = this.sent.drafts().find(({ isWrite }) => isWrite)!;
    try {
      await this.change(write, {});
    } catch (error) {
      if (!(error instanceof RecordChanged)) throw error;
    }
    await this.catchUp();
  }

  protected override async read(): Promise<void> {
    const wasStarted = this.first !== undefined;
    await super.read();
    if (!this.first && !wasStarted) await this.#adopt();
    const { first } = this;
    if (first) {
      this.#assertOwner(first);
      this.#assertSameCalls(first.batch!);
    }
    if (first && !wasStarted) this.isNew = false;
    this.isKnown = true;
  }

  /** The first record to be stored takes the header, and the batch's other writes, with it. */
  protected override async add(
    record: CallRecord,
    dueInMs: number | undefined,
  ): Promise<CallRecord> {
    if (this.first) return super.add(record, dueInMs);
    const others = this.sent.drafts().filter(({ path }) => path !== record.path);
    const writes = others.filter(({ isWrite }) => isWrite);
    const records = this.#named(
      [record, ...writes],
      others.filter(({ isWrite }) => !isWrite),
    );
    const entries = records.map((each, at) => encodeRecord(each, at === 0 ? dueInMs : undefined));
    const added = await this.store.ask((journal) => journal.add(entries, this.#olderKey));
    if (!added) {
      await this.load();
      throw new RecordChanged();
    }
    this.isKnown = true;
    this.othersWait = added.othersWait;
    return records.map((each, at) =>
      this.keep({ ...each, sequence: added.sequence }, entries[at]!),
    )[0]!;
  }

  /** New records with their refs, and the header in the first. */
  #named(records: readonly CallRecord[], reads: readonly StoredCall[]): CallRecord[] {
    const { idempotencyKey, stopOnError, turn, unansweredTurns } = this.sent;
    const salt = randomUUID();
    const batch: BatchHeader = {
      ...{ idempotencyKey, stopOnError, turn, unansweredTurns, salt },
      digest: digestOfCalls(this.sent.calls()!, this.store.limits, { salt }),
      reads: reads.map(({ path, id, name, standIn, caller, arguments: args, isMasked }) => ({
        ...{ path, id, name, standIn, caller, isMasked },
        arguments: args,
      })),
    };
    return records.map((record, at) => ({
      ...record,
      revision: 1,
      ...(at === 0 ? { ref: this.id, batch } : { ref: `${this.id}.${record.path}` }),
    }));
  }

  #readOlder(): Promise<Record<string, string> | undefined> {
    return this.store.ask(async (journal) => journal.readOlder?.(this.#olderKey));
  }

  /** Stores what 0.1 or 0.2 recorded under this key as records of today, owned by this principal. */
  async #adopt(): Promise<void> {
    const calls = this.sent.calls();
    const fields = calls && (await this.#readOlder());
    if (!fields) return;
    const older = adoptOlder(fields, this.sent.drafts(), this.sent);
    const digest = digestOfCalls(calls, this.store.limits, { version: older.version });
    if (digest !== older.digest) throw this.#keyReused();
    if (older.records.length === 0) return;
    const entries = [
      ...this.#named(older.records, older.reads).map((record) => encodeRecord(record)),
      ...older.notes.map((note) => this.entryOfNote(note)),
    ];
    await this.store.ask((journal) => journal.add(entries));
    await super.read();
  }

  #assertOwner({ principal }: CallRecord): void {
    if (principal === this.sent.principal()) return;
    this.records.clear();
    throw new JournalError(
      'not_owner',
      'The batch belongs to another principal, so nothing was run. To decide for someone else, use ' +
        'dispatcher.calls.decide(), and resume the call as its requester.',
    );
  }

  #assertSameCalls({ digest, salt }: BatchHeader): void {
    const calls = this.sent.calls();
    if (!calls || digest === digestOfCalls(calls, this.store.limits, { salt })) return;
    this.records.clear();
    throw this.#keyReused();
  }

  #keyReused(): JournalError {
    return new JournalError(
      'key_reused',
      `idempotencyKey ${quote(this.sent.idempotencyKey, 100)} was used for other calls. Pass the ` +
        'same calls unchanged, or a new key.',
    );
  }
}
