import type { CallStatus } from '../status';

/** What a journal is given to store. Most entries are a call's record. */
export interface JournalEntry {
  /**
   * Unique, of letters, digits and `_-~.`. Up to its first dot it names the entry's batch. A batch is
   * dropped only as a whole, when none of its entries is still to be kept.
   */
  readonly ref: string;
  /** 1 for a new entry, and one more for each change. */
  readonly revision: number;
  /** The whole record as JSON. The other members repeat what a store needs to know of it. */
  readonly body: string;
  /** Only calls have one, and only they are listed. */
  readonly status?: CallStatus;
  /** These three never change. Each is short, well-formed and without control characters. */
  readonly tool?: string;
  readonly principal?: string;
  readonly conversationId?: string;
  /** When the entry falls due, counted from now by the store's clock. Default: never. */
  readonly dueInMs?: number;
  /** For how long: for good, until it is due, or for the store's retention after that or now. */
  readonly keep: 'always' | 'until due' | 'retention';
}

/** An entry as a journal gives it back. Times are milliseconds since 1970, by the store's clock. */
export interface StoredEntry extends Pick<JournalEntry, 'ref' | 'revision' | 'body'> {
  /** Higher for entries that were added later. */
  readonly sequence: number;
  readonly createdAt: number;
  readonly updatedAt: number;
  readonly dueAt?: number;
  readonly isDue: boolean;
}

/** Which calls to list. All conditions must hold. */
export interface JournalQuery extends Pick<
  JournalEntry,
  'status' | 'tool' | 'principal' | 'conversationId'
> {
  /** Only calls that are due, in any order, and of those none that is `unknown`. */
  readonly isDue?: true;
  /** Only entries with a higher `sequence`. */
  readonly after?: number;
  readonly limit: number;
}

/**
 * Keeps records. Each method is atomic, and what it has acknowledged must not be lost. Check a store
 * of your own with `journalChecks`.
 */
export interface Journal {
  /**
   * Adds entries of one batch. Adds none, and gives nothing, if the `ref` of the first is taken, or
   * if `readOlder(olderKey)` would find something.
   */
  add(entries: readonly JournalEntry[], olderKey?: string): Promise<Added | undefined>;
  /** Stores an entry in place of the one whose `revision` is one less. Says whether there was one. */
  replace(entry: JournalEntry): Promise<boolean>;
  /** One entry. */
  get(ref: string): Promise<StoredEntry | undefined>;
  /** All entries of a batch, in any order. */
  read(batch: string): Promise<StoredEntry[]>;
  /** Calls, in the order of their `sequence`. */
  list(query: JournalQuery): Promise<StoredEntry[]>;
  /** Sets when these fall due, if they are `running` or `unknown`. It changes no `revision`. */
  renew(refs: readonly string[], dueInMs: number): Promise<void>;
  /** A time since which the store has dropped nothing that was added. */
  remembersSince(): Promise<number>;
  /** The fields that toolbind 0.1 or 0.2 stored under a key, in a store that they could write to. */
  readOlder?(olderKey: string): Promise<Record<string, string> | undefined>;
}

/** What `add` reports, so that the commonest write needs no further question. */
export interface Added {
  /** Of the first entry. */
  readonly sequence: number;
  /** Whether a call of the first entry's conversation was `waiting` before. */
  readonly othersWait: boolean;
}

/** Runs tools inside the application's own database transactions, each with a receipt. */
export interface Transactions {
  /**
   * Runs `work` in a transaction, and commits it together with a receipt that holds the text which
   * `work` gives. If `work` rejects, or the receipt has been voided, nothing is committed.
   * `isInside` says whether a query from where it is called would take part in the transaction.
   * `timeoutMs` is the call's, after which its transaction need not be kept open.
   */
  run(
    receipt: string,
    work: (isInside: () => Promise<boolean>) => Promise<string>,
    timeoutMs: number,
  ): Promise<void>;
  /**
   * The text of a receipt that was committed. Otherwise voids it, so that it never will be. Rejects
   * if it cannot tell, as when a receipt from the time `since` (default: now) may have been dropped.
   */
  settle(receipt: string, since?: number): Promise<string | undefined>;
}

/** The batch that an entry belongs to. */
export const batchOf = (ref: string): string => ref.split('.', 1)[0]!;
