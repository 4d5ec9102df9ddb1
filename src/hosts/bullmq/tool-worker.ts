import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, Worker, type WorkerOptions } from 'bullmq';
import { failure, quote } from '../../extend';
import {
  type Dispatcher,
  type DispatchOptions,
  ExecutionMode,
  type Outcome,
  type Progress,
  type ToolContext,
  type ToolInfo,
} from '../../index';
import { decodeJob, type ToolJob } from './job';
import { assertRedisBackend, CHECK_MS, Ticket, type TicketFields } from './ticket';

/** Further updates are dropped, so that a tool in a tight loop cannot flood Redis. */
const MOST_UNSENT_UPDATES = 100;

/**
 * How often to look for a dead worker's jobs, whose locks last 30 seconds. With BullMQ's default of
 * 30 seconds more, a read could be found only after its timeout.
 */
const STALLED_INTERVAL_MS = 5_000;

/** How long a write that was given up on keeps its place among the worker's `concurrency`. */
const GRACE_MS = 1_000;

/** `close()` waits no longer for a write that hangs. */
const LONGEST_CLOSE_MS = 60_000;

/**
 * Starts a BullMQ worker that runs the calls of a `ToolQueue` through `dispatcher`, with its
 * tools, container, middleware and `onError`. Its `close()` waits for the calls that it has
 * started, and up to a minute for those whose caller has left.
 *
 * A function in its place gives the dispatcher for each job, such as Nest's `forRequest()`. The
 * options are BullMQ's, with a `stalledInterval` of 5 seconds. A tool's error counts as a completed
 * job, and `attempts` is not used.
 */
export function createToolWorker<State = unknown>(
  name: string,
  dispatcher:
    | Dispatcher
    | ((
        caller: Pick<ToolContext<State>, 'state' | 'conversationId'>,
      ) => Dispatcher | Promise<Dispatcher>),
  options: WorkerOptions,
): Worker<unknown, void> {
  assertRedisBackend('createToolWorker');
  const worker: Worker<unknown, void> = new Worker(name, processJob, {
    ...options,
    stalledInterval: options?.stalledInterval ?? STALLED_INTERVAL_MS,
  });

  /** This worker's jobs whose calls have not ended, or whose results are not yet with their callers. */
  const held = new Set<Promise<unknown>>();
  const close = worker.close.bind(worker);
  worker.close = async (force) => {
    // BullMQ waits only for jobs, and a write that was given up on outlives its job.
    if (!force && held.size > 0) {
      await worker.pause(true);
      const tooLong = sleep(LONGEST_CLOSE_MS, undefined, { ref: false });
      await Promise.race([drained(held), tooLong]);
    }
    return close(force);
  };

  // BullMQ gives a signal, for `cancelJob`, only to a processor with three parameters.
  function processJob(job: Job<unknown>, _token?: string, cancelled?: AbortSignal) {
    return new Promise<void>((endJob, failJob) => {
      // A write that hangs is left behind: the job ends, and the claim goes on without it.
      let graceTimer: NodeJS.Timeout | undefined;
      const holding = claimAndRun(job, cancelled, () => (graceTimer = setTimeout(endJob, GRACE_MS)))
        .then(endJob, failJob)
        .finally(() => {
          clearTimeout(graceTimer);
          held.delete(holding);
        });
      held.add(holding);
    });
  }

  /** Resolves once the call has really ended, and its outcome is in Redis. */
  async function claimAndRun(
    job: Job<unknown>,
    cancelled: AbortSignal | undefined,
    onGivenUp: () => void,
  ): Promise<void> {
    const data = decodeJob(job.data);
    const caller = { state: data.state as State, conversationId: data.conversationId };
    // The dispatcher is made before the claim, so that if this throws the call certainly did not run.
    const own = typeof dispatcher === 'function' ? await dispatcher(caller) : dispatcher;
    const ticket = await Ticket.of(worker, job.id!, data.version);
    const claim = await Claim.take(ticket, data.sequential, worker.opts.lockDuration!);
    if (!claim) return;
    if (cancelled?.aborted) claim.cancel();
    cancelled?.addEventListener('abort', () => claim.cancel());

    const progress = progressOf(job);
    const options = { signal: claim.signal, onProgress: progress.send, onGivenUp };
    const ended = runJob(own, data, worker.qualifiedName, options);
    await claim.holdUntil(ended.then(progress.afterSending));
  }

  return worker;
}

async function drained(held: ReadonlySet<Promise<unknown>>): Promise<void> {
  while (held.size > 0) await Promise.all(held);
}

/** Passes a tool's progress to the caller. `afterSending` gives a value once all of it is in Redis. */
function progressOf(job: Job<unknown>) {
  const unsent = new Set<Promise<unknown>>();
  const send = ({ progress, total, message }: Progress) => {
    if (unsent.size >= MOST_UNSENT_UPDATES) return;
    const sent = job.updateProgress({ progress, total, message }).catch(() => {});
    unsent.add(sent);
    void sent.then(() => unsent.delete(sent));
  };
  return { send, afterSending: <T>(value: T) => Promise.all(unsent).then(() => value) };
}

interface JobOptions extends Pick<DispatchOptions, 'signal' | 'onProgress'> {
  /** The call has timed out or been aborted, and its tool may still be running. */
  onGivenUp: () => void;
}

/** Passes a job's call through the worker's dispatcher. A write resolves when it has really ended. */
async function runJob(
  dispatcher: Dispatcher,
  { call, sequential, approved, details, conversationId, state }: ToolJob,
  queue: string,
  { onGivenUp, ...options }: JobOptions,
): Promise<Outcome> {
  const mismatch = mismatchOf(dispatcher.runnable.get(call.name), call.name, sequential);
  if (mismatch) {
    dispatcher.reportError(new Error(mismatch), call);
    const message = 'The tool is unavailable. It did not run.';
    const result = failure(call.id!, call.name, 'internal_error', message);
    return { result: { ...result, retryable: true }, ran: false };
  }

  // The event has the result in its JSON form. So has `dispatch`, for a write that ended late.
  let outcome: Outcome | undefined;
  const [last] = await dispatcher.dispatch([call], {
    ...options,
    conversationId,
    state,
    handover: { approved, details, via: queue },
    onEvent(event) {
      if (event.type !== 'result' || event.parentId !== undefined) return;
      outcome = event;
      if (event.ran === 'unknown') onGivenUp();
    },
  });
  return outcome!.ran === 'unknown' && sequential ? { result: last!, ran: last!.ran! } : outcome!;
}

/** How worker and caller disagree on a tool. It is for `onError`: the model must not learn the worker's tools. */
function mismatchOf(
  info: ToolInfo | undefined,
  name: string,
  sequential: boolean,
): string | undefined {
  if (!info) return `This worker has no tool ${quote(name)}, which its caller has.`;
  if (sequential || info.executionMode === ExecutionMode.Parallel) return undefined;
  return `${name} is Sequential on this worker, but Parallel for its caller.`;
}

/** A worker's hold on a call. It shows the caller that the worker lives, and hears if it gives up. */
class Claim {
  private readonly stopper = new AbortController();
  private readonly timer: NodeJS.Timeout;
  private isBeating = false;

  private constructor(private readonly ticket: Ticket) {
    // Unreferenced, so that a write that hangs does not keep a closed worker's process alive.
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
