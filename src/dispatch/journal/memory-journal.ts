import type { LRUCache } from 'lru-cache';
import type { Journal } from './journal';

interface Stored {
  fields: Map<string, string>;
  size: number;
}

/** A journal for one process. When it is full, it forgets the batch that was used longest ago. */
export class MemoryJournal implements Journal {
  private readonly batches: LRUCache<string, Stored>;

  constructor(
    options: {
      /** Default: 10,000. */
      maxBatches?: number;
      /** Characters of keys and recorded results, in all. Default: 50,000,000. */
      maxChars?: number;
    } = {},
  ) {
    // Loaded here, since most programs never use an `idempotencyKey`.
    const { LRUCache: Cache } = require('lru-cache') as typeof import('lru-cache');
    this.batches = new Cache({
      max: options.maxBatches ?? 10_000,
      maxSize: options.maxChars ?? 50_000_000,
      sizeCalculation: ({ size }) => size,
    });
  }

  create(key: string, field: string, value: string): Promise<void> {
    if (!this.batches.has(key))
      this.batches.set(key, { fields: new Map([[field, value]]), size: key.length + value.length });
    return Promise.resolve();
  }

  read(key: string): Promise<Record<string, string> | undefined> {
    const batch = this.batches.get(key);
    return Promise.resolve(batch && Object.fromEntries(batch.fields));
  }

  claim(key: string, field: string, value: string): Promise<string> {
    const present = this.batches.get(key)?.fields.get(field);
    return present === undefined
      ? this.write(key, field, value).then(() => value)
      : Promise.resolve(present);
  }

  write(key: string, field: string, value: string): Promise<void> {
    const batch = this.batches.get(key);
    if (!batch) return Promise.reject(new Error(`The journal has forgotten the batch ${key}.`));
    const { fields } = batch;
    const size = batch.size + value.length - (fields.get(field)?.length ?? 0);
    // The cache would drop the whole batch, and with it the claims that keep its writes from rerunning.
    if (size > this.batches.maxSize) {
      return Promise.reject(
        new RangeError(`The batch ${key} is larger than the journal's maxChars.`),
      );
    }
    fields.set(field, value);
    this.batches.set(key, { fields, size });
    return Promise.resolve();
  }
}
