import { setTimeout as delay } from 'node:timers/promises';
import type { RunLimits } from 'run';
import { transform } from 'sucrase';
import { excerpt, messageOf, withinTimeLimit } from '../../extend';
import { Refusal, ToolError } from '../../index';
import { type Ending, guestSource, type Reply, type Start } from './guest';
import { exceeded, type ScriptLimits } from './limits';

/** The most that the sandbox takes for a limit. */
const UNLIMITED = 2 ** 31 - 1;
const BUSY_POLL_MS = 50;
const LONGEST_WAIT_MS = 60_000;

/** Loaded with the first script. An `import()` of it may still be under way while this module loads. */
const sandbox = () => require('run') as typeof import('run');

/** One run of a script, and all that it can reach. */
interface Job {
  script: string;
  start: Start;
  limits: ScriptLimits;
  signal: AbortSignal;
  /** Makes a call at once. Never rejects. */
  call(name: string, json: string): Promise<Reply>;
  log(lines: string[]): void;
}

/**
 * Runs a script in QuickJS, on a worker thread. Throws a `Refusal` if it passes a limit.
 *
 * Replies reach the script in the order of its calls, however the tools' times fall. A replay has
 * other times, and `Promise.race` would otherwise let a script see that.
 */
export async function runInSandbox(job: Job): Promise<Omit<Ending, 'logs'>> {
  const { limits, signal } = job;
  const stopper = new AbortController();
  const stop = () => stopper.abort(signal.reason);
  const clock = new Countdown(limits.maxComputeMs, () =>
    stopper.abort(exceeded('maxComputeMs', limits)),
  );
  let lastReply: Promise<unknown> = Promise.resolve();
  let calls = 0;

  const host = {
    start() {
      clock.run();
      return JSON.stringify(job.start);
    },
    call(request: string) {
      const [name, json, logs] = JSON.parse(request) as unknown[];
      if (++calls > limits.maxCalls) return stopper.abort(exceeded('maxCalls', limits));
      job.log(linesOf(logs));
      const answering = job.call(String(name), String(json));
      return (lastReply = lastReply.then(async () =>
        JSON.stringify(await clock.pausedFor(answering)),
      ));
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
    job.log(linesOf(logs));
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

/** The sandbox has a fixed bound of its own, which a tight loop can meet before its time is up. */
const TOO_MUCH_WORK = new Refusal(
  'timeout',
  'The script was stopped: it computed for too long. It may have some tens of millions of loop turns and function calls.',
);

/** Reads a failure that the guest could not catch. One that is not the script's is thrown again. */
function endingFor(error: unknown, limits: ScriptLimits): Omit<Ending, 'logs'> {
  const { code, name, stack } = error as Error & { code?: string };
  const message = messageOf(error);
  if (code === 'RUN_TIMEOUT' || message.endsWith('InternalError: interrupted')) throw TOO_MUCH_WORK;
  if (OUT_OF_MEMORY.test(message) || TOO_MUCH_DATA.test(message))
    throw exceeded('maxMemoryBytes', limits);
  if (code !== 'RUN_USER_SOURCE_ERROR') throw error;
  const line = /run\.js:(\d+)/.exec(stack ?? '')?.[1];
  return { thrown: { message: `${name}: ${message}`, line: line ? Number(line) : undefined } };
}

/** Leaves it to our own limits to be met first, since their messages are written for a model. */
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
    // Its own console writes to the process's stdout.
    maxConsoleOutputBytes: 1,
  };
}

/** The sandbox has a cap on scripts at one time, and no queue. */
async function whenThereIsRoom<T>(run: () => Promise<T>): Promise<T> {
  for (let waited = 0; waited < LONGEST_WAIT_MS; waited += BUSY_POLL_MS) {
    try {
      return await run();
    } catch (error) {
      if ((error as { code?: string }).code !== 'RUN_CONCURRENCY_LIMIT') throw error;
    }
    await delay(BUSY_POLL_MS);
  }
  throw new Refusal('limit_exceeded', 'The script did not start: too many others are running.');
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

/** Far more than an honest script takes. Nested arrow functions can take the parser exponential time. */
const LONGEST_PARSE_MS = 1_000;

const FENCED = /^(\s*)```[a-z]*[ \t]*(\r?\n[^]*\n)[ \t]*```\s*$/i;

/** A script without its types or a Markdown fence around it. Every line keeps its number. */
export function toJavaScript(code: string, limits: ScriptLimits): string {
  if (Buffer.byteLength(code) > limits.maxSourceBytes) throw exceeded('maxSourceBytes', limits);
  const stripTypes = () =>
    transform(code.replace(FENCED, '$1$2'), {
      transforms: ['typescript'],
      disableESTransforms: true,
      keepUnusedImports: true,
    }).code;
  try {
    return withinTimeLimit(LONGEST_PARSE_MS, stripTypes);
  } catch (error) {
    const { loc } = error as { loc?: { line: number } };
    if (!loc) throw new ToolError('The script did not run: it is nested too deeply to be read.');
    const problem = messageOf(error).replace(/ \(\d+:\d+\)$/, '');
    throw scriptError(code, `SyntaxError: ${problem}`, loc.line);
  }
}

/** What the model reads of an exception in its script. */
export function scriptError(code: string, message: string, line: number | undefined): ToolError {
  const source = line === undefined ? undefined : code.split('\n')[line - 1];
  if (source === undefined) return new ToolError(message);
  return new ToolError(`${message}\n    at line ${line}: ${excerpt(source.trim(), 200)}`);
}
