import type { ToolCall } from '../../core/tool-call';
import { quote } from '../../runtime/messages';
import { Halt, JOURNAL_UNREACHABLE } from '../halts';
import type { ReceivedCall } from '../look-up';
import { atMost } from '../schedule/interrupter';
import type { Scope } from '../scope';
import type { Journal } from './journal';
import {
  decodeHeader,
  encodeHeader,
  FIELD,
  fingerprintOf,
  isHeldField,
  journalKey,
  VERSION,
} from './records';

/** Where a call is in its batch's record. */
export interface RecordPlace {
  readonly batch: BatchRecord;
  readonly place: string;
}

/**
 * One batch's fields in the journal, with a copy of them as they were last seen. Where the journal
 * fails or is too slow, `onError` hears why, and a `Halt` is thrown.
 */
export class BatchRecord {
  readonly #journal: Journal;
  readonly #key: string;
  #fields: Record<string, string> = {};

  constructor(
    private readonly idempotencyKey: string,
    private readonly scope: Scope,
  ) {
    this.#journal = scope.settings.journal();
    this.#key = journalKey(scope.options.conversationId, idempotencyKey);
  }

  /** Whether an earlier attempt has used the key. This creates nothing. */
  async exists(about: ToolCall): Promise<boolean> {
    await this.reload(about, [FIELD.header]);
    return this.get(FIELD.header) !== undefined;
  }

  /** Finds or starts the record. Throws an `Error` if the calls or decisions are not its own. */
  async open(calls: readonly ReceivedCall[]): Promise<void> {
    const { options, settings } = this.scope;
    const sent = calls.map((call) => call.sent);
    const about = sent[0] ?? { name: '' };
    const fingerprint = fingerprintOf(sent, settings.limits);
    const ownHeader = encodeHeader(fingerprint);
    // A resume never creates the record: had it expired, its writes would all look new.
    if (!options.decisions) {
      await this.#ask(about, () => this.#journal.create(this.#key, FIELD.header, ownHeader));
    }
    await this.reload(about);

    const header = decodeHeader(this.get(FIELD.header) ?? ownHeader);
    const expected =
      header.version === VERSION
        ? fingerprint
        : fingerprintOf(sent, settings.limits, header.version);
    if (header.fingerprint !== expected) {
      throw new Error(
        `${this.#name} was used for other calls. Pass the same calls unchanged, or a new key.`,
      );
    }
    if (options.decisions) this.#checkResume(Object.keys(options.decisions), calls);
    // An older toolbind would overlook what this one is about to add, so it must refuse the batch.
    if (header.version < VERSION) {
      await this.#ask(about, () => this.#journal.write(this.#key, FIELD.header, ownHeader));
    }
  }

  /** A field as it was last seen. */
  get(field: string): string | undefined {
    return this.#fields[field];
  }

  /** The rest of the name of each field that starts with `prefix`. */
  fieldsAfter(prefix: string): string[] {
    const fields = Object.keys(this.#fields).filter((field) => field.startsWith(prefix));
    return fields.map((field) => field.slice(prefix.length));
  }

  /** Reads the record again: all of it, or at least `fields`. */
  async reload(about: ToolCall, fields?: readonly string[]): Promise<void> {
    const journal = this.#journal;
    if (!fields || !journal.readFields) {
      this.#fields = { ...(await this.#ask(about, () => journal.read(this.#key))) };
      return;
    }
    const values = await this.#ask(about, () => journal.readFields!(this.#key, fields));
    fields.forEach((field, index) => {
      if (values[index] !== undefined) this.#fields[field] = values[index];
    });
  }

  /**
   * Sets a field unless it is set, and gives the value that it then has. `onLate` is called if
   * `value` wins after this batch has stopped waiting for the answer.
   */
  async claim(
    about: ToolCall,
    field: string,
    value: string,
    onLate?: () => unknown,
  ): Promise<string> {
    const winner = (async () => this.#journal.claim(this.#key, field, value))();
    try {
      return (this.#fields[field] = await this.#ask(about, () => winner));
    } catch (error) {
      winner.then((late) => late === value && onLate?.()).catch(() => {});
      throw error;
    }
  }

  /** Records what has happened already, so it outlasts an abort, and its failure halts nothing. */
  async note(about: ToolCall, field: string, value: string): Promise<void> {
    try {
      const written = this.#journal.write(this.#key, field, value);
      await atMost(this.scope.settings.timeoutMs, written, () => {
        throw this.#tooSlow();
      });
    } catch (error) {
      this.scope.report(error, about);
    }
  }

  #checkResume(decided: readonly string[], calls: readonly ReceivedCall[]): void {
    if (!Object.keys(this.#fields).some(isHeldField)) {
      throw new Error(
        `The journal has no paused batch under ${this.#name}, so nothing was run. Its record has ` +
          'expired, or it has another conversationId, or it was paused in a process with another ' +
          'journal. A first attempt takes no decisions.',
      );
    }
    const ids = new Set(calls.map(({ id }) => id));
    const stray = decided.find((id) => !ids.has(id) && !this.get(FIELD.heldStep(id)));
    if (stray !== undefined) {
      throw new Error(`decisions names ${quote(stray)}, which is no result's id.`);
    }
  }

  /** A client that queues commands while it is offline would never fail, so the wait is bounded. */
  async #ask<T>(about: ToolCall, operation: () => Promise<T>): Promise<T> {
    const { scope } = this;
    try {
      return await scope.waitAtMost(operation(), scope.settings.timeoutMs, () => this.#tooSlow());
    } catch (error) {
      if (error instanceof Halt) throw error;
      scope.report(error, about);
      throw JOURNAL_UNREACHABLE;
    }
  }

  #tooSlow(): Error {
    return new Error(`The journal did not answer within ${this.scope.settings.timeoutMs} ms.`);
  }

  get #name(): string {
    return `idempotencyKey ${quote(this.idempotencyKey, 100)}`;
  }
}
