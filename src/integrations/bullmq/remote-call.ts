import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Queue } from 'bullmq';
import type { Delegate, Handover } from '../../core/handover';
import { Refusal } from '../../core/refusal';
import type { ToolContext } from '../../core/tool-context';
import { failure, type Outcome, type ToolResult, UNKNOWN_OUTCOME } from '../../core/tool-result';
import type { JobDraft, ToolJob } from './job';
import { CHECK_MS, Ticket, type TicketFields } from './ticket';

const CALLER = 'caller';
const LOST = 'Contact with the worker was lost.';
const WITHDRAWN = new Refusal('aborted', 'The call was cancelled before it started.');

/** One call as its caller sees it, from adding its job until it has really ended. */
export class RemoteCall implements Delegate {
  readonly name: string;
  readonly jobId = randomUUID();
  /** Set just before the job is added. Until then no worker can have the call. */
  private ticket: Ticket | undefined;
  /** Why BullMQ will not deliver the job, or not again. */
  private failure: Error | undefined;
  private hasNews = false;
  private wake: (() => void) | undefined;
  private lastBeat = '';
  private silentMs = 0;

  constructor(
    private readonly queue: Queue<ToolJob>,
    private readonly job: JobDraft,
    readonly context: ToolContext,
  ) {
    this.name = queue.qualifiedName;
  }

  /** Has the ticket read at once, rather than at the next check. */
  notify(failure?: Error): void {
    this.failure ??= failure;
    this.hasNews = true;
    this.wake?.();
  }

  /** A write stays pending for as long as it may be running, which keeps its lane blocked. */
  async run({ approved, details }: Handover): Promise<Outcome> {
    const { signal } = this.context;
    const givenUp = once(signal, 'abort').then(() => undefined);
    const ticket = await Promise.race([this.issueTicket(), givenUp]).catch((cause: unknown) => {
      throw notStarted(cause);
    });
    if (!ticket || signal.aborted) throw WITHDRAWN;
    this.ticket = ticket;
    // Not left to the loop, which may be waiting for Redis while the queue is being closed.
    signal.addEventListener('abort', () => {
      ticket.update(this.changes()).catch(() => {});
      this.notify();
    });
    const options = { jobId: this.jobId, removeOnComplete: true, removeOnFail: true };
    // An `add` that fails may still have reached Redis, so only the ticket can tell.
    await this.queue
      .add(this.job.call.name, { ...this.job, approved, details }, options)
      .catch((error: Error) => this.notify(error));

    return this.follow(ticket);
  }

  /** Whoever takes the ticket first has the call, so a caller that takes it knows that none ran. */
  async withdraw(): Promise<boolean> {
    if (!this.ticket) return true;
    return (await this.ticket.update(this.changes()))?.owner === CALLER;
  }

  private async issueTicket(): Promise<Ticket> {
    const ticket = await Ticket.of(this.queue, this.jobId, this.job.version);
    await ticket.create();
    return ticket;
  }

  /** Reads the ticket until it shows how the call ended, and clears up. */
  private async follow(ticket: Ticket): Promise<Outcome> {
    for (;;) {
      const waitedMs = await this.pause();
      // Nothing more can be learnt, and to settle would say that the call has ended.
      if (this.queue.closing) return new Promise(() => {});
      const fields = await ticket.update(this.changes()).catch(() => 'unreachable' as const);
      if (fields === 'unreachable') continue;
      const outcome = this.outcomeOf(fields, waitedMs);
      if (!outcome) continue;
      // A read that is still running has yet to see why it should stop.
      if (outcome !== WITHDRAWN || fields?.owner === CALLER) ticket.discard();
      if (!fields?.result) this.queue.remove(this.jobId).catch(() => {});
      if (outcome instanceof Error) throw outcome;
      return outcome;
    }
  }

  private changes(): Partial<TicketFields> {
    const { signal } = this.context;
    if (!signal.aborted) return this.failure ? { owner: CALLER } : {};
    const timedOut = (signal.reason as Error | undefined)?.name === 'TimeoutError';
    return { owner: CALLER, stop: timedOut ? 'timeout' : 'aborted' };
  }

  private outcomeOf(
    fields: TicketFields | undefined,
    waitedMs: number,
  ): Outcome | Error | undefined {
    const { sequential } = this.job;
    if (!fields) {
      const message = sequential ? `${LOST} ${UNKNOWN_OUTCOME}` : LOST;
      const { callId, tool } = this.context;
      return { result: failure(callId, tool.name, 'internal_error', message), ran: 'unknown' };
    }
    if (fields.result) {
      return {
        result: JSON.parse(fields.result) as ToolResult,
        ran: JSON.parse(fields.ran) as Outcome['ran'],
      };
    }
    if (fields.owner === CALLER || !sequential) {
      if (this.context.signal.aborted) return WITHDRAWN;
      return this.failure && fields.owner === CALLER ? notStarted(this.failure) : this.failure;
    }
    // Counted in checks that Redis answered, so that its downtime is not held against the worker.
    this.silentMs = fields.owner && fields.beat === this.lastBeat ? this.silentMs + waitedMs : 0;
    this.lastBeat = fields.beat;
    const isDead = this.silentMs > Number(fields.lease) + CHECK_MS;
    return isDead ? this.outcomeOf(undefined, 0) : undefined;
  }

  /** Waits for news or the next check, and gives the time that has surely passed. */
  private async pause(): Promise<number> {
    let timer: NodeJS.Timeout | undefined;
    const waitedMs = await new Promise<number>((resolve) => {
      this.wake = () => resolve(0);
      if (this.hasNews) resolve(0);
      else timer = setTimeout(resolve, CHECK_MS, CHECK_MS);
    });
    clearTimeout(timer);
    this.hasNews = false;
    return waitedMs;
  }
}

const notStarted = (cause: unknown) =>
  new Refusal('internal_error', 'The call could not be given to a worker. It did not run.', {
    cause,
  });
