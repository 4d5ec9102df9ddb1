import { availableParallelism } from 'node:os';
import { Refusal } from '../../index';

/** How many scripts run at once. Each takes some 30 MB. At least four, so a runaway one holds up no other. */
const WORKERS = Math.min(Math.max(4, availableParallelism()), 8);
/** A script keeps its worker through a call this short, which costs less than running it again. */
const SHORT_WAIT_MS = 100;
/** How long a script waits for its turn. */
export const LONGEST_WAIT_MS = 60_000;

export const tooManyScripts = () =>
  new Refusal('limit_exceeded', 'The script could not run: too many others are running.');

let free = WORKERS;
/** The scripts that wait for a worker, in the order in which they came. */
const waiting = new Set<() => void>();
/** The scripts that hold a worker while they wait for a slow call. */
const idle = new Set<() => void>();

/** Runs `work` once one of this process's workers is free. */
export async function withWorker<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  if (free > 0) free--;
  else await turn(signal);
  try {
    return await work();
  } finally {
    if (!callFirst(waiting)) free++;
  }
}

/** Has `giveUp` called if the worker is still idle when another script needs it. Gives the way to stop. */
export function offerWorker(giveUp: () => void): () => void {
  const timer = setTimeout(() => (waiting.size > 0 ? giveUp() : idle.add(giveUp)), SHORT_WAIT_MS);
  return () => {
    clearTimeout(timer);
    idle.delete(giveUp);
  };
}

function turn(signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const end = (settle: () => void) => {
      waiting.delete(start);
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      settle();
    };
    const start = () => end(resolve);
    const abort = () => end(() => reject(signal.reason as Error));
    const timer = setTimeout(() => end(() => reject(tooManyScripts())), LONGEST_WAIT_MS);
    signal.addEventListener('abort', abort);
    waiting.add(start);
    callFirst(idle);
  });
}

function callFirst(queue: Set<() => void>): boolean {
  const [first] = queue;
  if (!first) return false;
  queue.delete(first);
  first();
  return true;
}
