import { JournalError } from '../../core/errors';
import { onFirstCall } from '../../runtime/on-first-call';
import { hasEnded } from '../status';
import {
  type Added,
  batchOf,
  type Journal,
  type JournalEntry,
  type JournalQuery,
  type StoredEntry,
} from './journal';

const shrunk = onFirstCall(() => (require('./record') as typeof import('./record')).shrunk);

type Kept = JournalEntry & Omit<StoredEntry, 'isDue'>;

interface Batch {
  readonly entries: Map<string, Kept>;
  /** From when it may be dropped to make room. */
  droppableAt: number;
}

const HOUR_MS = 60 * 60 * 1000;
/** What an entry takes beside its body, in characters. */
const OVERHEAD = 100;
/** Making room looks at every batch, so it frees more than the next write needs. */
const FILL_AFTER_CLEARING = 0.9;
const RETRY_CLEARING_MS = 1_000;

/**
 * A journal for one process. When it is full, it drops batches that ended over an hour ago, and then
 * shortens the results of younger ones. If that is not enough, it refuses new writes.
 */
export class MemoryJournal implements Journal {
  /** In the order in which they were added. */
  readonly #batches = new Map<string, Batch>();
  /** All entries, in the order of their `sequence`. */
  readonly #entries = new Map<string, Kept>();
  /** By conversation, the calls that are `waiting`. Each write asks for these. */
  readonly #waiting = new Map<string, Set<string>>();
  readonly #maxChars: number;
  #chars = 0;
  #sequence = 0;
  #remembersSince = Date.now();
  #clearedInVainAt = -Infinity;

  constructor(
    options: {
      /** Characters of records, in all. Default: 50,000,000. */
      maxChars?: number;
    } = {},
  ) {
    const { maxChars = 50_000_000, ...others } = options;
    const [stray] = Object.keys(others);
    if (stray !== undefined) {
      throw new TypeError(
        `MemoryJournal has no option "${stray}". It is bounded by maxChars alone, and refuses ` +
          'writes rather than forget them. Remove the option.',
      );
    }
    if (!(maxChars > 0)) throw new RangeError('maxChars must be a positive number.');
    this.#maxChars = maxChars;
  }

  add(entries: readonly JournalEntry[]): Promise<Added | undefined> {
    const { ref, conversationId } = entries[0]!;
    if (this.#entries.has(ref)) return Promise.resolve(undefined);
    const chars = entries.reduce((sum, entry) => sum + sizeOf(entry), 0);
    if (!this.#makeRoom(chars)) return Promise.reject(this.#full());
    const othersWait = conversationId !== undefined && this.#waiting.has(conversationId);
    for (const entry of entries) this.#put(entry, ++this.#sequence, Date.now());
    return Promise.resolve({ sequence: this.#entries.get(ref)!.sequence, othersWait });
  }

  /** Never refuses: a write that has run must be recorded. The next `add` makes up for it. */
  replace(entry: JournalEntry): Promise<boolean> {
    const before = this.#entries.get(entry.ref);
    if (before?.revision !== entry.revision - 1) return Promise.resolve(false);
    this.#put(entry, before.sequence, before.createdAt);
    this.#clearedInVainAt = -Infinity;
    return Promise.resolve(true);
  }

  get(ref: string): Promise<StoredEntry | undefined> {
    const entry = this.#entries.get(ref);
    return Promise.resolve(entry && stored(entry));
  }

  read(batch: string): Promise<StoredEntry[]> {
    return Promise.resolve([...(this.#batches.get(batch)?.entries.values() ?? [])].map(stored));
  }

  list(query: JournalQuery): Promise<StoredEntry[]> {
    const found: StoredEntry[] = [];
    for (const entry of this.#candidates(query)) {
      if (matches(entry, query) && found.push(stored(entry)) === query.limit) break;
    }
    return Promise.resolve(found);
  }

  renew(refs: readonly string[], dueInMs: number): Promise<void> {
    for (const ref of refs) {
      const entry = this.#entries.get(ref);
      const isAtWork = entry?.status === 'running' || entry?.status === 'unknown';
      if (isAtWork) Object.assign(entry, { dueAt: Date.now() + dueInMs });
    }
    return Promise.resolve();
  }

  remembersSince(): Promise<number> {
    return Promise.resolve(this.#remembersSince);
  }

  #candidates({ status, conversationId }: JournalQuery): Iterable<Kept> {
    if (status !== 'waiting' || conversationId === undefined) return this.#entries.values();
    const refs = [...(this.#waiting.get(conversationId) ?? [])];
    return refs.map((ref) => this.#entries.get(ref)!).sort((a, b) => a.sequence - b.sequence);
  }

  #put(given: JournalEntry, sequence: number, createdAt: number): void {
    const updatedAt = Date.now();
    const dueAt = given.dueInMs === undefined ? undefined : updatedAt + given.dueInMs;
    const entry: Kept = { ...given, sequence, createdAt, updatedAt, dueAt };
    const { ref } = entry;
    const batch = this.#batches.get(batchOf(ref)) ?? { entries: new Map(), droppableAt: NaN };
    this.#uncount(batch.entries.get(ref) as Kept | undefined);
    this.#chars += sizeOf(entry);
    if (entry.status === 'waiting' && entry.conversationId !== undefined) {
      const waiting = this.#waiting.get(entry.conversationId) ?? new Set();
      this.#waiting.set(entry.conversationId, waiting.add(ref));
    }
    batch.entries.set(ref, entry);
    batch.droppableAt = NaN;
    this.#batches.set(batchOf(ref), batch);
    this.#entries.set(ref, entry);
  }

  #uncount(entry: Kept | undefined): void {
    if (!entry) return;
    this.#chars -= sizeOf(entry);
    const waiting = this.#waiting.get(entry.conversationId!);
    if (waiting?.delete(entry.ref) && waiting.size === 0)
      this.#waiting.delete(entry.conversationId!);
  }

  #makeRoom(chars: number): boolean {
    const fits = (share = 1) => this.#chars + chars <= this.#maxChars * share;
    if (fits()) return true;
    const now = Date.now();
    if (now - this.#clearedInVainAt < RETRY_CLEARING_MS) return false;
    for (const [name, batch] of this.#batches) {
      if (fits(FILL_AFTER_CLEARING)) return true;
      if (droppableAt(batch) <= now) this.#drop(name, batch);
    }
    for (const batch of this.#batches.values()) {
      if (fits(FILL_AFTER_CLEARING)) return true;
      this.#shrink(batch);
    }
    if (!fits()) this.#clearedInVainAt = now;
    return fits();
  }

  #drop(name: string, { entries }: Batch): void {
    this.#batches.delete(name);
    for (const entry of entries.values()) {
      this.#entries.delete(entry.ref);
      this.#uncount(entry);
      if (entry.status) this.#remembersSince = Math.max(this.#remembersSince, entry.createdAt + 1);
    }
  }

  /** Only a batch that has ended: a script that is resumed needs its steps' results whole. */
  #shrink({ entries }: Batch): void {
    const calls = [...entries.values()].filter(({ status }) => status !== undefined);
    if (!calls.every(({ status }) => hasEnded(status!))) return;
    for (const entry of calls) {
      if (alreadyShrunk.has(entry)) continue;
      const body = shrunk(entry.body);
      this.#chars += body.length - entry.body.length;
      alreadyShrunk.add(Object.assign(entry, { body }));
    }
  }

  #full(): JournalError {
    return new JournalError(
      'full',
      `The MemoryJournal is full: ${this.#maxChars} characters of open calls and the last hour's ` +
        'writes. It refuses new writes rather than forget those. Raise maxChars, or use a ' +
        'PostgresJournal or RedisJournal.',
    );
  }
}

const alreadyShrunk = new WeakSet<Kept>();

const sizeOf = ({ body }: JournalEntry) => body.length + OVERHEAD;

function droppableAt(batch: Batch): number {
  if (!Number.isNaN(batch.droppableAt)) return batch.droppableAt;
  let latest = 0;
  for (const { keep, dueAt = 0, updatedAt } of batch.entries.values()) {
    // What is kept only until it is due, such as a page of a result, guards no write.
    if (keep === 'until due') continue;
    latest = Math.max(latest, keep === 'always' ? Infinity : Math.max(dueAt, updatedAt) + HOUR_MS);
  }
  return (batch.droppableAt = latest);
}

const isDue = ({ dueAt }: Kept) => dueAt !== undefined && dueAt <= Date.now();

function stored(entry: Kept): StoredEntry {
  const { ref, revision, body, sequence, createdAt, updatedAt, dueAt } = entry;
  return { ref, revision, body, sequence, createdAt, updatedAt, dueAt, isDue: isDue(entry) };
}

function matches(entry: Kept, query: JournalQuery): boolean {
  if (!entry.status || entry.sequence <= (query.after ?? 0)) return false;
  if (query.isDue && (entry.status === 'unknown' || !isDue(entry))) return false;
  const columns = ['status', 'tool', 'principal', 'conversationId'] as const;
  return columns.every((column) => query[column] === undefined || query[column] === entry[column]);
}
