import { randomUUID } from 'node:crypto';
import { type Job, Worker, type WorkerOptions } from 'bullmq';
import type { MaybePromise } from '../../core/maybe-promise';
import type { Progress, ToolContext } from '../../core/tool-context';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { backendOf } from './backend';
import { decodeJob } from './job';
import { runJob } from './run-job';
import { CHECK_MS, Ticket, type TicketFields } from './ticket';

/** Further updates are dropped, so that a tool in a tight loop cannot flood Redis. */
const MOST_UNSENT_UPDATES = 100;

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
  const worker: Worker<unknown, void> = new Worker(name, processJob, options);

  // BullMQ gives a signal, for `cancelJob`, only to a processor with three parameters.
  async function processJob(job: Job<unknown>, _token?: string, cancelled?: AbortSignal) {
    const data = decodeJob(job.data);
    const caller = { state: data.state as State, conversationId: data.conversationId };
    // Before the claim, so that after an exception the caller knows that the call did not run.
    const own = typeof dispatcher === 'function' ? await dispatcher(caller) : dispatcher;
    const ticket = new Ticket(await backendOf(worker).client, job.id!);
    const owner = randomUUID();
    const fields = await ticket.update({ owner, lease: String(worker.opts.lockDuration) });
    if (!fields || fields.result) return;
    if (fields.owner !== owner && (data.sequential || fields.stop)) return;

    const stopper = new AbortController();
    const obey = (seen: TicketFields | undefined) => {
      if (!seen || seen.stop) stopper.abort(reasonFor(seen?.stop));
    };
    obey(fields);
    cancelled?.addEventListener('abort', () => stopper.abort(reasonFor('aborted')));
    const stopBeating = beat(ticket, obey);
    try {
      const unsent = new Set<Promise<unknown>>();
      const onProgress = ({ progress, total, message }: Progress) => {
        if (unsent.size >= MOST_UNSENT_UPDATES) return;
        const sent = job.updateProgress({ progress, total, message }).catch(() => {});
        unsent.add(sent);
        void sent.then(() => unsent.delete(sent));
      };
      const { result, ran } = await runJob(own, data, worker.qualifiedName, {
        signal: stopper.signal,
        onProgress,
      });
      await Promise.all(unsent);
      await ticket.update({ result: JSON.stringify({ ...result, ran }) });
    } finally {
      stopBeating();
    }
  }

  return worker;
}

/** Shows the caller that the worker lives, and hears whether the caller still waits. */
function beat(ticket: Ticket, onAnswer: (fields: TicketFields | undefined) => void): () => void {
  let waiting = false;
  const timer = setInterval(() => {
    if (waiting) return;
    waiting = true;
    void ticket
      .update({ beat: randomUUID() })
      .then(onAnswer, () => {})
      .finally(() => (waiting = false));
  }, CHECK_MS);
  return () => clearInterval(timer);
}

const reasonFor = (stop: TicketFields['stop'] | undefined) =>
  stop === 'timeout'
    ? new DOMException('The call timed out.', 'TimeoutError')
    : new DOMException('The call was cancelled.', 'AbortError');
