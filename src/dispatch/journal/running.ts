import { randomUUID } from 'node:crypto';
import { JournalError } from '../../core/errors';
import { hasEnded } from '../status';
import { BatchRecords, type Store, untilUnchanged } from './batch-records';
import { type CallRecord, type RecordBody, SILENCE_MS } from './record';

const HEARTBEAT_MS = 1_000;
/** How many heartbeats may be under way at once, so that a hanging store does not pile them up. */
const MOST_UNANSWERED = 3;
/** After this many failures to record an outcome, the heartbeat stops, and the tries slow down. */
const QUICK_TRIES = 60;

/** The calls that one dispatcher is running. It tells the journal that they are alive. */
export class Running {
  /** `drain` has been called, so no write may start. */
  isDraining = false;
  readonly #runs = new Set<Run>();
  #writes = 0;
  #onIdle: (() => void)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #unanswered = 0;

  constructor(readonly store: Store) {}

  /** The writes that have not ended, or are not yet recorded. */
  get writes(): number {
    return this.#writes;
  }

  /** Counts a write. Gives the function to call once it has ended and is recorded. */
  count(): () => void {
    this.#writes++;
    return () => {
      if (--this.#writes === 0) for (const wake of this.#onIdle.splice(0)) wake();
    };
  }

  /** Resolves when no write is counted. */
  idle(): Promise<void> {
    return new Promise((wake) => (this.#writes === 0 ? wake() : this.#onIdle.push(wake)));
  }

  /** Makes a record `running`, for this process. Throws `RecordChanged` if another was first. */
  async start(
    records: BatchRecords,
    record: CallRecord,
    changes: Partial<RecordBody>,
  ): Promise<Run> {
    const run = new Run(records, record.path, this, () => this.#stop(run));
    try {
      const running = { ...changes, status: 'running', run: run.id, result: undefined } as const;
      run.ref = (await records.change(record, running)).ref;
    } catch (error) {
      // Undo the change later, in case the journal took it unheard: the call would then look lost.
      if (isInDoubt(error)) void error.answered.then(() => run.recordLater(NEVER_STARTED));
      throw error;
    }
    this.#runs.add(run);
    // Unreferenced, so that a write that hangs does not keep its process alive.
    this.#timer ??= setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    return run;
  }

  #stop(run: Run): void {
    this.#runs.delete(run);
    if (this.#runs.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #beat(): void {
    if (this.#unanswered >= MOST_UNANSWERED) return;
    const [runs, askedAt] = [[...this.#runs], performance.now()];
    const refs = runs.map(({ ref }) => ref!);
    this.#unanswered++;
    void this.store
      .ask((journal) => journal.renew(refs, SILENCE_MS))
      .then(
        () => runs.forEach((run) => run.renewed(askedAt)),
        (error) => this.store.report(error),
      )
      .finally(() => this.#unanswered--);
  }
}

const NEVER_STARTED = { status: 'waiting', isRetryable: true } as const;

/** An operation failed or took too long, and may still take effect until it is `answered`. */
export interface InDoubt {
  readonly answered: Promise<unknown>;
}

const isInDoubt = (error: unknown): error is InDoubt => 'answered' in Object(error);

/** One run of a call, from `running` until its outcome is recorded. */
export class Run {
  readonly id = randomUUID();
  ref: string | undefined;
  #aliveAt = performance.now();
  #wasSilent = false;

  constructor(
    private readonly records: BatchRecords,
    private readonly path: string,
    private readonly running: Running,
    private readonly stopHeartbeat: () => void,
  ) {}

  /** Others may have taken this process for dead, and settled the call without it. */
  get wasSilent(): boolean {
    return (this.#wasSilent ||= performance.now() - this.#aliveAt >= SILENCE_MS);
  }

  renewed(askedAt: number): void {
    if (!this.wasSilent) this.#aliveAt = Math.max(this.#aliveAt, askedAt);
  }

  /** Records a change while the method is still at work. A failure leaves that to `end`. */
  async note(changes: Partial<RecordBody>): Promise<void> {
    await this.#record(this.records, changes, SILENCE_MS).catch(() => {});
  }

  /**
   * Records how the run ended, and says whether the journal has that now. If not, it is offered
   * again in the background, and counts as a write until then.
   */
  async end(changes: Partial<RecordBody>): Promise<boolean> {
    try {
      const isOurs = await this.#record(this.records, changes);
      this.stopHeartbeat();
      return isOurs;
    } catch {
      void this.recordLater(changes);
      return false;
    }
  }

  /** Offers an outcome until the journal takes it, however long that is away. */
  async recordLater(changes: Partial<RecordBody>): Promise<void> {
    const { store } = this.running;
    const uncount = this.running.count();
    for (let tries = 1; ; tries++) {
      try {
        const records = new BatchRecords(this.records.id, store);
        await records.load();
        await this.#record(records, changes);
        break;
      } catch (error) {
        // A journal that has answered with an error of ours would only do so again.
        const isFinal = error instanceof JournalError;
        if (isFinal || tries === QUICK_TRIES) store.report(error);
        if (isFinal) break;
        if (tries === QUICK_TRIES) this.stopHeartbeat();
        const ms = tries < QUICK_TRIES ? HEARTBEAT_MS : SILENCE_MS;
        await new Promise((wake) => setTimeout(wake, ms).unref());
      }
    }
    this.stopHeartbeat();
    uncount();
  }

  /** False if the record is no longer this run's: an operator, a receipt or a repeat has settled it. */
  #record(records: BatchRecords, changes: Partial<RecordBody>, dueInMs?: number): Promise<boolean> {
    return untilUnchanged(async () => {
      const record = records.at(this.path);
      const isOurs = record?.run === this.id && ['running', 'unknown'].includes(record.status);
      if (!isOurs) {
        if (record && hasEnded(record.status)) this.#reportIfUntrue(record, changes);
        return false;
      }
      // A tool whose step has paused is taken up from `waiting` as well.
      const isLatePause = record.status === 'unknown' && changes.status === 'pending';
      await records.change(record, isLatePause ? { status: 'waiting' } : changes, dueInMs);
      return true;
    });
  }

  #reportIfUntrue({ ref, name, status }: CallRecord, changes: Partial<RecordBody>): void {
    if (status !== 'not_run' || changes.status !== 'done') return;
    const problem = `The call ${ref} to ${name} was resolved as not run while its process was silent, but it has run.`;
    this.running.store.report(new Error(problem));
  }
}
