import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type ConnectionOptions, Queue, QueueEvents } from 'bullmq';
import {
  type Delegate,
  failure,
  type Handover,
  predicateOf,
  UNKNOWN_OUTCOME,
  VIEW_TOOL,
} from '../../extend';
import {
  type Middleware,
  type Outcome,
  type Progress,
  Refusal,
  type ToolContext,
  type ToolFilter,
  type ToolInfo,
  type ToolResult,
} from '../../index';
import { encodeJob, type JobDraft, type ToolJob, VERSION } from './job';
import {
  assertRedisBackend,
  backendOf,
  CALLER,
  CHECK_MS,
  lastJobOf,
  Ticket,
  type TicketFields,
} from './ticket';

/** Options of a `ToolQueue`. */
export interface ToolQueueOptions {
  /** BullMQ's `connection`: options such as `{ url }`, or a client. */
  connection: ConnectionOptions;
  /** BullMQ's key prefix. It must be the workers' too. */
  prefix?: string;
  /** Which tools run on workers. The others, and toolbind's own, run in this process. Default: all. */
  tools?: ToolFilter;
  /** Gives the plain data that is `context.state` on the worker. Default: no state crosses. */
  shareState?(context: ToolContext): unknown;
  /** Gets connection errors, after which BullMQ reconnects. Default: writes them to stderr. */
  onConnectionError?: (error: Error) => void;
}

/** Sends calls to BullMQ workers, after the dispatcher has validated, approved and ordered them. */
export class ToolQueue {
  readonly #options: ToolQueueOptions;
  readonly #isRemote: (info: ToolInfo) => boolean;
  readonly #queue: Queue<ToolJob>;
  readonly #events: QueueEvents;
  /** By job id. `answered` resolves when the dispatcher waits for the call no longer. */
  readonly #calls = new Map<string, { call: RemoteCall; answered: Promise<unknown> }>();
  #closed: Promise<void> | undefined;

  /** `name` is the BullMQ queue that the workers read. */
  constructor(name: string, options: ToolQueueOptions) {
    const { connection, prefix, tools = () => true, onConnectionError } = options;
    if (!connection) throw new TypeError('ToolQueue needs a connection, such as { url }.');
    assertRedisBackend('ToolQueue');
    this.#options = options;
    const isChosen = predicateOf(tools);
    this.#isRemote = (info) => !info.tags.includes(VIEW_TOOL) && isChosen(info);
    // The listener is made first: it throws for some clients, which would leave the queue open.
    // It reads from the stream's start, or it would miss what happens while it connects.
    this.#events = new QueueEvents(name, { connection, prefix, lastEventId: '0-0' });
    this.#queue = new Queue(name, { connection, prefix });
    const callOf = (jobId: string) => this.#calls.get(jobId)?.call;
    this.#events
      .on('progress', ({ jobId, data }) => callOf(jobId)?.context.progress(data as Progress))
      .on('completed', ({ jobId }) => callOf(jobId)?.notify())
      .on('failed', ({ jobId, failedReason }) => callOf(jobId)?.notify(new Error(failedReason)));
    if (onConnectionError) {
      this.#queue.on('error', onConnectionError);
      this.#events.on('error', onConnectionError);
    }
  }

  /** Give it to the dispatcher as its last middleware: any after it sees only local calls. */
  readonly middleware: Middleware = Object.assign<
    Middleware,
    Pick<Middleware, 'withdraw' | 'hidesNothing'>
  >((...given) => this.#send(...given), {
    hidesNothing: true,
    withdraw: (idempotencyKey) => this.#withdraw(idempotencyKey),
  });

  async #send(...[validated, context, next]: Parameters<Middleware>): Promise<ToolResult> {
    // A job from this queue runs here. Sent back, it would leave its worker waiting for itself.
    const isOwnJob = validated.via === this.#queue.qualifiedName;
    if (isOwnJob || !this.#isRemote(context.tool)) return next();
    const state: unknown = await this.#options.shareState?.(context);
    if (this.#closed) throw new Error('The ToolQueue has been closed.');
    context.signal.throwIfAborted();
    const call = new RemoteCall(this.#queue, encodeJob(validated, context, state), context);
    const result = context.handOver(call).finally(() => this.#calls.delete(call.jobId));
    this.#calls.set(call.jobId, { call, answered: result });
    return result;
  }

  /** A job outlives its caller, and could run after the call has been declared not to have run. */
  async #withdraw(idempotencyKey: string): Promise<boolean> {
    const jobId = await lastJobOf(this.#queue, idempotencyKey).get();
    return jobId === null || (await Ticket.of(this.#queue, jobId, VERSION)).withdraw();
  }

  /** Takes no more calls, waits until those in progress are answered, and disconnects. */
  close(): Promise<void> {
    return (this.#closed ??= this.#disconnect());
  }

  async #disconnect(): Promise<void> {
    await Promise.all([...this.#calls.values()].map(({ answered }) => answered));
    for (const part of [this.#queue, this.#events]) {
      // While Redis is down, BullMQ's own `close` waits for it for ever. A forced one does not.
      const disconnected = backendOf(part).close(true);
      part.close().catch(() => {});
      await disconnected;
    }
  }
}

const LOST = 'Contact with the worker was lost.';
const WITHDRAWN = new Refusal('aborted', 'The call was cancelled before it started.', {
  retryable: true,
});

/** One call as its caller sees it, from adding its job until it has really ended. */
class RemoteCall implements Delegate {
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
  /** Only a write has this. */
  private readonly lastJob: ReturnType<typeof lastJobOf> | undefined;

  constructor(
    private readonly queue: Queue<ToolJob>,
    private readonly job: JobDraft,
    readonly context: ToolContext,
  ) {
    this.name = queue.qualifiedName;
    if (job.sequential) this.lastJob = lastJobOf(queue, context.idempotencyKey);
  }

  /** Has the ticket read at once, rather than at the next check. */
  notify(failure?: Error): void {
    this.failure ??= failure;
    this.hasNews = true;
    this.wake?.();
  }

  /** A write stays pending for as long as it may be running, which keeps its conversation blocked. */
  async run({ approved, details }: Handover): Promise<Outcome> {
    const { signal } = this.context;
    const givenUp = once(signal, 'abort').then(() => undefined);
    const ticket = await Promise.race([this.issueTicket(), givenUp]).catch((cause: unknown) => {
      throw notStarted(cause);
    });
    if (!ticket || signal.aborted) throw WITHDRAWN;
    this.ticket = ticket;
    // An abort is written at once: `follow` may be waiting for Redis while the queue is being closed.
    signal.addEventListener('abort', () => {
      ticket.update(this.changes()).catch(() => {});
      this.notify();
    });
    const options = { jobId: this.jobId, removeOnComplete: true, removeOnFail: true };
    // The ticket is followed even if `add` fails, since the job may still have reached Redis.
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
    await Promise.all([ticket.create(), this.lastJob?.set(this.jobId)]);
    return ticket;
  }

  /** Reads the ticket until it shows how the call ended, and clears up. */
  private async follow(ticket: Ticket): Promise<Outcome> {
    for (;;) {
      const waitedMs = await this.pause();
      // With the queue closed this never settles, since that would say that the call has ended.
      if (this.queue.closing) return new Promise(() => {});
      const fields = await ticket.update(this.changes()).catch(() => 'unreachable' as const);
      if (fields === 'unreachable') continue;
      const outcome = this.outcomeOf(fields, waitedMs);
      if (!outcome) continue;
      // The ticket of a running read that was withdrawn stays, so that its worker sees why to stop.
      if (outcome !== WITHDRAWN || fields?.owner === CALLER) ticket.discard();
      // After a withdrawal by another process, the key may already lead to a later job.
      if (fields?.result) this.lastJob?.discard();
      else this.queue.remove(this.jobId).catch(() => {});
      if (outcome instanceof Error) throw outcome;
      return outcome;
    }
  }

  /** What the caller has to say: that it takes the call back, and why. */
  private changes(): Partial<TicketFields> {
    const { signal } = this.context;
    if (!signal.aborted) return this.failure ? { owner: CALLER } : {};
    const timedOut = (signal.reason as Error | undefined)?.name === 'TimeoutError';
    return { owner: CALLER, stop: timedOut ? 'timeout' : 'aborted' };
  }

  /** How the call has ended, or nothing while it has not. */
  private outcomeOf(
    fields: TicketFields | undefined,
    waitedMs: number,
  ): Outcome | Error | undefined {
    const { sequential } = this.job;
    if (!fields) return this.lost();
    if (fields.result) {
      return {
        result: JSON.parse(fields.result) as ToolResult,
        ran: JSON.parse(fields.ran) as Outcome['ran'],
      };
    }
    if (fields.owner === CALLER || !sequential) {
      // Without a failure, it was another process that took the call back.
      const isTakenBack = fields.owner === CALLER && !this.failure;
      if (this.context.signal.aborted || isTakenBack) return WITHDRAWN;
      return this.failure && fields.owner === CALLER ? notStarted(this.failure) : this.failure;
    }
    // Silence is counted in checks that Redis answered, so that its downtime is not held against the worker.
    this.silentMs = fields.owner && fields.beat === this.lastBeat ? this.silentMs + waitedMs : 0;
    this.lastBeat = fields.beat;
    const isDead = this.silentMs > Number(fields.lease) + CHECK_MS;
    return isDead ? this.lost() : undefined;
  }

  private lost(): Outcome {
    const message = this.job.sequential ? `${LOST} ${UNKNOWN_OUTCOME}` : LOST;
    const { callId, tool } = this.context;
    return { result: failure(callId, tool.name, 'internal_error', message), ran: 'unknown' };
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
    retryable: true,
    cause,
  });
