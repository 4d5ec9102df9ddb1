import { randomUUID } from 'node:crypto';
import type { Class } from '../../decorators/options';
import { type Refusal, ToolDefinitionError } from '../core/errors';
import type { ToolCall } from '../core/tool-call';
import type { CallResult } from '../core/tool-result';
import type { ToolSet } from '../registry/tool';
import { wrongArgument } from '../runtime/messages';
import { isThenable } from '../runtime/promises';
import { answerCall } from './answer-call';
import { Call } from './call';
import { Events } from './events';
import { detailsOf } from './handover';
import { BatchStore } from './journal/batch-store';
import type { KeyedBatch } from './journal/keyed-batch';
import { Turn } from './journal/names';
import { KnownTools, receive, type ReceivedCall } from './look-up';
import { openRecords, recordsUnder, turnOf } from './open-records';
import type { DispatchOptions, SettleOptions } from './options';
import { Order } from './order';
import { mayPause } from './pauses/admit';
import { ABORTED, cutOff, refused, tooManyCalls, Trouble } from './refusals';
import { Interrupter } from './schedule/interrupter';
import { type BatchPlace, CallPlace } from './schedule/schedule';
import { principalOf, report, type Settings } from './settings';
import { Steps } from './steps';
import { StreamReader } from './stream';

/** A dispatcher, or a view of one, as a batch uses it. */
export interface View {
  readonly tools: ToolSet;
  readonly unwrap: (call: ToolCall) => ToolCall;
  readonly settings: Settings;
}

/** The calls of one `dispatch`, or the steps of one call. It starts them in their order. */
export class Batch {
  readonly settings: Settings;
  readonly tools: KnownTools;
  readonly interrupter: Interrupter;
  /** What earlier calls mean for those still to come. */
  readonly order: Order;
  /** `inspect` and `settle` take calls along the same path, but not into their tools. */
  mode: 'run' | 'inspect' | 'inspect after a write' | 'settle' = 'run';
  events: Events | undefined;
  /** Under a key, once all calls are known. */
  records: KeyedBatch | undefined;
  /** The caller's, or under `forTurn` one that is made up. */
  readonly idempotencyKey: string | undefined;
  turn: Turn | undefined;
  /** Set by `resume`, which takes the calls from the records. An open one may lack its arguments. */
  resumed: { lacksArguments: boolean } | undefined;
  /** Set by `settle` if the journal may have dropped a record of this batch. */
  mayBeForgotten = false;

  readonly #calls: Call[] = [];
  readonly #results: CallResult[] = [];
  /** What `run` waits for after the last call has started. */
  readonly #running: unknown[] = [];
  #started = 0;
  #stream: StreamReader | undefined;
  #opened: Promise<void> | undefined;
  #isOpen = false;
  #store: BatchStore | undefined;
  #principal: [string | undefined] | undefined;
  #services: Map<Class, unknown> | undefined;

  constructor(
    readonly view: View,
    readonly options: DispatchOptions,
    /** The call that makes these calls, through `context.dispatch` or as its steps. */
    readonly parent?: Call,
    readonly isOfSteps = false,
  ) {
    this.settings = view.settings;
    this.tools = new KnownTools(view.tools);
    this.interrupter = new Interrupter(options.signal);
    this.order = new Order(this);
    if (isOfSteps) ({ turn: this.turn, idempotencyKey: this.idempotencyKey } = parent!.batch);
    else if (!parent && !options.handover) {
      this.turn = this.settings.turn;
      this.idempotencyKey = options.idempotencyKey ?? (this.turn && randomUUID());
    }
  }

  /** Gives exactly one result for each call, in call order. */
  run(source: readonly ToolCall[] | AsyncIterable<ToolCall>): Promise<CallResult[]> {
    checkSource(source, this.options);
    // Received now, since the caller may reuse its array while this batch waits in its queue.
    if (Array.isArray(source))
      return this.#runAll(source.map((call: ToolCall, at) => receive(call, at, this.view.unwrap)));
    return this.#runAll([], source as AsyncIterable<ToolCall>);
  }

  /** As `run`, for the calls that the batch's records hold. */
  resume(calls: readonly ReceivedCall[], lacksArguments: boolean): Promise<CallResult[]> {
    this.resumed = { lacksArguments };
    return this.#runAll(calls);
  }

  async settle(
    calls: readonly ToolCall[],
    { repliedAt, turn }: SettleOptions,
  ): Promise<CallResult[]> {
    if (!Array.isArray(calls))
      throw wrongArgument("settle() takes the array from a format's parse()", calls);
    const since = repliedAt === undefined ? -Infinity : new Date(repliedAt).getTime();
    if (Number.isNaN(since)) throw wrongArgument('repliedAt must be a time', repliedAt);
    // A copy of the turn: a settled write must not count as seen, since a retry's model may send it again.
    this.turn = turn === undefined || turn === this.turn?.id ? this.turn?.copy() : new Turn(turn);
    this.mode = 'settle';
    // A failure here is remembered by the store, and makes each call's result retryable.
    const remembered = this.store.ask((journal) => journal.remembersSince());
    this.mayBeForgotten = since < (await remembered.catch(() => Infinity));
    return this.run(calls);
  }

  /** What would stop a call, or nothing. It joins no queue, and sends no events. */
  async inspect(sent: ToolCall, afterWrite: boolean): Promise<CallResult | undefined> {
    this.mode = afterWrite ? 'inspect after a write' : 'inspect';
    const [result] = await this.run([sent]);
    return result!.status === 'ok' || this.#calls[0]!.isReplayed ? undefined : result;
  }

  /** A batch for the calls that `parent` makes, with the same view, state and signal. */
  inside(parent: Call, isOfSteps = false): Batch {
    const { state, resolve, onEvent, onProgress, conversationId, caller, decisions } = this.options;
    const options = { state, resolve, onEvent, onProgress, conversationId, caller };
    const ofSteps = isOfSteps && { decisions, unansweredTurns: this.options.unansweredTurns };
    const own = { signal: parent.context.signal, ...ofSteps };
    return new Batch(this.view, { ...options, ...own }, parent, isOfSteps);
  }

  /** A batch that runs nothing, in which this one's user asks about a call of another conversation. */
  inConversation(conversationId: string | undefined): Batch {
    return new Batch(this.view, { ...this.options, conversationId });
  }

  /** The steps that a call makes. Throws if its tool may make none. */
  stepsOf(call: Call): Steps {
    if (!call.isWrite) throw new TypeError('Only a Sequential tool can make steps.');
    if (call.isTransactional) {
      throw new ToolDefinitionError(
        `"${call.name}" is transactional, so it cannot make steps: their records would outlast a ` +
          'rollback. Call the methods directly.',
      );
    }
    return (call.steps ??= new Steps(call, this.inside(call, true)));
  }

  /** Makes one step, in the order in which it was asked for. */
  async step(received: ReceivedCall, path: string): Promise<[Call, CallResult]> {
    const place = this.#join();
    const call = new Call(received, this, path);
    this.events?.call(call);
    let started: Started;
    try {
      if (place.arrival) await this.interrupter.unlessAborted(place.arrival);
      started = await this.#start(call, place);
    } finally {
      place.leave();
    }
    return [call, await started.result];
  }

  /** Reads the remaining calls of a stream, and finds or starts the batch's records. */
  open(): Promise<void> {
    return (this.#opened ??= this.#open());
  }

  /** False while a read from the start of a stream runs ahead of the rest. */
  get isOpen(): boolean {
    return this.#isOpen || this.isOfSteps;
  }

  get isInspecting(): boolean {
    return this.mode === 'inspect' || this.mode === 'inspect after a write';
  }

  /** Another attempt has taken the batch up before this one. */
  get isRepeat(): boolean {
    if (this.isOfSteps) return this.parent!.isRepeat;
    return this.records ? !this.records.isNew : detailsOf(this.options.handover).isRepeat === true;
  }

  /** The `Delegate` that carried this batch's call here, or the call that the batch comes from. */
  get via(): string | undefined {
    return this.options.handover?.via ?? this.parent?.batch.via;
  }

  /** Throws if the batch has an identity that nothing names. */
  get principal(): string | undefined {
    if (this.parent) return this.parent.batch.principal;
    const handed = detailsOf(this.options.handover).principal;
    return (this.#principal ??= [handed ?? principalOf(this.settings, this.options)])[0];
  }

  /** As `principal`, but it never throws. For events and handovers, which store no record. */
  get principalIfKnown(): string | undefined {
    const mayHaveOne =
      this.settings.principal ?? this.options.caller ?? this.options.handover ?? this.parent;
    try {
      return mayHaveOne === undefined ? undefined : this.principal;
    } catch {
      return undefined;
    }
  }

  /** The journal, for as long as this attempt can use it. */
  get store(): BatchStore {
    if (this.isOfSteps) return this.parent!.batch.store;
    const tell = (error: unknown) =>
      this.#calls[0] ? this.#calls[0].report(error) : report(this.settings, error, { name: '' });
    return (this.#store ??= new BatchStore(this.settings, this.interrupter, tell));
  }

  /** Whether the batch comes from the call with this record, at any depth. */
  isInside(ref: string): boolean {
    const { parent } = this;
    return parent !== undefined && (parent.record?.ref === ref || parent.batch.isInside(ref));
  }

  /** Whether another call has the same id, so that no decision could tell the two apart. */
  sharesId(call: Call): boolean {
    return this.#calls.some((other) => other !== call && other.id === call.id);
  }

  /** The object that a call's tool runs on, or a promise of it. `resolve` is asked once for each class. */
  serviceOf({ tool, context }: Call): unknown {
    const { service, instance } = tool!;
    if (!service) return instance;
    const services = (this.#services ??= new Map<Class, unknown>());
    if (!services.has(service)) {
      const resolve = this.options.resolve ?? this.settings.resolve;
      try {
        const resolved = resolve(service as unknown as new () => object, context);
        services.set(service, isThenable(resolved) ? Promise.resolve(resolved) : resolved);
      } catch (error) {
        // Kept as a rejected promise, so that the container is not asked again.
        services.set(service, Promise.reject(error as Error));
      }
    }
    return services.get(service);
  }

  /** The one loop over a batch. */
  async #runAll(
    received: readonly ReceivedCall[],
    stream?: AsyncIterable<ToolCall>,
  ): Promise<CallResult[]> {
    const place = this.#join();
    try {
      for (const each of received) this.#receive(each);
      this.#stream = stream && new StreamReader(stream, place.queue, this);
      if (place.arrival) await this.interrupter.unlessAborted(place.arrival);
      for (;;) {
        if (!this.#isOpen && !(this.#stream && (await this.#readAhead()))) await this.open();
        const call = this.#calls[this.#started];
        if (!call) break;
        this.#started++;
        this.#running.push((await this.#start(call, place)).result);
      }
    } catch (error) {
      this.#abandon(error, place);
      throw error;
    } finally {
      place.leave();
    }
    for (const work of this.#running) await work;
    return this.#results;
  }

  #join(): BatchPlace {
    const { conversationId, handover } = this.options;
    const { schedule } = this.settings;
    // `settle` must not wait behind the very batch that it settles.
    const isApart = handover !== undefined || this.mode !== 'run';
    const place = isApart
      ? schedule.apart(conversationId)
      : schedule.join(conversationId, this.parent?.place);
    if (!this.isInspecting) this.events ??= Events.of(this, place);
    return place;
  }

  #receive(received: ReceivedCall): Call {
    const call = new Call(received, this);
    this.#calls.push(call);
    this.events?.call(call);
    return call;
  }

  /** Reads a stream's next call, and says whether that is a read which may start at once. */
  async #readAhead(): Promise<boolean> {
    const received = !this.#opened && (await this.#stream!.next());
    if (!received) return false;
    const call = this.#receive(received);
    if (call.isWrite || mayPause(call) || this.options.decisions) return false;
    if (call.position >= this.settings.limits.maxCalls) return false;
    // Nothing starts early in a repeat: an earlier attempt may have paused this call.
    if (this.idempotencyKey === undefined || call.position > 0) return true;
    const records = recordsUnder(this.idempotencyKey, this, this.#calls);
    return !(await records.exists().catch(() => true));
  }

  async #open(): Promise<void> {
    const stream = this.#stream;
    for (let call; stream && (call = await stream.next());) this.#receive(call);
    const problem = stream?.problem ?? this.#screen();
    if (problem) this.order.stop(problem);
    if (this.idempotencyKey !== undefined) {
      try {
        this.records = await openRecords(this, this.#calls, problem);
        if (this.records) this.turn = turnOf(this.records, this);
      } catch (error) {
        if (!(error instanceof Trouble)) throw error;
        this.order.stop(error, { isInDoubt: true });
      }
    } else if (this.#calls.some((call) => this.#needsRecordWithoutKey(call))) {
      // Asked now, so that a program that names no principal fails before anything has run.
      void this.principal;
    }
    this.#isOpen = true;
  }

  /** Why the batch cannot be trusted as a whole, if there is a reason. */
  #screen(): Refusal | undefined {
    const { maxCalls } = this.settings.limits;
    if (this.#calls.length > maxCalls) return tooManyCalls(maxCalls);
    const isCut = this.#calls.some(({ sent }) => sent.error?.code === 'truncated_call');
    return isCut ? cutOff() : undefined;
  }

  /** Starts a call once those before it allow. Resolves once the next call may be considered. */
  async #start(call: Call, place: BatchPlace): Promise<Started> {
    while (this.#mustWait(call, place)) await this.interrupter.unlessAborted(place.queue.change());
    this.#place(call, place);
    call.records = this.#recordsOf(call);

    let admit: (() => void) | undefined;
    const admitted = this.#isAskedAlone(call) && new Promise<void>((resolve) => (admit = resolve));
    const answering = call.place.isTracked
      ? call.place.within(() => answerCall(call, admit))
      : answerCall(call, admit);

    const runsAlone = call.isWrite || this.order.isPaused;
    if (runsAlone) {
      const result = this.#answered(call, await answering);
      // Calls that a write dispatched and did not wait for are still part of it.
      while (call.isWrite && this.#mustWait(call, place)) {
        await this.interrupter.unlessAborted(place.queue.change());
      }
      return { result };
    }
    const end = place.queue.startRead();
    const result = answering.then((answer) => this.#answered(call, answer)).finally(end);
    if (admitted) await Promise.race([admitted, result]);
    else result.catch(() => {});
    return { result };
  }

  /** Whether running calls hold this one up. One that is going to be refused need not wait. */
  #mustWait({ tool, isWrite }: Call, place: BatchPlace): boolean {
    return tool !== undefined && place.mustWait(isWrite) && !this.order.isStopped;
  }

  /** Whether a read may pause. The next call then waits until it is admitted, so as not to pass it. */
  #isAskedAlone(call: Call): boolean {
    if (call.isWrite) return false;
    const mayBeHeld = this.idempotencyKey !== undefined && this.settings.authorize.length > 0;
    return mayBeHeld || mayPause(call) || call.record !== undefined;
  }

  #place(call: Call, place: BatchPlace): void {
    const { conversationId, handover } = this.options;
    // Track the call if a batch from inside it could wait for it: in its queue, or for its locks.
    const isTracked = conversationId !== undefined || Boolean(handover ?? call.tool?.lock);
    call.place = new CallPlace(place, isTracked);
  }

  #recordsOf(call: Call): Call['records'] {
    if (this.isOfSteps && this.parent!.records) return this.parent!.records;
    if (this.idempotencyKey !== undefined) return this.records;
    if (!this.#needsRecordWithoutKey(call)) return undefined;
    call.path = '0';
    return recordsUnder(randomUUID(), this, [call]);
  }

  /** `once`, `reconcile` and `transactional` hold without a key too, so such a call gets one of its own. */
  #needsRecordWithoutKey({ tool }: Call): boolean {
    const promisesMore = tool?.once ?? tool?.reconcile ?? tool?.transactional;
    return Boolean(promisesMore) && !this.options.handover && !this.isInspecting;
  }

  #answered(call: Call, answer: CallResult): CallResult {
    const { position, standIn, caller, ref } = call;
    call.place.isOver = true;
    this.order.answered(call, answer);
    const result = ref === undefined ? answer : { ...answer, ref: answer.ref ?? ref };
    this.events?.result(call, result);

    // A provider matches a result by the name that the model used, and by the caller.
    const named = standIn && result.status !== 'pending' ? { ...result, name: standIn } : result;
    const addressed = caller ? { ...named, caller } : named;
    if (!this.isOfSteps) this.#results[position] = addressed;
    // The dispatcher that handed a write over holds its locks until it hears how that really ended.
    if (call.ended && call.isWrite && this.options.handover) {
      this.#running.push(
        call.ended.then((late) => (this.#results[position] = call.storable(late))),
      );
    }
    return addressed;
  }

  /** `dispatch` is about to throw. Running calls are aborted, and listeners hear of the rest. */
  #abandon(error: unknown, place: BatchPlace): void {
    this.interrupter.abort(error);
    for (const call of this.#calls) {
      const isAnswered = call.position < this.#started - 1 || call.position in this.#results;
      if (isAnswered || (call.position < this.#started && !call.isWrite)) continue;
      this.#place(call, place);
      this.events?.result(call, { ...refused(call, ABORTED), retryable: true });
    }
  }
}

/** A call's result, wrapped so that awaiting the start does not await the result too. */
interface Started {
  result: CallResult | Promise<CallResult>;
}

function checkSource(source: object, { handover }: DispatchOptions): void {
  if (!Array.isArray(source) && !(Symbol.asyncIterator in Object(source))) {
    throw wrongArgument(
      'dispatch() takes an array or a stream of calls (respond() takes a reply)',
      source,
    );
  }
  if (handover && !(Array.isArray(source) && source.length === 1)) {
    throw new TypeError('A handover is for one call. Pass an array of just that call.');
  }
}
