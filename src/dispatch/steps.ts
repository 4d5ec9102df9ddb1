import { Refusal } from '../core/errors';
import type { Pause } from '../core/pause';
import type { ToolCall } from '../core/tool-call';
import { type CallResult, failure } from '../core/tool-result';
import { quote } from '../runtime/messages';
import type { Batch } from './batch';
import type { Call } from './call';
import { type StepWrite, withWrites } from './journal/step-writes';
import { receive } from './look-up';
import { Trouble } from './refusals';
import { isPaused } from './status';

const NAME = /^[\w-]{1,64}$/;

const ENDED_EARLY = new Refusal(
  'aborted',
  'This attempt has taken another course than the one that is recorded, and ended before it.',
);

type Pending = Extract<CallResult, { status: 'pending' }>;

/**
 * The named calls that one tool makes through `context.step`. They are kept with the records of the
 * tool's own batch, so that they are dropped with it and never before it.
 */
export class Steps {
  /** By path, in the order in which they were made. Only a write that started has a value. */
  readonly #made = new Map<string, StepWrite | undefined>();
  readonly #running = new Set<Promise<unknown>>();
  #paused: Pending | undefined;
  /** Why the tool cannot go on, whatever it makes of that. */
  #stop: Refusal | undefined;

  constructor(
    private readonly call: Call,
    private readonly batch: Batch,
  ) {}

  get hasPausedStep(): boolean {
    const steps = this.call.records?.stepsOf(this.call) ?? [];
    return steps.some(({ status, sameAs }) => !sameAs && isPaused(status));
  }

  async make(name: string, sent: Omit<ToolCall, 'id'>): Promise<CallResult> {
    const path = `${this.call.path}.${name}`;
    if (typeof name !== 'string' || !NAME.test(name) || this.#made.has(path)) {
      throw new TypeError(
        `The step ${quote(String(name))} needs a name of its own, of letters, digits, "_" and "-".`,
      );
    }
    this.#made.set(path, undefined);
    const received = receive({ ...sent, id: `${this.call.id}/${path}` }, 0, this.batch.view.unwrap);
    const running = this.batch
      .step(received, path)
      .then(([step, result]) => this.#note(path, step, result));
    this.#running.add(running);
    const result = await running.finally(() => this.#running.delete(running));
    if (this.#stop) throw this.#stop;
    return result;
  }

  async remember(name: string, value: unknown): Promise<unknown> {
    if (!NAME.test(name))
      throw new TypeError(`${quote(name)} must be of letters, digits, "_" and "-".`);
    const json: unknown = JSON.parse(JSON.stringify(value ?? null));
    try {
      return this.call.records
        ? await this.call.records.remember(this.call.path, name, json)
        : json;
    } catch (error) {
      if (error instanceof Trouble) this.#stop ??= error;
      throw error;
    }
  }

  /**
   * The tool's result once its steps have ended. A step that waits or has stopped the tool counts for
   * more than what the tool returned, and a failure says which writes had run.
   */
  async conclude(own: CallResult): Promise<CallResult> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
    const { call } = this;
    const wasGivenUp = own.ran === 'unknown' && call.context.isAborted;
    if (this.#paused && !this.#stop && !wasGivenUp) return pendingAt(this.#paused, call);

    const recorded = call.records?.stepsOf(call) ?? [];
    const endedEarly = own.status === 'ok' && recorded.some(({ path }) => !this.#made.has(path));
    const stop = wasGivenUp ? undefined : (this.#stop ?? (endedEarly ? ENDED_EARLY : undefined));
    const writes = await this.#writes();
    if (!stop) return withWrites(own, writes, call.resultLimits);

    const stopped = failure(call.id, call.name, stop.code, stop.message);
    const isRetryable = stop.retryable && call.records !== undefined;
    const ending = isRetryable ? ({ ran: false, retryable: true } as const) : { ran: true };
    return withWrites({ ...stopped, ...ending }, writes, call.resultLimits);
  }

  /** The writes that any attempt has made. Of its own, this one can say more. */
  async #writes(): Promise<StepWrite[]> {
    const { records } = this.call;
    const recorded = await records?.writesOf(this.call).catch(() => undefined);
    const paths = new Set([...this.#made.keys(), ...(recorded?.keys() ?? [])]);
    return [...paths].flatMap((path) => {
      const [own, stored] = [this.#made.get(path), recorded?.get(path)];
      return (own?.ran === true ? own : (stored ?? own)) ?? [];
    });
  }

  #note(path: string, step: Call, result: CallResult): CallResult {
    this.call.learnSecretsOf(step);
    const isLost = step.isWrite && result.ran === 'unknown';
    const { departs } = step;
    if (step.tool && step.isWrite && result.ran !== false && !result.retryable && !departs) {
      const shown = step.shownAsSent ?? {};
      const seen = {
        arguments: typeof shown === 'string' ? shown : JSON.stringify(shown),
        text: result.text,
      };
      this.#made.set(path, {
        tool: step.name,
        ran: result.ran,
        hasFailed: result.status === 'error',
        seen,
      });
    }
    if (result.status === 'pending') {
      if (result.approval ?? result.question ?? result.external) this.#paused ??= result;
    } else if (result.status === 'error' && (result.retryable || isLost || departs)) {
      // After an abort, a repeat waits for the write that was running, and goes on from there.
      const retryable = result.retryable ?? (isLost && this.batch.interrupter.aborted);
      const message = `Stopped at a call to ${quote(step.name)}. ${result.text}`;
      this.#stop ??= new Refusal(result.error.code, message, { retryable });
    }
    return result;
  }
}

/** The result of a tool whose step has paused. Its `ref` is the step's, which takes the decision. */
export function pendingAt(step: Pending, { id, name, batch }: Call): CallResult {
  const about = { id: step.id, tool: step.name };
  const { approval, question, external, text, ref } = step;
  const pause: Pause = {
    ...(approval && { approval: { ...about, ...approval } }),
    ...(question && { question: { ...about, ...question } }),
    ...(external && { external: { ...about, ...external } }),
  };
  const isMisaddressed = Object.hasOwn(batch.options.decisions ?? {}, id);
  const problems =
    step.problems ??
    (isMisaddressed &&
      'The decision is on a call inside this one. Send it under the id in the pause.');
  return {
    id,
    name,
    text,
    status: 'pending',
    ran: true,
    ref,
    ...pause,
    ...(problems && { problems }),
  };
}
