import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { type Answer, refuse } from './answer';
import { Barriers } from './barriers';
import { CallContext, type NestedOptions, PARENT } from './call-context';
import { CallFeed } from './call-feed';
import { Events } from './events';
import { cutOff, tooManyCalls } from './halts';
import { wasSettled } from './handover';
import { Attempt } from './journal/attempt';
import {
  addressedTo,
  type LookedUpCall,
  lookUp,
  receive,
  type ReceivedCall,
  toolNamesOf,
} from './look-up';
import { Slot, type Turn } from './schedule/schedule';
import type { Scope } from './scope';
import type { Course, Steps } from './steps';
import { mayPause, type Terms } from './terms';

/** The calls and results of one `dispatch`. Only `runBatch` holds it: a call gets its `Terms`. */
export class Batch {
  readonly results: ToolResult[] = [];
  /** What `dispatch` waits for after the last call has started. */
  readonly running: Promise<unknown>[] = [];
  readonly turn: Turn;
  /** Whether `next` may be called. Until then, `readOn` has work to do. */
  isReady = false;
  readonly #calls: ReceivedCall[] = [];
  #started = 0;
  #feed: CallFeed | undefined;
  readonly #events: Events | undefined;
  readonly #course: Course;
  readonly #barriers: Barriers;
  /** Only a batch with an `idempotencyKey` has one. */
  readonly #attempt: Attempt | undefined;
  /** Set if the batch is one step of another call. */
  readonly #step: { name: string; steps: Steps } | undefined;
  readonly #toolNames: () => string[];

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
    this.#barriers = new Barriers(this.#course, this.turn.lane, scope, parent);
    if (idempotencyKey !== undefined)
      this.#attempt = new Attempt(idempotencyKey, this.#course, scope, parent?.step);
    this.#toolNames = toolNamesOf(scope.view.tools);

    if (Array.isArray(source)) {
      if (this.#events) for (const call of this.#calls) this.#events.call(call);
      this.#screen();
      this.isReady = !this.#attempt;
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
    await this.#attempt?.open(this.#calls);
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
  mustWait({ tool, isWrite }: LookedUpCall): boolean {
    if (!tool || !this.turn.mustWait(isWrite)) return false;
    return !this.#course.halt && !this.scope.interrupter.aborted;
  }

  /** Resolves when `mustWait` may have changed. */
  change(): Promise<void> {
    return this.scope.unlessAborted(this.turn.lane.change());
  }

  termsFor(call: LookedUpCall): Terms {
    const { scope } = this;
    const { handover } = scope.options;
    const events = this.#events;
    const slot = this.#slotFor(call);
    const record = this.#attempt?.recordOf(call);
    const barrier = this.#barriers.before(call);
    // A call that its format could not read keeps that reason, unless "not run" may be untrue.
    const keepsOwnReason = call.sent.error && !this.#attempt?.isInDoubt;
    return {
      slot,
      events,
      record,
      context: call.tool && new CallContext(call, slot, scope, events, record),
      barrier: keepsOwnReason ? undefined : barrier,
      isStep: this.#step !== undefined,
      // Part of a call with steps has run, so it is too late to deny the whole.
      decision: record?.hasSteps ? undefined : this.#decisionOn(call),
      wasSettledElsewhere: handover && wasSettled(handover),
      sharesId: this.#attempt?.sharesId(call),
      onlyShow: this.#course.isPaused && !barrier ? 'behind' : undefined,
    };
  }

  store(call: LookedUpCall, { slot, context }: Terms, answer: Answer): void {
    slot.isOver = true;
    const { result } = answer;
    this.results[call.position] = addressedTo(this.#calls[call.position]!, result);
    this.#barriers.after(call, answer);
    this.#step?.steps.answered(this.#step.name, call, answer);
    // The dispatcher that handed a write over holds its locks until this batch returns.
    if (answer.ended && call.isWrite && this.scope.options.handover)
      this.running.push(answer.ended);
    const isInDoubt = answer.ran === false && call.isWrite && this.#attempt?.isInDoubt;
    this.#events?.result(call, isInDoubt ? { ...answer, ran: 'unknown' } : answer, context);
  }

  /** Lets the batch go on beside a read. */
  storeLater(call: LookedUpCall, terms: Terms, answering: Promise<Answer>): void {
    const end = this.turn.lane.startRead();
    const stored = answering.then((answer) => {
      this.store(call, terms, answer);
      end();
    });
    this.running.push(stored);
  }

  /** `dispatch` is about to throw. Running calls are aborted, and listeners hear of the rest. */
  abandon(error: unknown): void {
    const { scope } = this;
    scope.interrupter.abort(error);
    for (let call = this.next(); call; call = this.next()) {
      this.store(call, this.termsFor(call), refuse(call, scope.abortedHalt, undefined, scope));
    }
  }

  #slotFor({ tool }: LookedUpCall): Slot {
    const { conversationId, handover } = this.scope.options;
    // A batch from inside the call could wait for the call itself: for its turn, or for its locks.
    const isTracked = conversationId !== undefined || Boolean(handover ?? tool?.lock);
    return new Slot(this.turn, isTracked);
  }

  #decisionOn({ id }: LookedUpCall): Terms['decision'] {
    const { decisions } = this.scope.options;
    return decisions && Object.hasOwn(decisions, id) ? decisions[id] : undefined;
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
    // An earlier attempt may have held this call, which only the whole record can tell.
    return this.#attempt?.isFirst(call.sent) ?? true;
  }
}
