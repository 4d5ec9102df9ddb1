import { Refusal } from '../core/errors';
import type { Pause } from '../core/pause';
import { failure, type Outcome, type ToolResult } from '../core/tool-result';
import { quote } from '../runtime/messages';
import { Halt } from './halts';
import type { RecordPlace } from './journal/batch-record';
import { digestOf, encodeStep, FIELD, fingerprintOf } from './journal/records';
import { type LookedUpCall, lookUp, type ReceivedCall } from './look-up';
import type { Scope } from './scope';
import { recordedSteps, type StepWrite, withWrites } from './step-writes';

/** What earlier calls mean for those still to come. The steps of one call share one of these. */
export interface Course {
  /** No further call may start. */
  halt?: Halt;
  /** No further write may start. */
  haltsWrites?: Refusal;
  /** A call is paused, so all after it wait too. */
  isPaused?: boolean;
}

const DEPARTED = new Halt(
  'aborted',
  'The call was not started: this attempt has taken another course than the one that is recorded.',
);

const ENDED_EARLY = new Halt(
  'aborted',
  'This attempt has taken another course than the one that is recorded, and ended before it.',
);

const RESULT_CHANGED = new Halt(
  'aborted',
  'The result that an earlier attempt got is no longer available, so this attempt cannot go on.',
);

type Pending = Extract<ToolResult, { status: 'pending' }>;

interface Ending extends Outcome {
  mayBeRunning?: boolean;
}

/**
 * The named calls that one tool makes through `context.step`. They are kept in the record of the
 * tool's own batch, so that they expire with it and never before it.
 */
export class Steps {
  readonly course: Course = {};
  /** In the order in which they were made. */
  readonly #names = new Set<string>();
  /** The steps of which this attempt knows more than its copy of the record. Null: no write ran. */
  readonly #writes = new Map<string, StepWrite | null>();
  readonly #running = new Set<Promise<unknown>>();
  #paused: Pending | undefined;
  /** Why the tool cannot go on, whatever it makes of that. */
  #stop: Refusal | undefined;
  #mayBeRunning = false;

  constructor(
    private readonly call: ReceivedCall,
    private readonly record: RecordPlace | undefined,
    private readonly scope: Scope,
  ) {}

  /** Makes a step. `dispatch` gets an id that no other call of the batch has. */
  async make(name: string, dispatch: (id: string) => Promise<ToolResult[]>): Promise<ToolResult> {
    if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name) || this.#names.has(name)) {
      throw new TypeError(
        `The step ${quote(String(name))} needs a name of its own, of letters, digits, "_" and "-".`,
      );
    }
    this.#names.add(name);
    const id = `${this.call.id}/${this.record?.place ?? this.call.position}.${name}`;
    const running = dispatch(id).then(([result]) => this.#check(name, result!));
    this.#running.add(running);
    const result = await running.finally(() => this.#running.delete(running));
    if (this.#stop) throw this.#stop;
    return result;
  }

  /** The place of a step in the record. Throws a `Halt` if another call was recorded there. */
  async open(name: string, call: ReceivedCall): Promise<RecordPlace | undefined> {
    if (!this.record) return undefined;
    const { batch } = this.record;
    const { settings, view } = this.scope;
    const place = `${this.record.place}.${name}`;
    const { tool, isWrite } = lookUp(call, view.tools, () => []);
    const step = encodeStep({
      fingerprint: fingerprintOf([call.sent], settings.limits),
      write: tool && isWrite ? call.name : undefined,
    });
    await this.#agree(FIELD.hasSteps(this.record.place), '1');
    if ((await this.#agree(FIELD.step(place), step)) !== step) throw DEPARTED;
    return { batch, place };
  }

  /** Takes note of a step's answer, before any later step starts. */
  answered(name: string, call: LookedUpCall, { result, ran, mayBeRunning }: Ending): void {
    const hasFailed = result.status === 'error';
    if (call.tool && call.isWrite && ran !== false) {
      const seen = { arguments: call.sent.arguments, text: result.text };
      this.#writes.set(name, { tool: call.name, ran, hasFailed, seen });
    } else if (hasFailed && !this.course.halt) this.#writes.set(name, null);
    if (mayBeRunning) this.#mayBeRunning = true;
    if (this.course.halt && result.status === 'error') this.#stopAt(call, result.error);
  }

  async remember(name: string, value: unknown): Promise<unknown> {
    const json = JSON.stringify(value ?? null);
    const field = this.record && FIELD.remembered(this.record.place, name);
    return JSON.parse(field ? await this.#agree(field, json) : json);
  }

  /**
   * The tool's answer once its steps have ended. A step that waits or has stopped the tool counts
   * for more than what the tool returned, and a failure says which writes had run.
   */
  async conclude<Answer extends Ending & { ended?: unknown }>(answer: Answer): Promise<Answer> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
    const wasGivenUp = answer.ended !== undefined;
    if (this.#paused && !this.#stop && !wasGivenUp)
      return { ...answer, result: this.#pending(this.#paused), ran: true };

    const recorded = recordedSteps(this.record);
    const endedEarly =
      answer.result.status === 'ok' && [...recorded.keys()].some((name) => !this.#names.has(name));
    const stop = wasGivenUp ? undefined : (this.#stop ?? (endedEarly ? ENDED_EARLY : undefined));
    const { id, name } = this.call;
    const result = stop ? failure(id, name, stop.code, stop.message) : answer.result;
    const writes = [...new Set([...this.#names, ...recorded.keys()])].flatMap(
      (step) => (this.#writes.has(step) ? this.#writes : recorded).get(step) ?? [],
    );
    return {
      ...answer,
      result: withWrites(result, writes, this.scope.settings.limits),
      ...(this.#mayBeRunning && { ran: 'unknown', mayBeRunning: true }),
    };
  }

  /**
   * Notes the first pause. Any other result must be what the first attempt got: a journal may have
   * shortened it since, and `authorize` may now withhold it.
   */
  async #check(name: string, result: ToolResult): Promise<ToolResult> {
    if (!this.record || this.#stop) return result;
    try {
      if (result.status === 'pending') await this.#hold(result);
      else {
        const seen = digestOf([result.status, result.text]);
        const field = FIELD.seen(`${this.record.place}.${name}`);
        if ((await this.#agree(field, seen)) !== seen) {
          this.#writes.delete(name);
          throw RESULT_CHANGED;
        }
      }
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      this.course.halt ??= error;
      this.#stopAt(result, error);
    }
    return result;
  }

  async #hold(result: Pending): Promise<void> {
    const pause = result.approval ?? result.question ?? result.external;
    if (!pause || this.#paused) return;
    this.#paused = result;
    await this.#agree(FIELD.heldStep(pause.id ?? result.id), '1');
  }

  #stopAt({ name }: { name: string }, { code, message }: Pick<Refusal, 'code' | 'message'>): void {
    this.#stop ??= new Refusal(code, `Stopped at a call to ${quote(name)}. ${message}`);
  }

  #pending(paused: Pending): ToolResult {
    const { id, name } = this.call;
    const step = { id: paused.id, tool: paused.name };
    const { approval, question, external, text } = paused;
    const pause: Pause = {
      ...(approval && { approval: { ...step, ...approval } }),
      ...(question && { question: { ...step, ...question } }),
      ...(external && { external: { ...step, ...external } }),
    };
    const isMisaddressed = Object.hasOwn(this.scope.options.decisions ?? {}, id);
    const problems =
      paused.problems ??
      (isMisaddressed &&
        'The decision is on a call inside this one. Send it under the id in the pause.');
    return { id, name, text, status: 'pending', ...pause, ...(problems && { problems }) };
  }

  /** The value that the first attempt gave a field. */
  async #agree(field: string, value: string): Promise<string> {
    const { batch } = this.record!;
    return batch.get(field) ?? batch.claim(this.call.sent, field, value);
  }
}
