/**
 * Where batches with an `idempotencyKey` are remembered: under each key, a set of text fields.
 * Each method is atomic. A batch may expire, but only as a whole, and only `create` makes one.
 */
export interface Journal {
  /** Stores a new batch with one field. Does nothing if there is one under `key` already. */
  create(key: string, field: string, value: string): Promise<void>;
  /** All fields of a batch, or undefined if there is none. */
  read(key: string): Promise<Record<string, string> | undefined>;
  /** Just these fields, in this order. It spares a waiting repeat from reading large results. */
  readFields?(key: string, fields: readonly string[]): Promise<(string | undefined)[]>;
  /** Sets a field unless it is set, and gives the value it then has. Rejects without the batch. */
  claim(key: string, field: string, value: string): Promise<string>;
  /** Sets a field. Rejects without the batch. */
  write(key: string, field: string, value: string): Promise<void>;
}
