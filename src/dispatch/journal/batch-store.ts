import { JournalError, type Refusal } from '../../core/errors';
import { ABORTED, JOURNAL_FULL, JOURNAL_UNREACHABLE, Trouble } from '../refusals';
import { atMost, type Interrupter } from '../schedule/interrupter';
import { journalTooSlow, type Settings } from '../settings';
import type { Store } from './batch-records';
import type { Journal } from './journal';
import type { InDoubt } from './running';

/** An aborted batch still records what it has left undone, but does not wait long for that. */
const AFTER_ABORT_MS = 1_000;

/** The journal failed or was too slow, and may yet do what it was asked. */
class JournalTrouble extends Trouble implements InDoubt {
  constructor(
    { code, message }: Refusal,
    readonly answered: Promise<unknown>,
  ) {
    super(code, message);
  }
}

/**
 * The journal as one attempt uses it. A failure goes to `onError`, and becomes `Trouble`. So does
 * every later operation, at once: the attempt no longer knows what the journal holds.
 */
export class BatchStore implements Store {
  readonly limits: Store['limits'];
  readonly transactions: Store['transactions'];
  #trouble: Trouble | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly interrupter: Interrupter,
    readonly report: (error: unknown) => void,
  ) {
    ({ limits: this.limits, transactions: this.transactions } = settings.store);
  }

  async ask<T>(operation: (journal: Journal) => Promise<T>): Promise<T> {
    if (this.#trouble) throw this.#trouble;
    const { journal, timeoutMs } = this.settings;
    const answer = (async () => operation(journal))();
    try {
      return await this.interrupter.race(answer, timeoutMs, (why) => {
        if (why === 'timeout') throw journalTooSlow(timeoutMs);
        return atMost(AFTER_ABORT_MS, answer, () => {
          throw ABORTED;
        });
      });
    } catch (error) {
      const code = error instanceof JournalError ? error.code : undefined;
      if (code && code !== 'full') throw error;
      if (error !== ABORTED) this.report(error);
      if (code) throw JOURNAL_FULL;
      const refusal = error === ABORTED ? ABORTED : JOURNAL_UNREACHABLE;
      this.#trouble = refusal;
      throw new JournalTrouble(
        refusal,
        answer.catch(() => {}),
      );
    }
  }
}
