import { randomUUID } from 'node:crypto';
import type { MaybePromise } from '../../core/maybe-promise';
import type { ToolResult } from '../../core/tool-result';
import { BEHIND_UNKNOWN, UNKNOWN_OUTCOME } from '../refusals';
import type { Step } from '../step';
import type { JournalAccess } from './journal-access';
import { decodeResult, encodeResult, FIELD } from './records';

const HEARTBEAT_MS = 1_000;
const POLL_MS = 50;
/** Five missed heartbeats, counted in polls so that no two clocks have to agree. */
const SILENT_POLLS = (5 * HEARTBEAT_MS) / POLL_MS;

/** Runs each recorded call of a batch at most once, among all who share the journal. */
export class Ledger {
  constructor(
    private readonly journal: JournalAccess,
    /** The batch's fields when they were last read. */
    private fields: Record<string, string>,
  ) {}

  /** Once held, a call needs a decision, whatever its predicate says by now. */
  isHeld({ position }: Step): boolean {
    return FIELD.held(position) in this.fields;
  }

  async hold(step: Step): Promise<void> {
    if (!this.isHeld(step)) await this.journal.claim(FIELD.held(step.position), '1');
  }

  /** The result of a call that another attempt has claimed. */
  recall(step: Step): Promise<ToolResult> | undefined {
    return FIELD.claim(step.position) in this.fields ? this.follow(step) : undefined;
  }

  /** Claims the call, runs it and records its result; or else follows whoever was first. */
  async once(step: Step, run: (step: Step) => MaybePromise<ToolResult>): Promise<ToolResult> {
    const [claim, field] = [FIELD.claim(step.position), FIELD.result(step.position)];
    const owner = randomUUID();
    const record = (result: ToolResult, unfinished = false) =>
      this.journal.note(field, encodeResult({ result, unfinished }));
    // Or the next attempt would find a claim without a result, and fear that the call had run.
    const onLate = () => record(step.failure('aborted', NEVER_STARTED));
    if ((await this.journal.claim(claim, owner, onLate)) !== owner) return this.follow(step);

    let beats = 0;
    const heartbeat = setInterval(
      () => void this.journal.note(claim, `${owner} ${++beats}`),
      HEARTBEAT_MS,
    );
    const result = await run(step);
    clearInterval(heartbeat);

    await record(result, step.unfinished !== undefined);
    void step.unfinished?.then(() => record(result));
    return result;
  }

  private async follow(step: Step): Promise<ToolResult> {
    const { batch } = step;
    let recorded: string;
    try {
      recorded = await this.awaitRecord(step);
    } catch {
      // The batch has halted, but this call was started and must not be said not to have run.
      return step.failure(batch.halted?.code ?? 'internal_error', STARTED_ELSEWHERE);
    }
    const { result, unfinished } = decodeResult(recorded);
    if (unfinished) batch.halt(BEHIND_UNKNOWN);
    return result;
  }

  private async awaitRecord(step: Step): Promise<string> {
    const [claim, field] = [FIELD.claim(step.position), FIELD.result(step.position)];
    for (let silent = 0; silent < SILENT_POLLS && !(field in this.fields); silent++) {
      const before = this.fields[claim];
      if (before !== undefined) await pause(step);
      this.fields = await this.journal.read();
      if (this.fields[claim] !== before) silent = 0;
    }
    // A process that was only stalled overwrites this with the true result.
    const died = { result: step.failure('internal_error', STARTED_ELSEWHERE), unfinished: true };
    return this.fields[field] ?? this.journal.claim(field, encodeResult(died));
  }
}

const NEVER_STARTED = 'An earlier attempt gave this call up before it started. It did not run.';
const STARTED_ELSEWHERE = `An earlier attempt started this call and has not reported back. ${UNKNOWN_OUTCOME}`;

async function pause({ batch }: Step): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise((resolve) => (timer = setTimeout(resolve, POLL_MS)));
  await batch.wait(elapsed).finally(() => clearTimeout(timer));
}
