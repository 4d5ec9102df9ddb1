import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { mayPause } from './admit';
import { type Answer, refuse } from './answer';
import type { Terms } from './answer-call';
import { Barriers } from './barriers';
import { CallContext, type NestedOptions, PARENT } from './call-context';
import { CallFeed } from './call-feed';
import { Events } from './events';
import { cutOff, Halt, tooManyCalls, unusableRepeat } from './halts';
import { wasSettled } from './handover';
import { BatchRecord } from './journal/batch-record';
import { CallRecord } from './journal/call-record';
import { type LookedUpCall, lookUp, receive, type ReceivedCall, toolNamesOf } from './look-up';
import { Slot, type Turn } from './schedule/schedule';
import type { Scope } from './scope';
import type { Course, Steps } from './steps';

/** The calls and results of one `dispatch`. Only `runBatch` holds it: a call gets its `Terms`. */
export class Batch {
  readonly results: ToolResult[] = [];
  /** What `dispatch` waits for after the last call has started. */
  readonly unfinished: Promise<unknown>[] = [];
  readonly turn: Turn;
  /** Whether `next` may be called. Until then, `readOn` has work to do. */
  isReady = false;
  readonly #calls: ReceivedCall[] = [];
  #started = 0;
  #feed: CallFeed | undefined;
  readonly #events: Events | undefined;
  readonly #course: Course;
  readonly #barriers: Barriers;
  /** Set if the batch is one step of another call. */
  readonly #step: { name: string; steps: Steps; place?: string } | undefined;
  readonly #toolNames: () => string[];
  #record: BatchRecord | undefined;
  /** Whether the key is known to be unused. If it is not, and there is no record, nothing is known. */
  #isNewKey: boolean | undefined;
  #repeatedIds: Set<string> | undefined;

  constructor(
    source: readonly ToolCall[] | AsyncIterable<ToolCall>,
    private readonly scope: Scope,
    { conversationId, idempotencyKey, handover, [PARENT]: parent }: NestedOptions,
  ) {
    const { schedule } = scope.settings;
    // Copied now, since the caller may reuse its array while this batch waits for its turn.
    if (Array.isArray(source))
      for (const call of source as ToolCall[])
        this.#calls.push(receive(call, this.#calls.length, scope.view.unwrap));
    this.turn = handover
      ? schedule.apart(conversationId)
      : schedule.join(conversationId, parent?.slot);
    this.#events = Events.of(scope, this.turn, parent?.call.id);
    this.#step = parent?.step;
    this.#course = parent?.step?.steps.course ?? {};
    this.#barriers = new Barriers(this.#course, this.turn.lane, scope, parent?.call);
    this.#toolNames = toolNamesOf(scope.view.tools);

    if (Array.isArray(source)) {
      if (this.#events) for (const call of this.#calls) this.#events.call(call);
      this.#screen();
      this.isReady = idempotencyKey === undefined;
    } else {
      this.#feed = new CallFeed(
        source as AsyncIterable<ToolCall>,
        this.turn.lane,
        scope,
        this.#events,
      );
    }
  }

  /**
   * Reads a stream up to a leading read, which may start at once, or else to its end. Once all calls
   * are known, opens their record.
   */
  async readOn(): Promise<void> {
    const feed = this.#feed;
    if (feed) {
      for (let call = await feed.next(); call; call = await feed.next()) {
        this.#calls.push(call);
        this.#events?.call(call);
        if (call.position === this.#started && (await this.#mayStartEarly(call))) return;
      }
      this.#course.halt ??= feed.halt;
      this.#screen();
    }
    await this.#openRecord();
    this.isReady = true;
  }

  /** The next call that has not started. */
  next(): LookedUpCall | undefined {
    const call = this.#calls[this.#started];
    if (!call) return undefined;
    this.#started++;
    return lookUp(call, this.scope.view.tools, this.#toolNames);
  }

  /** Whether a call must wait for running ones. It need not if it is going to be refused. */
  mustWait(isWrite: boolean): boolean {
    return this.turn.mustWait(isWrite) && !this.#course.halt && !this.scope.interrupter.aborted;
  }

  termsFor(call: LookedUpCall): Terms {
    const { scope } = this;
    const { decisions, conversationId, handover } = scope.options;
    const events = this.#events;
    const slot = new Slot(
      this.turn,
      conversationId !== undefined || Boolean(handover ?? call.tool?.lock),
    );
    const barrier = this.#barriers.before(call);
    const record =
      this.#record &&
      new CallRecord(this.#record, this.#step?.place ?? `${call.position}`, call, scope);
    // Part of a call with steps has run, so it is too late to deny the whole.
    const isDecidable = decisions && Object.hasOwn(decisions, call.id) && !record?.hasSteps;
    const terms: Terms = {
      slot,
      events,
      context: call.tool && new CallContext(call, slot, scope, events, record),
      // A call that a format could not read has its own reason, but that would say "not run".
      barrier: call.sent.error && !this.#mayHaveRunBefore ? undefined : barrier,
      record,
      isStep: this.#step !== undefined,
      decision: isDecidable ? decisions[call.id] : undefined,
      wasSettledElsewhere: handover && wasSettled(handover),
      sharesId: this.#record && (() => this.#sharesId(call)),
      onlyShow: this.#course.isPaused && !barrier ? 'behind' : undefined,
      admission: undefined,
    };
    return call.isWrite || !mayPause(call, terms) ? terms : { ...terms, admission: latch() };
  }

  store(call: LookedUpCall, { slot, context }: Terms, answer: Answer): void {
    slot.isOver = true;
    const { result } = answer;
    // Some providers match a result to its call by name, which must then be the one that they sent.
    const standIn = result.status !== 'pending' && this.#calls[call.position]!.standIn;
    this.results[call.position] = standIn ? { ...result, name: standIn } : result;
    this.#barriers.after(call, answer);
    if (answer.ended && call.isWrite && this.scope.options.handover)
      this.unfinished.push(answer.ended);
    const isInDoubt = answer.ran === false && call.isWrite && this.#mayHaveRunBefore;
    this.#events?.result(call, isInDoubt ? { ...answer, ran: 'unknown' } : answer, context);
  }

  /** Lets the batch go on beside a read. */
  storeLater(call: LookedUpCall, terms: Terms, answering: Promise<Answer>): void {
    const end = this.turn.lane.startRead();
    const stored = answering.then((answer) => {
      this.store(call, terms, answer);
      end();
    });
    this.unfinished.push(stored);
  }

  /** `dispatch` is about to throw. Running calls are aborted, and listeners hear of the rest. */
  abandon(error: unknown): void {
    const { scope } = this;
    scope.interrupter.abort(error);
    for (let call = this.next(); call; call = this.next()) {
      this.store(call, this.termsFor(call), refuse(call, scope.abortedHalt, undefined, scope));
    }
  }

  get #mayHaveRunBefore(): boolean {
    return this.scope.options.idempotencyKey !== undefined && !this.#record && !this.#isNewKey;
  }

  /** Halts a batch that cannot be trusted as a whole. */
  #screen(): void {
    const { maxCalls } = this.scope.settings.limits;
    if (this.#calls.length > maxCalls) this.#course.halt ??= tooManyCalls(maxCalls);
    for (const { sent } of this.#calls) {
      if (sent.error?.code === 'truncated_call') this.#course.halt ??= cutOff();
    }
  }

  async #mayStartEarly(received: ReceivedCall): Promise<boolean> {
    const { options, settings, view } = this.scope;
    const call = lookUp(received, view.tools, this.#toolNames);
    if (call.isWrite || mayPause(call, { record: undefined })) return false;
    if (options.decisions || call.position >= settings.limits.maxCalls) return false;
    if (options.idempotencyKey === undefined) return true;
    // An earlier attempt may have held this call, which only the whole record can tell.
    await this.#askJournal(
      async (record) => (this.#isNewKey ??= !(await record.exists(call.sent))),
    );
    return this.#isNewKey === true;
  }

  async #openRecord(): Promise<void> {
    const [calls, course] = [this.#calls, this.#course];
    const { halt } = course;
    // A step behind a paused one is not made, so nothing about it is recorded.
    if (course.isPaused) return void (this.#isNewKey = true);
    if (calls.length === 0 && Object.keys(this.scope.options.decisions ?? {}).length === 0) return;
    await this.#askJournal(async (record) => {
      if (!halt && this.#step) {
        const opened = await this.#step.steps.open(this.#step.name, calls[0]!.sent);
        [this.#record, this.#step.place] = [opened?.batch, opened?.place];
      } else if (!halt) {
        await record.open(calls);
        this.#record = record;
      } else if (halt.code === 'truncated_call' || halt.code === 'limit_exceeded') {
        // No record is made of these calls, so that the whole reply can follow under the same key.
        this.#isNewKey = !(await record.exists(calls[0]?.sent ?? { name: '' }));
        if (!this.#isNewKey) course.halt = unusableRepeat(halt);
      }
    });
  }

  /** Does nothing without a key. A journal that cannot be reached halts the batch. */
  async #askJournal(ask: (record: BatchRecord) => Promise<unknown>): Promise<void> {
    const { idempotencyKey } = this.scope.options;
    if (idempotencyKey === undefined) return;
    try {
      await ask(new BatchRecord(idempotencyKey, this.scope));
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      this.#course.halt = error;
    }
  }

  #sharesId({ id }: ReceivedCall): boolean {
    const seen = new Set<string>();
    this.#repeatedIds ??= new Set(
      this.#calls.map((call) => call.id).filter((each) => seen.has(each) || !seen.add(each)),
    );
    return this.#repeatedIds.has(id);
  }
}

function latch(): NonNullable<Terms['admission']> {
  let pass!: () => void;
  const passed = new Promise<void>((resolve) => (pass = resolve));
  return { pass, passed };
}
