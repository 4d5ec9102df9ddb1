import { Refusal } from '../../core/refusal';
import type { Batch } from '../batch';
import { ABORTED } from '../refusals';
import { Interrupter } from '../schedule/interrupter';
import type { Journal } from './journal';
import { journalKey } from './records';

const UNREACHABLE = new Refusal(
  'internal_error',
  'This attempt did not start the call, because the record of earlier attempts cannot be reached.',
);

/** One batch's part of the journal. A failure is reported, and halts the batch with a `Refusal`. */
export class JournalAccess {
  private readonly journal: Journal;
  private readonly key: string;

  constructor(
    private readonly batch: Batch,
    idempotencyKey: string,
  ) {
    this.journal = batch.settings.journal();
    this.key = journalKey(batch.options.conversationId, idempotencyKey);
  }

  create(field: string, value: string): Promise<void> {
    return this.needed(() => this.journal.create(this.key, field, value));
  }

  async read(): Promise<Record<string, string>> {
    return (await this.needed(() => this.journal.read(this.key))) ?? {};
  }

  /** `onLate` is called if the claim is granted after the batch has stopped waiting for it. */
  async claim(field: string, value: string, onLate?: () => unknown): Promise<string> {
    const answer = (async () => this.journal.claim(this.key, field, value))();
    try {
      return await this.needed(() => answer);
    } catch (error) {
      answer.then((winner) => winner === value && onLate?.()).catch(() => {});
      throw error;
    }
  }

  /** Records what has happened already, so it outlasts an abort, and its failure halts nothing. */
  async note(field: string, value: string): Promise<void> {
    const write = () => this.journal.write(this.key, field, value);
    await this.bounded(write, new Interrupter(undefined)).catch((error: unknown) =>
      this.report(error),
    );
  }

  private async needed<T>(operation: () => Promise<T>): Promise<T> {
    try {
      return await this.bounded(operation, this.batch.interrupter);
    } catch (error) {
      if (error === ABORTED) throw this.batch.cancel();
      this.report(error);
      throw this.batch.halt(UNREACHABLE);
    }
  }

  /** A client that queues commands while it is offline would otherwise wait for ever. */
  private async bounded<T>(operation: () => Promise<T>, interrupter: Interrupter): Promise<T> {
    const { timeoutMs } = this.batch.settings;
    return interrupter.race(operation(), timeoutMs, (why) => {
      throw why === 'aborted'
        ? ABORTED
        : new Error(`The journal did not answer within ${timeoutMs} ms.`);
    });
  }

  private report(error: unknown): void {
    const { calls, results, settings } = this.batch;
    settings.report(error, calls[results.length] ?? calls.at(-1) ?? { name: '' });
  }
}
