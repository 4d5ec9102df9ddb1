import type { ToolCall } from '../../core/tool-call';
import { Halt, unusableRepeat } from '../halts';
import type { LookedUpCall, ReceivedCall } from '../look-up';
import type { Scope } from '../scope';
import type { Course, Steps } from '../steps';
import { BatchRecord } from './batch-record';
import { CallRecord } from './call-record';

/**
 * One `dispatch` under an `idempotencyKey`, and what it knows of the others under that key. A
 * journal that cannot be reached halts its `course`.
 */
export class Attempt {
  #record: BatchRecord | undefined;
  /** Where the batch's one call is in the record, if it is a step of another call. */
  #placeOfStep: string | undefined;
  /** Whether the key was unused. Undefined until the journal has said. */
  #isFirst: boolean | undefined;
  readonly #repeatedIds = new Set<string>();

  constructor(
    private readonly idempotencyKey: string,
    private readonly course: Course,
    private readonly scope: Scope,
    private readonly step: { name: string; steps: Steps } | undefined,
  ) {}

  /** An earlier attempt may have run any of the calls, and this one has no record to tell it. */
  get isInDoubt(): boolean {
    return !this.#record && !this.#isFirst;
  }

  /** Whether the key is known to be unused. This records nothing. */
  async isFirst(about: ToolCall): Promise<boolean> {
    await this.#askJournal(async (record) => (this.#isFirst ??= !(await record.exists(about))));
    return this.#isFirst === true;
  }

  /** Finds or starts the record of the batch, once all of its calls are known. */
  async open(calls: readonly ReceivedCall[]): Promise<void> {
    const { halt, isPaused } = this.course;
    if (isPaused) {
      // Only a step can begin behind a pause. It is not made, so there is nothing to record.
      this.#isFirst = true;
      return;
    }
    if (calls.length === 0 && Object.keys(this.scope.options.decisions ?? {}).length === 0) return;

    const seen = new Set<string>();
    for (const { id } of calls) (seen.has(id) ? this.#repeatedIds : seen).add(id);
    await this.#askJournal((record) =>
      halt ? this.#checkHalted(record, calls, halt) : this.#openRecord(record, calls),
    );
  }

  recordOf(call: LookedUpCall): CallRecord | undefined {
    const place = this.#placeOfStep ?? `${call.position}`;
    return (
      this.#record && new CallRecord(this.#record, place, call, this.scope, this.step !== undefined)
    );
  }

  sharesId({ id }: ReceivedCall): boolean {
    return this.#repeatedIds.has(id);
  }

  async #openRecord(record: BatchRecord, calls: readonly ReceivedCall[]): Promise<void> {
    if (this.step) {
      const opened = await this.step.steps.open(this.step.name, calls[0]!);
      this.#record = opened?.batch;
      this.#placeOfStep = opened?.place;
    } else {
      await record.open(calls);
      this.#record = record;
    }
  }

  /** An incomplete reply gets no record, so that the whole one can follow under the same key. */
  async #checkHalted(record: BatchRecord, calls: readonly ReceivedCall[], halt: Halt) {
    if (halt.code !== 'truncated_call' && halt.code !== 'limit_exceeded') return;
    this.#isFirst = !(await record.exists(calls[0]?.sent ?? { name: '' }));
    if (!this.#isFirst) this.course.halt = unusableRepeat(halt);
  }

  async #askJournal(ask: (record: BatchRecord) => Promise<unknown>): Promise<void> {
    try {
      await ask(new BatchRecord(this.idempotencyKey, this.scope));
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      this.course.halt = error;
    }
  }
}
