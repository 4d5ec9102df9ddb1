import type { Journal } from './journal';
import { guardsCall, isBulkyResult, shrinkResult } from './records';

interface Batch {
  readonly key: string;
  readonly fields: Map<string, string>;
  chars: number;
}

/** What a full journal gives up, in the order in which it does. */
const LOSSES = {
  results: 'shortened the results of a batch. A repeat gets only their start',
  batch: 'forgot a batch with a write or a pause. A repeat would run its writes again',
};

/** A full journal loses something with every batch, which would flood a log. */
const REPORT_INTERVAL_MS = 60_000;

/**
 * A journal for one process. When it is full it shortens bulky results, and only then forgets the
 * batch that was used longest ago.
 */
export class MemoryJournal implements Journal {
  /** In the order of their last use. */
  private readonly batches = new Map<string, Batch>();
  /** The batches that have results to shorten, oldest first. */
  private readonly bulky = new Set<Batch>();
  private readonly reports = new Map<string, { at: number; skipped: number }>();
  private readonly maxBatches: number;
  private readonly maxChars: number;
  private readonly onEviction: (warning: Error) => void;
  private chars = 0;

  constructor(
    options: {
      /** Default: 10,000. */
      maxBatches?: number;
      /** Characters of keys and recorded results, in all. Default: 50,000,000. */
      maxChars?: number;
      /** Hears what was lost, of each kind at most once a minute. Default: a process warning. */
      onEviction?: (warning: Error) => void;
    } = {},
  ) {
    const [maxBatches, maxChars] = [options.maxBatches ?? 10_000, options.maxChars ?? 50_000_000];
    if (!(maxBatches >= 0 && maxChars > 0)) {
      throw new TypeError('maxBatches and maxChars must be positive numbers.');
    }
    this.maxBatches = maxBatches || Infinity;
    this.maxChars = maxChars;
    this.onEviction = options.onEviction ?? ((warning) => process.emitWarning(warning));
  }

  create(key: string, field: string, value: string): Promise<void> {
    if (!this.batches.has(key) && key.length + value.length <= this.maxChars) {
      const batch = { key, fields: new Map<string, string>(), chars: key.length };
      this.batches.set(key, batch);
      this.chars += batch.chars;
      this.set(batch, field, value);
      this.makeRoom();
    }
    return Promise.resolve();
  }

  read(key: string): Promise<Record<string, string> | undefined> {
    const batch = this.use(key);
    return Promise.resolve(batch && Object.fromEntries(batch.fields));
  }

  readFields(key: string, fields: readonly string[]): Promise<(string | undefined)[]> {
    const batch = this.use(key);
    return Promise.resolve(fields.map((field) => batch?.fields.get(field)));
  }

  claim(key: string, field: string, value: string): Promise<string> {
    const present = this.use(key)?.fields.get(field);
    return present === undefined
      ? this.write(key, field, value).then(() => value)
      : Promise.resolve(present);
  }

  write(key: string, field: string, value: string): Promise<void> {
    const batch = this.use(key);
    if (!batch) return Promise.reject(new Error(`The journal has forgotten the batch ${key}.`));
    const fits = () => batch.chars + growth(batch, field, value) <= this.maxChars;
    if (!fits()) this.shrink(batch);
    // Making room would drop this very batch, and with it the claims that keep its writes from rerunning.
    if (!fits()) {
      return Promise.reject(
        new RangeError(`The batch ${key} is larger than the journal's maxChars.`),
      );
    }
    this.set(batch, field, value);
    if (isBulkyResult(field, value)) this.bulky.add(batch);
    this.makeRoom();
    return Promise.resolve();
  }

  private use(key: string): Batch | undefined {
    const batch = this.batches.get(key);
    if (batch) {
      this.batches.delete(key);
      this.batches.set(key, batch);
    }
    return batch;
  }

  private set(batch: Batch, field: string, value: string): void {
    const added = growth(batch, field, value);
    batch.fields.set(field, value);
    batch.chars += added;
    this.chars += added;
  }

  private makeRoom(): void {
    while (this.chars > this.maxChars && this.bulky.size > 0) {
      this.shrink(this.bulky.values().next().value!);
    }
    while (this.chars > this.maxChars || this.batches.size > this.maxBatches) {
      this.forget(this.batches.values().next().value!);
    }
  }

  private shrink(batch: Batch): void {
    if (!this.bulky.delete(batch)) return;
    const before = batch.chars;
    for (const [field, value] of batch.fields) {
      if (isBulkyResult(field, value)) this.set(batch, field, shrinkResult(value));
    }
    if (batch.chars < before) this.report(LOSSES.results, batch);
  }

  private forget(batch: Batch): void {
    this.batches.delete(batch.key);
    this.bulky.delete(batch);
    this.chars -= batch.chars;
    if ([...batch.fields.keys()].some(guardsCall)) this.report(LOSSES.batch, batch);
  }

  private report(loss: string, { key }: Batch): void {
    const last = this.reports.get(loss);
    if (last && Date.now() - last.at < REPORT_INTERVAL_MS) {
      last.skipped++;
      return;
    }
    this.reports.set(loss, { at: Date.now(), skipped: 0 });
    const others = last?.skipped ? `, and ${last.skipped} more since the last report` : '';
    const warning = new Error(
      `The MemoryJournal is full, and ${loss}: ${key}${others}. ` +
        'Raise maxBatches or maxChars, or use a RedisJournal or PostgresJournal.',
    );
    // A listener that throws must not fail the write that needed the room.
    new Promise((resolve) => resolve(this.onEviction(warning))).catch(() =>
      process.emitWarning(warning),
    );
  }
}

const growth = ({ fields }: Batch, field: string, value: string) =>
  value.length - (fields.get(field)?.length ?? 0);
