import { quote } from '../core/excerpt';
import type { Pause } from '../core/pause';
import type { Refusal } from '../core/refusal';
import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { Halt } from './halts';
import type { BatchRecord } from './journal/batch-record';
import { FIELD, fingerprintOf } from './journal/records';
import type { ReceivedCall } from './look-up';
import type { Scope } from './scope';

/** What earlier calls mean for those still to come. The steps of one call share one of these. */
export interface Course {
  /** No further call may start. */
  halt?: Halt;
  /** No further write may start. */
  haltsWrites?: Refusal;
  /** A call is paused, so all after it wait too. */
  isPaused?: boolean;
}

/** Where a call is in its batch's record. */
export interface RecordPlace {
  readonly batch: BatchRecord;
  readonly place: string;
}

const DEPARTED = new Halt(
  'aborted',
  'The call was not started: this attempt has taken another course than the one that is recorded.',
);

type Pending = Extract<ToolResult, { status: 'pending' }>;

/**
 * The named calls that one tool makes through `context.step`. They are kept in the record of the
 * tool's own batch, so that they expire with it and never before it.
 */
export class Steps {
  readonly course: Course = {};
  readonly #names = new Set<string>();
  #paused: Pending | undefined;

  constructor(
    private readonly call: ReceivedCall,
    private readonly record: RecordPlace | undefined,
    private readonly scope: Scope,
  ) {}

  /** The id of a step's result. No other call of the batch has it, so a decision releases just this. */
  idOf(name: string): string {
    if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name) || this.#names.has(name)) {
      throw new TypeError(
        `The step ${quote(String(name))} needs a name of its own, of letters, digits, "_" and "-".`,
      );
    }
    this.#names.add(name);
    return `${this.call.id}/${this.record?.place ?? this.call.position}.${name}`;
  }

  /** The place of a step in the record. Throws a `Halt` if another call was recorded there. */
  async open(name: string, call: ToolCall): Promise<RecordPlace | undefined> {
    if (!this.record) return undefined;
    const { batch } = this.record;
    const place = `${this.record.place}.${name}`;
    const fingerprint = fingerprintOf([call], this.scope.settings.limits);
    await this.#agree(FIELD.hasSteps(this.record.place), '1');
    if ((await this.#agree(FIELD.step(place), fingerprint)) !== fingerprint) throw DEPARTED;
    return { batch, place };
  }

  /** Takes note of a step's result. The first one that is pending becomes the tool's own. */
  async ended(result: ToolResult): Promise<void> {
    if (result.status !== 'pending' || this.#paused) return;
    const pause = result.approval ?? result.question ?? result.external;
    if (!pause) return;
    this.#paused = result;
    await this.#agree(FIELD.heldStep(pause.id ?? result.id), '1');
  }

  async remember(name: string, value: unknown): Promise<unknown> {
    const json = JSON.stringify(value ?? null);
    const field = this.record && FIELD.remembered(this.record.place, name);
    return JSON.parse(field ? await this.#agree(field, json) : json);
  }

  /** The tool's result if one of its steps waits for a decision. */
  get pending(): ToolResult | undefined {
    if (!this.#paused) return undefined;
    const { id, name } = this.call;
    const step = { id: this.#paused.id, tool: this.#paused.name };
    const { approval, question, external, text } = this.#paused;
    const pause: Pause = {
      ...(approval && { approval: { ...step, ...approval } }),
      ...(question && { question: { ...step, ...question } }),
      ...(external && { external: { ...step, ...external } }),
    };
    const isMisaddressed = Object.hasOwn(this.scope.options.decisions ?? {}, id);
    const problems =
      this.#paused.problems ??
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
