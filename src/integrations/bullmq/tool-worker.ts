import { type Job, Worker, type WorkerOptions } from 'bullmq';
import type { MaybePromise } from '../../core/maybe-promise';
import type { Progress, ToolContext } from '../../core/tool-context';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { Claim } from './claim';
import { decodeJob } from './job';
import { runJob } from './run-job';
import { Ticket } from './ticket';

/** Further updates are dropped, so that a tool in a tight loop cannot flood Redis. */
const MOST_UNSENT_UPDATES = 100;

/**
 * BullMQ finds a dead worker's job at the first check after its lock of 30 seconds has expired.
 * With its own interval of 30 seconds, that can be after a call's default timeout.
 */
const STALLED_INTERVAL_MS = 5_000;

/** How long a write that was given up on keeps its place among the worker's `concurrency`. */
const GRACE_MS = 1_000;

/**
 * Starts a BullMQ worker that runs the calls of a `ToolQueue` through `dispatcher`, with its
 * tools, container, middleware and `onError`. Stop it with `close()`.
 *
 * A function in its place gives the dispatcher for each job, such as Nest's `forRequest()`.
 */
export function createToolWorker<State = unknown>(
  name: string,
  dispatcher:
    | Dispatcher
    | ((caller: Pick<ToolContext<State>, 'state' | 'conversationId'>) => MaybePromise<Dispatcher>),
  options: WorkerOptions,
): Worker<unknown, void> {
  const worker: Worker<unknown, void> = new Worker(name, processJob, {
    ...options,
    stalledInterval: options?.stalledInterval ?? STALLED_INTERVAL_MS,
  });

  // BullMQ gives a signal, for `cancelJob`, only to a processor with three parameters.
  async function processJob(job: Job<unknown>, _token?: string, cancelled?: AbortSignal) {
    const data = decodeJob(job.data);
    const caller = { state: data.state as State, conversationId: data.conversationId };
    // Before the claim, so that after an exception the caller knows that the call did not run.
    const own = typeof dispatcher === 'function' ? await dispatcher(caller) : dispatcher;
    const ticket = await Ticket.of(worker, job.id!, data.version);
    const claim = await Claim.take(ticket, data.sequential, worker.opts.lockDuration!);
    if (!claim) return;
    cancelled?.addEventListener('abort', () => claim.cancel());

    const progress = progressOf(job);
    let graceTimer: NodeJS.Timeout | undefined;
    // A write that hangs is left behind: the job ends, and the claim goes on without it.
    await new Promise<void>((endJob, failJob) => {
      const ended = runJob(own, data, worker.qualifiedName, {
        signal: claim.signal,
        onProgress: progress.send,
        onGivenUp: () => (graceTimer = setTimeout(endJob, GRACE_MS)),
      });
      claim.holdUntil(ended.then(progress.afterSending)).then(endJob, failJob);
    }).finally(() => clearTimeout(graceTimer));
  }

  return worker;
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
