// Takes one request's calls to a dispatcher. The SDK hands them over one by one, first to ask and
// then to run, so each is a batch of its own, under the key in its stamp.
import { isDeepStrictEqual } from 'node:util';
import { failure } from '../../extend';
import {
  type Decision,
  type Dispatcher,
  type DispatchOptions,
  type InspectOptions,
  JournalError,
  type SettleOptions,
  type ToolCall,
  type ToolResult,
} from '../../index';
import {
  closePause,
  denyingInnerPauses,
  dispatchOne,
  type HostOptions,
  isDoubtful,
  isWrite,
  mayPause,
  toolBehind,
} from '../hosted-call';
import { type ApprovalStatus, type Ask, typeOf } from './approval';
import { isNo, type PastCall } from './history';
import type { ReplyListener, SentCall, Stamp } from './reply';
import { isClientTool } from './tools';

/** What the model reads of a policy's hold. Stored messages have it, so it must not change. */
export const HELD =
  'The call has not run yet. It waits for the approval of an operator, which the user cannot ' +
  'give. Do not send it again.';

const BEHIND =
  'The call did not run, because an earlier call of the same reply had to end first. If it is ' +
  'still wanted, send it again once that one has its result.';

const CUT_OFF = 'The reply was cut off, so this call was not run. Send it again.';

const NO_RECORD =
  'The call was not started, because there is no record that the user was asked about it. If it ' +
  'is still wanted and has not been done, send it again.';

const NO_RECORD_FIX =
  'A yes came for a call that the journal does not hold. Give all processes one journal, keep the ' +
  "conversationId, and store each call's input and provider metadata unchanged.";

const OVERRIDDEN_FIX =
  'The options from aiSdkTurn were overridden. Pass your own prepareStep and toolApproval to ' +
  'aiSdkTurn, and not beside what it gives.';

/** A call of the model's latest reply. */
interface LiveCall extends SentCall {
  readonly isWrite: boolean;
  /** Why it does not run in this step, if it does not. */
  waitsFor?: 'the user' | 'an operator' | 'the client' | 'an earlier call';
  /** Set when the SDK first hands it over, since the program may have refined the model's. */
  input?: { value: unknown };
}

/** A call from the messages, with the key of its record. */
type KeyedCall = PastCall & { readonly key: string };

type Keyed = DispatchOptions & { idempotencyKey: string };

/** One request's calls: those that the model makes now, those just approved, and those left open. */
export class TurnCalls implements ReplyListener {
  /** The calls that the SDK runs before it asks the model, since the user has just said yes. */
  readonly approved: KeyedCall[] = [];
  /** The turn's writes that have their results, though this request did not dispatch them. */
  readonly #answered = { turnKeys: [] as string[], doubtfulKeys: [] as string[] };
  #reply: { calls: LiveCall[]; isWhole: boolean } | undefined;
  /** Resolves when all the calls that this request has dispatched have their results. */
  #dispatched: Promise<unknown> = Promise.resolve();
  #lastResumed: Promise<ToolResult | undefined> = Promise.resolve(undefined);

  constructor(
    /** A view from `forTurn`. */
    private readonly dispatcher: Dispatcher,
    readonly turn: string,
    private readonly options: HostOptions & Pick<DispatchOptions, 'signal' | 'unansweredTurns'>,
    private readonly clientApproves: boolean,
    readonly isOurs: (name: string) => boolean,
  ) {}

  // The calls that the model makes now.

  onReply(sent: readonly SentCall[], isWhole: boolean): void {
    const calls = sent.map((call): LiveCall => ({
      ...call,
      isWrite: isWrite(this.dispatcher, call),
    }));
    // A client runs its call as soon as it reads it, ahead of all that the server runs.
    for (const call of calls.filter(({ name }) => isClientTool(this.dispatcher, name))) {
      const isFirst = aheadOf(call, calls).every(({ waitsFor }) => waitsFor === 'the client');
      call.waitsFor = isFirst ? 'the client' : 'an earlier call';
    }
    this.#reply = { calls, isWhole };
  }

  /** Why a call may not go to the client, if there is a reason. The SDK does not give its id. */
  refusalOfHandover(name: string, value: unknown): string | undefined {
    if (!this.#reply) return this.#overridden({ name }).text;
    if (!this.#reply.isWhole) return CUT_OFF;
    const open = this.#reply.calls.filter((call) => call.name === name && !call.input);
    const call = open.find((each) => isDeepStrictEqual(each.arguments, value)) ?? open.at(-1);
    if (call) call.input = { value };
    return call?.waitsFor === 'the client' ? undefined : BEHIND;
  }

  /** Tells the SDK whether to ask the user about a call. */
  readonly ask: Ask = async (call, { own, showsReason }) => {
    const isDenied = typeOf(own) === 'denied';
    const approved = this.#approvedAs(call);
    // The SDK asks again before it runs an approved call. The user sees nothing of that.
    if (approved && !isDenied) return 'user-approval';
    if (approved) await this.close({ ...approved, decision: { deny: '' } });
    const live = this.#liveAs(call);
    if (isDenied) return own;
    if (!live || !this.#reply!.isWhole) return undefined;
    // An exception is dropped, or it would break the SDK's stream. Running the call reports it.
    return this.#askAbout(call, live, own, showsReason).catch(() => own);
  };

  async #askAbout(
    call: ToolCall,
    live: LiveCall,
    own: ApprovalStatus,
    showsReason: boolean,
  ): Promise<ApprovalStatus> {
    const { dispatcher } = this;
    const ahead = aheadOf(live, this.#reply!.calls);
    const waiting = ahead.filter(({ waitsFor }) => waitsFor);
    // A call can wait only by asking too, since the SDK runs a reply's approved calls in order.
    if (waiting.length > 0) live.waitsFor = 'an earlier call';
    if (waiting.some(({ waitsFor }) => waitsFor !== 'the user')) return undefined;

    const programAsks = typeOf(own) === 'user-approval';
    const mayBeHeld = waiting.length === 0 && dispatcher.hasHook('authorize');
    // Only `approve` can give the result of an external tool that is not left to the client.
    if (toolBehind(dispatcher, call)?.external && !dispatcher.hasHook('approve')) return undefined;
    // This stores a write's record, which a decision will need.
    const afterWrite = ahead.some((other) => other.isWrite);
    const result =
      programAsks || mayBeHeld || mayPause(dispatcher, call)
        ? await this.#inspect(call, live.stamp.key, { afterWrite })
        : undefined;

    if (result?.status !== 'pending' || !(result.approval ?? (showsReason && result.question))) {
      if (programAsks) live.waitsFor = 'the user';
      return own;
    }
    // A held call is not shown behind one that waits for the user: an operator could run it first.
    if (this.#isHeld(result) && waiting.length > 0) return undefined;
    live.waitsFor = this.#isHeld(result) ? 'an operator' : 'the user';
    const { approval, question, ref } = result;
    return { type: 'user-approval', reason: JSON.stringify({ approval, question, ref }) };
  }

  /** Answers a call that the SDK runs. Its record decides whether it was approved, and not the SDK. */
  async run(call: ToolCall, more: DispatchOptions): Promise<ToolResult> {
    const approved = this.#approvedAs(call);
    if (approved) return this.#resumeInOrder(approved, more);
    const live = this.#liveAs(call);
    if (!live) return this.#overridden(call);
    const options = { ...this.#under(live.stamp.key), ...more };
    if (!this.#reply!.isWhole) return this.#refuse(call, CUT_OFF, options);
    if (live.waitsFor === 'an earlier call') {
      // `settle` joins no queue, and could take an equal call before this one for another request's.
      const refusing = this.#dispatched.then(() => this.#refuse(call, BEHIND, options));
      this.#dispatched = Promise.allSettled([refusing]);
      return refusing;
    }
    const result = this.#dispatch(call, options);
    this.#dispatched = Promise.allSettled([this.#dispatched, result]);
    return closePause(this.dispatcher, call, await result, options);
  }

  #approvedAs({ id }: ToolCall): KeyedCall | undefined {
    return this.#reply ? undefined : this.approved.find(({ call }) => call.id === id);
  }

  /** Finds a call in the latest reply, by its input too: a few servers give all calls one id. */
  #liveAs({ id, arguments: value }: ToolCall): LiveCall | undefined {
    const twins = this.#reply?.calls.filter((call) => call.id === id) ?? [];
    const call =
      twins.find(({ input }) => input && input.value === value) ??
      twins.find(({ input }) => !input) ??
      twins[0];
    if (call) call.input ??= { value };
    return call;
  }

  #overridden(call: ToolCall): ToolResult {
    this.dispatcher.reportError(new Error(OVERRIDDEN_FIX), call);
    const text = 'The call did not run, because of an internal error.';
    return failure(call.id ?? '', call.name, 'internal_error', text);
  }

  // The calls that the user has just approved.

  #resumeInOrder(past: KeyedCall, more: DispatchOptions): Promise<ToolResult> {
    const options = { ...this.#under(past.key), ...more };
    // A call is closed if the one before it is still open, since that could run after it.
    const resuming = this.#lastResumed.then((before) =>
      before?.retryable || before?.text === HELD || before?.text === BEHIND
        ? this.#refuse(past.call, BEHIND, options)
        : this.#resume(past, options),
    );
    this.#lastResumed = resuming.catch(() => undefined);
    return resuming;
  }

  async #resume({ call, key, decision }: KeyedCall, options: Keyed): Promise<ToolResult> {
    let result: ToolResult | undefined;
    try {
      result = await this.#inspect(call, key, { decisions: {} });
    } catch (cause) {
      if (!isUnrecorded(cause)) throw cause;
      // A read that only the program's own `toolApproval` asked about has no record.
      if (isWrite(this.dispatcher, call) || mayPause(this.dispatcher, call)) {
        this.dispatcher.reportError(new Error(NO_RECORD_FIX, { cause }), call);
        return denial(call, NO_RECORD);
      }
    }
    const decide = (decided: Decision) =>
      this.#dispatch(call, { ...options, decisions: { [call.id]: decided } });
    // The yes counts only for a pause that is known to be the user's to end.
    const isUsers = result?.status === 'pending' && (result.approval ?? result.question);
    if (result && this.#isHeld(result)) return denial(call, HELD);
    result = await (isUsers ? decide(decision!) : this.#dispatch(call, options));
    if (this.#isHeld(result)) return denial(call, HELD);

    // The SDK asks once for each call. The yes that came with an answer covers the arguments too.
    if (isUsers && result.status === 'pending' && result.approval && !result.problems) {
      if (result.approval.preview === undefined) result = await decide(true);
    }
    return closePause(this.dispatcher, call, result, options);
  }

  // The calls that earlier requests left open.

  /**
   * A separate request of the same turn. Closing a call marks the writes before it as seen, which
   * is wrong for this request if its history no longer has them.
   */
  apart(): TurnCalls {
    const { dispatcher, turn, options, clientApproves, isOurs } = this;
    return new TurnCalls(dispatcher.forTurn(turn), turn, options, clientApproves, isOurs);
  }

  /** Ends a call that the SDK will not run, and gives what became of it. Nothing if a no stands. */
  async close({ call, key, stamp, turnKeys, approvalId, decision }: KeyedCall) {
    const options = { ...this.#under(key), turn: stamp?.turn, turnKeys };
    // The client may have run its call, of which the journal knows nothing.
    const repliedAt = isClientTool(this.dispatcher, call.name) ? undefined : stamp?.at;
    const isDenied = isNo(decision);
    try {
      if (approvalId === undefined) return await this.#settle(call, { ...options, repliedAt });
      if (isDenied) {
        const decisions = { [call.id]: decision };
        const result = await this.#settle(call, { ...options, decisions });
        return result.ran === false && !result.retryable ? undefined : result;
      }
      // The user may chat on while an operator decides. After a yes, this request runs the call.
      let result = await this.#inspect(call, key, { decisions: {} });
      if (result?.status === 'pending' && !result.approval && !result.question && !result.external)
        result = await this.#dispatch(call, this.#under(key));
      if (result && this.#isHeld(result)) return denial(call, HELD);
      return await this.#settle(call, { ...options, decisions: {} });
    } catch (error) {
      if (!isUnrecorded(error)) throw error;
      return isDenied ? undefined : denial(call, NO_RECORD);
    }
  }

  /** Takes note of a call that the messages answer in this turn, so that an equal write is a new one. */
  goOnFrom(past: PastCall): void {
    if (past.stamp && !isClientTool(this.dispatcher, past.call.name)) this.#note(past, past.stamp);
  }

  /** Takes note of a call of an earlier turn, so that its write does not count as lost with its reply. */
  lookBackOn(past: PastCall): void {
    const { stamp } = past;
    const isOfUnanswered = stamp?.turn && this.options.unansweredTurns?.includes(stamp.turn);
    if (isOfUnanswered && stamp.turn !== this.turn) this.#note(past, stamp);
  }

  #note({ call, output }: PastCall, { key }: Stamp): void {
    if (!isWrite(this.dispatcher, call)) return;
    const isError = output?.type === 'error-text' || output?.type === 'error-json';
    this.#answered[isError && isDoubtful(output.value) ? 'doubtfulKeys' : 'turnKeys'].push(key);
  }

  /**
   * For a call of an earlier turn that was closed behind a pause: what a request whose answer never
   * arrived has made in its place, if anything. No late retry can make it after this.
   */
  async madeInPlaceOf({ call, key, stamp, turnKeys }: KeyedCall): Promise<ToolResult | undefined> {
    const options = { ...this.#under(key), turn: stamp?.turn, turnKeys, decisions: {} };
    const result = await this.#settle(call, options).catch((error: unknown) => {
      if (!isUnrecorded(error)) throw error;
    });
    return result && result.ran !== false && !result.retryable ? result : undefined;
  }

  // The dispatcher.

  #under(idempotencyKey: string) {
    return { ...this.options, idempotencyKey, ...this.#answered };
  }

  #inspect(call: ToolCall, key: string, more: Pick<InspectOptions, 'afterWrite' | 'decisions'>) {
    return this.dispatcher.inspect(call, { ...this.#under(key), ...more });
  }

  #dispatch(call: ToolCall, options: DispatchOptions): Promise<ToolResult> {
    return dispatchOne(denyingInnerPauses(this.dispatcher, call), call, options);
  }

  async #settle(call: ToolCall, options: SettleOptions): Promise<ToolResult> {
    const [result] = await this.dispatcher.settle([call], options);
    return result!;
  }

  /** Closes a call for good. If an earlier request has run it, that result stands. */
  async #refuse(call: ToolCall, text: string, options: Keyed): Promise<ToolResult> {
    const result = await this.#settle(call, { ...options, turn: this.turn, repliedAt: Date.now() });
    if (result.ran === false) return failure(call.id!, call.name, 'aborted', text);
    if (!result.retryable) this.#answered.turnKeys.push(options.idempotencyKey);
    return result;
  }

  #isHeld(result: ToolResult): boolean {
    return (
      result.status === 'pending' && result.approval?.reason !== undefined && !this.clientApproves
    );
  }
}

/** The calls before this one that it may not pass. A read may pass reads. */
const aheadOf = (call: LiveCall, calls: readonly LiveCall[]) =>
  calls.slice(0, calls.indexOf(call)).filter((other) => other.isWrite || call.isWrite);

const denial = ({ id, name }: ToolCall, text: string) => failure(id!, name, 'denied', text);

/** The journal has no such call: not under this key, with these arguments, or for this principal. */
const isUnrecorded = (error: unknown) =>
  error instanceof JournalError && ['not_found', 'key_reused', 'not_owner'].includes(error.code);
