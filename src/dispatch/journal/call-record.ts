import { randomUUID } from 'node:crypto';
import type { Refusal } from '../../core/errors';
import { type ErrorCode, failure, UNKNOWN_OUTCOME } from '../../core/tool-result';
import type { MaybePromise } from '../../runtime/promises';
import { type Answer, notingEarlierStart } from '../answer';
import { Halt } from '../halts';
import type { LookedUpCall } from '../look-up';
import type { Scope } from '../scope';
import { recordedSteps, withWrites } from '../step-writes';
import type { BatchRecord } from './batch-record';
import {
  decodeResult,
  decodeShown,
  encodeResult,
  FIELD,
  type PauseName,
  type Recorded,
  type Settled,
  type Shown,
} from './records';

const HEARTBEAT_MS = 1_000;
const POLL_MS = 50;
/** Five missed heartbeats, counted in polls so that no two clocks have to agree. */
const SILENT_POLLS = (5 * HEARTBEAT_MS) / POLL_MS;

const NEVER_STARTED = 'An earlier attempt gave this call up before it started. It did not run.';
const STARTED_ELSEWHERE = `An earlier attempt started this call and has not reported back. ${UNKNOWN_OUTCOME}`;

const PAUSES: PauseName[] = ['question', 'approval', 'external'];

/** What all attempts agree on about one call: its pauses, who runs it, and its result. */
export class CallRecord {
  #round = 0;

  constructor(
    readonly batch: BatchRecord,
    readonly place: string,
    private readonly call: LookedUpCall,
    private readonly scope: Scope,
    private readonly isStep: boolean,
  ) {}

  /** Some attempt has paused at this call, so it needs a decision whatever its tool says now. */
  get wasHeld(): boolean {
    return PAUSES.some((pause) => this.held(pause) !== undefined);
  }

  /** Some attempt has taken the call, to run or to refuse it. */
  get isClaimed(): boolean {
    return this.batch.get(this.#claimField) !== undefined;
  }

  /** An earlier attempt entered the tool, which made steps until one paused. */
  get hasSteps(): boolean {
    return this.batch.get(FIELD.hasSteps(this.place)) !== undefined;
  }

  /** The answer of an attempt that did not run the call, in the light of those before it. */
  withHistory(answer: Answer): Answer {
    if (answer.ran !== false || !this.#wasStarted) return answer;
    const noted = notingEarlierStart(answer.result);
    const writes = [...recordedSteps(this).values()].flatMap((write) => write ?? []);
    const result = this.hasSteps ? withWrites(noted, writes, this.scope.settings.limits) : noted;
    return { ...answer, result, ran: 'unknown' };
  }

  /** Whether a repeat tries the call again. A step's tool has acted on the refusal, so that stands. */
  #triesAgainAfter(refusal: Refusal | undefined): boolean {
    return refusal instanceof Halt || (refusal?.retryable === true && !this.isStep);
  }

  held(pause: PauseName): Shown | undefined {
    const text = this.batch.get(FIELD.held(this.place, pause));
    return text === undefined ? undefined : decodeShown(text);
  }

  /** Records what a pause shows, and says whether that is what the first attempt there showed. */
  async hold(pause: PauseName, shown: Shown): Promise<boolean> {
    const [field, text] = [FIELD.held(this.place, pause), JSON.stringify(shown)];
    return (await this.batch.claim(this.call.sent, field, text)) === text;
  }

  settled(pause: PauseName): Settled | undefined {
    const text = this.batch.get(FIELD.settled(this.place, pause));
    return text === undefined ? undefined : (JSON.parse(text) as Settled);
  }

  /** Records a decision unless one was first, and gives the one that stands. */
  async settle(pause: PauseName, settled: Settled): Promise<Settled> {
    const field = FIELD.settled(this.place, pause);
    return JSON.parse(
      await this.batch.claim(this.call.sent, field, JSON.stringify(settled)),
    ) as Settled;
  }

  /** Waits for the answer of whoever claimed the call. Gives nothing if it is free to be claimed. */
  async follow(): Promise<Answer | undefined> {
    try {
      for (; this.isClaimed; this.#round++) {
        const { result, ran, unfinished, retry } = await this.#awaitResult();
        if (!retry) return { result, ran, mayBeRunning: unfinished, replayed: true };
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      // This attempt must stop, but the call was started, and must not be said not to have run.
      return {
        result: this.#failure(error.code, STARTED_ELSEWHERE),
        ran: 'unknown',
        refusal: error,
      };
    }
  }

  /** Claims the call, runs it and records its answer; or else follows whoever was first. */
  async once(run: () => MaybePromise<Answer>): Promise<Answer> {
    const owner = randomUUID();
    while (!(await this.#claim(owner))) {
      const earlier = await this.follow();
      if (earlier) return earlier;
    }
    const own = await this.#withHeartbeat(owner, run);
    const answer = this.withHistory(own);
    const { result, ran, refusal, mayBeRunning = false, ended } = answer;
    if (result.status === 'pending') {
      // A step has paused, so the next attempt enters the tool again. What it showed is not stored.
      const { id, name, text, status } = result;
      await this.#record({
        result: { id, name, text, status },
        ran,
        unfinished: false,
        retry: true,
      });
      return answer;
    }
    const retry = (own.ran === false && this.#triesAgainAfter(refusal)) || undefined;
    await this.#record({ result, ran, unfinished: mayBeRunning, retry });
    if (mayBeRunning) {
      void ended?.then((end) => this.#record({ result, ran, unfinished: end === 'unknown' }));
    }
    return answer;
  }

  /**
   * Records a refusal as it would a run, or a repeat could run the call after those that followed
   * it. A retryable one is left out, since the batch's later writes wait for that repeat.
   */
  async refuse(refused: Answer): Promise<Answer> {
    return this.#triesAgainAfter(refused.refusal)
      ? this.withHistory(refused)
      : this.once(() => refused);
  }

  async #claim(owner: string): Promise<boolean> {
    // Without this, the next attempt would find a claim with no result, and fear that it had run.
    const onLate = () =>
      this.#record({
        result: this.#failure('aborted', NEVER_STARTED),
        ran: false,
        unfinished: false,
        // "It did not run" would be untrue of such a call, so the next attempt finishes it.
        retry: this.#wasStarted || undefined,
      });
    return (await this.batch.claim(this.call.sent, this.#claimField, owner, onLate)) === owner;
  }

  /** Keeps changing the claim, by which other attempts know that its owner is alive. */
  async #withHeartbeat(owner: string, run: () => MaybePromise<Answer>): Promise<Answer> {
    let beats = 0;
    const beat = () =>
      void this.batch.note(this.call.sent, this.#claimField, `${owner} ${++beats}`);
    const heartbeat = setInterval(beat, HEARTBEAT_MS);
    try {
      return await run();
    } finally {
      clearInterval(heartbeat);
    }
  }

  async #awaitResult(): Promise<Recorded> {
    const { batch } = this;
    const { sent } = this.call;
    const [claimField, resultField] = [this.#claimField, this.#resultField];
    const known = batch.get(resultField);
    if (known !== undefined) return decodeResult(known);

    for (let silent = 0; silent < SILENT_POLLS; silent++) {
      const lastBeat = batch.get(claimField);
      await batch.reload(sent, [claimField, resultField]);
      if (batch.get(resultField) !== undefined) break;
      if (batch.get(claimField) !== lastBeat) silent = 0;
      await this.#sleep();
    }
    if (batch.get(resultField) === undefined) await batch.reload(sent);
    // Steps are guarded one by one, so their tool can be entered again, and a read among them too.
    const isRepeatable = this.hasSteps || (this.isStep && !this.call.isWrite);
    // If the owner was only stalled, it overwrites this with the true result.
    const died = encodeResult({
      result: this.#failure('internal_error', STARTED_ELSEWHERE),
      ran: 'unknown',
      unfinished: true,
      retry: isRepeatable || undefined,
    });
    const recorded = batch.get(resultField) ?? (await batch.claim(sent, resultField, died));
    // The owner has moved on to later calls meanwhile, and may have paused or claimed them.
    await batch.reload(sent);
    return decodeResult(recorded);
  }

  async #sleep(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const elapsed = new Promise((resolve) => (timer = setTimeout(resolve, POLL_MS)));
    await this.scope.wait(elapsed).finally(() => clearTimeout(timer));
  }

  #record(recorded: Recorded): Promise<void> {
    return this.batch.note(this.call.sent, this.#resultField, encodeResult(recorded));
  }

  #failure(code: ErrorCode, message: string) {
    return failure(this.call.id, this.call.name, code, message);
  }

  /** Part of the call lies behind it: the client was handed it, or it has made steps. */
  get #wasStarted(): boolean {
    return this.held('external') !== undefined || this.hasSteps;
  }

  get #claimField(): string {
    return FIELD.claim(this.place, this.#round);
  }

  get #resultField(): string {
    return FIELD.result(this.place, this.#round);
  }
}
