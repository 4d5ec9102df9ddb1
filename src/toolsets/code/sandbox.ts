import { setTimeout as delay } from 'node:timers/promises';
import type { RunLimits } from 'run';
import { messageOf } from '../../extend';
import { Refusal } from '../../index';
import { type Ending, guestSource, type Reply, type Start } from './guest';
import { sandbox } from './host';
import { exceeded, type ScriptLimits } from './limits';
import { LONGEST_WAIT_MS, offerWorker, tooManyScripts, withWorker } from './workers';

/** The most that the sandbox takes for a limit. */
const UNLIMITED = 2 ** 31 - 1;
const BUSY_POLL_MS = 50;

const STOP: Reply = { stop: true };

/** A script, and all that it can reach. */
interface Job {
  script: string;
  start: Start;
  limits: ScriptLimits;
  signal: AbortSignal;
  /** Makes a call at once. Never rejects. */
  call(number: number, name: string, json: string): Promise<Reply>;
  /** Gets the lines that the script logs. */
  logs: string[];
}

type Outcome = Omit<Ending, 'logs'>;

/**
 * Runs a script in QuickJS, on a worker thread. Throws a `Refusal` if it passes a limit.
 *
 * A script that waits for a slow call, such as one that a person must approve, gives up its worker
 * if another needs it. It then runs again from its start, and gets the replies that it had.
 */
export async function runInSandbox(job: Job): Promise<Outcome> {
  const made: { request: string; reply: Promise<Reply> }[] = [];
  const callOnce: Job['call'] = (number, name, json) => {
    const request = `${name} ${json}`;
    const call = (made[number - 1] ??= { request, reply: job.call(number, name, json) });
    if (call.request !== request) throw OTHER_COURSE;
    return call.reply;
  };
  for (;;) {
    const outcome = await withWorker(job.signal, () => runOnce({ ...job, call: callOnce })).finally(
      () => Promise.all(made.map(({ reply }) => reply)),
    );
    if (outcome !== 'gave up') return outcome;
    job.logs.length = 0;
  }
}

const OTHER_COURSE = new Refusal(
  'tool_error',
  'The script was stopped: run again after a wait, it made other calls.',
);

/**
 * Replies reach the script in the order of its calls, however the tools' times fall. A replay has
 * other times, and `Promise.race` would otherwise let a script see that.
 */
async function runOnce(job: Job): Promise<Outcome | 'gave up'> {
  const { limits, signal } = job;
  const stopper = new AbortController();
  const stop = () => stopper.abort(signal.reason);
  const clock = new Countdown(limits.maxComputeMs, () =>
    stopper.abort(exceeded('maxComputeMs', limits)),
  );
  let lastReply: Promise<unknown> = Promise.resolve();
  let calls = 0;
  let hasGivenUp = false;
  const log = (lines: unknown) => linesOf(lines).forEach((line) => job.logs.push(line));

  /** The reply, or `STOP` if another script needs the worker. An abort would kill the worker, which is slow to start. */
  function replyOrStop(answering: Promise<Reply>): Promise<Reply> {
    if (hasGivenUp) return Promise.resolve(STOP);
    return new Promise((resolve) => {
      const withdraw = offerWorker(() => ((hasGivenUp = true), resolve(STOP)));
      void answering.finally(withdraw).then(resolve);
    });
  }

  const host = {
    start() {
      clock.run();
      return JSON.stringify(job.start);
    },
    call(request: string) {
      const [name, json, logs] = JSON.parse(request) as unknown[];
      if (++calls > limits.maxCalls) return stopper.abort(exceeded('maxCalls', limits));
      log(logs);
      try {
        const answering = hasGivenUp
          ? Promise.resolve(STOP)
          : job.call(calls, String(name), String(json));
        return (lastReply = lastReply.then(async () =>
          JSON.stringify(await clock.pausedFor(replyOrStop(answering))),
        ));
      } catch (refusal) {
        return stopper.abort(refusal);
      }
    },
    idle() {},
  };

  signal.throwIfAborted();
  signal.addEventListener('abort', stop);
  try {
    const result = await whenThereIsRoom(() =>
      sandbox().run<string>({
        source: guestSource(job.script),
        hostFunctions: { __toolbind: host },
        abortSignal: stopper.signal,
        limits: sandboxLimits(limits),
      }),
    );
    const { logs, ...ending } = JSON.parse((result as { value: string }).value) as Ending;
    if (hasGivenUp) return 'gave up';
    log(logs);
    if (ending.hasTooManyCalls) throw exceeded('maxCalls', limits);
    if (OUT_OF_MEMORY.test(ending.thrown?.message ?? '')) throw exceeded('maxMemoryBytes', limits);
    return ending;
  } catch (error) {
    stopper.signal.throwIfAborted();
    return endingFor(error, limits);
  } finally {
    clock.end();
    signal.removeEventListener('abort', stop);
  }
}

const linesOf = (logs: unknown) => (Array.isArray(logs) ? logs.map(String) : []);

/** With no memory left to make an error of, QuickJS throws null. */
const OUT_OF_MEMORY = /(^|InternalError: )(out of memory|string too long)$|^null$/;
const TOO_MUCH_DATA = /exceeds? the \d+ byte size limit/;

/** For the sandbox's own fixed bound on work, which a tight loop can meet before its time is up. */
const TOO_MUCH_WORK = new Refusal(
  'timeout',
  'The script was stopped: it computed for too long. It may have some tens of millions of loop turns and function calls.',
);

/** Reads a failure that the guest could not catch. One that is not the script's is thrown again. */
function endingFor(error: unknown, limits: ScriptLimits): Outcome {
  const { code, name, stack } = error as Error & { code?: string };
  const message = messageOf(error);
  if (code === 'RUN_TIMEOUT' || message.endsWith('InternalError: interrupted')) throw TOO_MUCH_WORK;
  if (OUT_OF_MEMORY.test(message) || TOO_MUCH_DATA.test(message))
    throw exceeded('maxMemoryBytes', limits);
  if (code !== 'RUN_USER_SOURCE_ERROR') throw error;
  const line = /run\.js:(\d+)/.exec(stack ?? '')?.[1];
  return { thrown: { message: `${name}: ${message}`, line: line ? Number(line) : undefined } };
}

/** Set so that our own limits are met first, since their messages are written for a model. */
function sandboxLimits({ maxMemoryBytes, maxCalls }: ScriptLimits): RunLimits {
  const requests = Math.min(2 * maxCalls + 8, UNLIMITED);
  return {
    timeoutMs: UNLIMITED,
    maxSourceBytes: UNLIMITED,
    memoryLimitBytes: maxMemoryBytes,
    maxResultBytes: maxMemoryBytes,
    maxHostFunctionArgumentsBytes: maxMemoryBytes,
    maxHostFunctionOutputBytes: maxMemoryBytes,
    maxContinuationBytes: maxMemoryBytes,
    maxBridgeRequests: requests,
    maxInFlightBridgeRequests: requests,
    // Silences the sandbox's own console, which writes to the process's stdout.
    maxConsoleOutputBytes: 1,
  };
}

/** Tries again while the sandbox is at its own cap, which is lower if memory is short and has no queue. */
async function whenThereIsRoom<T>(run: () => Promise<T>): Promise<T> {
  for (let waited = 0; waited < LONGEST_WAIT_MS; waited += BUSY_POLL_MS) {
    try {
      return await run();
    } catch (error) {
      if ((error as { code?: string }).code !== 'RUN_CONCURRENCY_LIMIT') throw error;
    }
    await delay(BUSY_POLL_MS);
  }
  throw tooManyScripts();
}

/** Counts a script's own time. */
class Countdown {
  #timer: NodeJS.Timeout | undefined;
  #since = 0;
  #hasEnded = false;

  constructor(
    private leftMs: number,
    private readonly onZero: () => void,
  ) {}

  run(): void {
    if (this.#timer || this.#hasEnded) return;
    this.#since = performance.now();
    if (this.leftMs <= 0) this.onZero();
    else this.#timer = setTimeout(this.onZero, this.leftMs);
  }

  async pausedFor<T>(work: Promise<T>): Promise<T> {
    this.#pause();
    const result = await work;
    this.run();
    return result;
  }

  end(): void {
    this.#hasEnded = true;
    this.#pause();
  }

  #pause(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.leftMs -= performance.now() - this.#since;
  }
}
