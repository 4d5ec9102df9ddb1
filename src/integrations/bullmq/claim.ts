import { randomUUID } from 'node:crypto';
import type { Outcome } from '../../core/tool-result';
import { CHECK_MS, type Ticket, type TicketFields } from './ticket';

/** A worker's hold on a call. It shows the caller that the worker lives, and hears if it gives up. */
export class Claim {
  private readonly stopper = new AbortController();
  private readonly timer: NodeJS.Timeout;
  private isBeating = false;

  private constructor(private readonly ticket: Ticket) {
    // A write that hangs must not keep the process of a closed worker alive.
    this.timer = setInterval(() => this.beat(), CHECK_MS).unref();
  }

  /** Gives nothing if the call must not run here. A read may be taken over from another worker. */
  static async take(ticket: Ticket, isWrite: boolean, leaseMs: number): Promise<Claim | undefined> {
    const owner = randomUUID();
    const fields = await ticket.update({ owner, lease: String(leaseMs) });
    if (!fields || fields.result) return undefined;
    if (fields.owner !== owner && (isWrite || fields.stop)) return undefined;
    const claim = new Claim(ticket);
    claim.obey(fields);
    return claim;
  }

  /** Aborts when the caller waits no longer, or on `cancel`. */
  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  cancel(): void {
    this.stopper.abort(new DOMException('The call was cancelled.', 'AbortError'));
  }

  /** Holds the call until it has ended, and leaves its outcome for the caller. */
  async holdUntil(ended: Promise<Outcome>): Promise<void> {
    try {
      const { result, ran } = await ended;
      await this.ticket.update({ result: JSON.stringify(result), ran: JSON.stringify(ran) });
    } finally {
      clearInterval(this.timer);
    }
  }

  private beat(): void {
    if (this.isBeating) return;
    this.isBeating = true;
    void this.ticket
      .update({ beat: randomUUID() })
      .then(
        (fields) => this.obey(fields),
        () => {},
      )
      .finally(() => (this.isBeating = false));
  }

  private obey(fields: TicketFields | undefined): void {
    if (fields?.stop === 'timeout') {
      this.stopper.abort(new DOMException('The call timed out.', 'TimeoutError'));
    } else if (!fields || fields.stop) this.cancel();
  }
}
