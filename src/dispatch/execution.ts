import { Refusal, UnknownOutcomeError } from '../core/errors';
import type { Delegate, Handover } from '../core/handover';
import { failure, type Outcome, type ToolResult, UNKNOWN_OUTCOME } from '../core/tool-result';
import { finalValue, toPlain } from '../results';
import { type Answer, refuse } from './answer';
import type { Events } from './events';
import { ABORTED, Halt } from './halts';
import { handoverOf } from './handover';
import { MiddlewareChain } from './middleware-chain';
import { wasEdited } from './pauses/approval';
import { type PreparedCall, validated } from './prepare';
import { resultOf } from './result-of';
import { atMost, type Interruption } from './schedule/interrupter';
import type { Slot } from './schedule/schedule';
import type { Scope } from './scope';

const WITHDRAW_WAIT_MS = 1_000;

/** Unlike the halt with these words, it is recorded, and concerns one call alone. */
const NOT_STARTED = new Refusal('aborted', ABORTED.message);

/**
 * One call's way through the middleware into its tool, under its timeout. It is the one place that
 * knows whether the tool was entered, and it lets none be entered once the call has been answered.
 */
export class Execution {
  #ran: Outcome['ran'];
  #refusal: Refusal | undefined;
  #delegate: Delegate | undefined;
  /** A write's only entry into its tool or its delegate. */
  #entry: Promise<ToolResult> | undefined;
  #isClosed = false;

  constructor(
    private readonly call: PreparedCall,
    private readonly slot: Slot,
    private readonly scope: Scope,
    private readonly events: Events | undefined,
  ) {
    this.#ran = call.settled?.external !== undefined;
  }

  /** Resolves when the call has ended, timed out or been aborted. Never rejects. */
  run(): Promise<Answer> {
    const { call, scope } = this;
    const startedAt = Date.now();
    const chain = scope.settings.middleware.length > 0 ? this.#chain() : undefined;
    const work = chain ? this.#throughMiddleware(chain) : this.#invoke();
    const giveUp = (why: Interruption) =>
      this.#giveUp(why, chain ? chain.ended(work) : work, chain);
    return scope.interrupter.race(work, scope.timeoutOf(call.tool), giveUp, startedAt);
  }

  /** Resolves the service, enters the tool and writes its value down. Never rejects. */
  async #invoke(): Promise<Answer> {
    const { call, scope } = this;
    const { tool, args, context, settled } = call;
    let value: unknown;
    try {
      if (settled?.external) {
        const { result, error } = settled.external;
        value = error === undefined ? result : new Error(error);
      } else {
        let service = scope.serviceOf(tool, context);
        if (service instanceof Promise) service = await service;
        this.#assertOpen();
        const enter = () => this.#start();
        try {
          value = finalValue(await tool.invoke(service, args, context, enter));
          if (value instanceof Promise) value = await value;
        } finally {
          if (this.#ran !== false) this.#ran = true;
        }
      }
    } catch (error) {
      const isLost = error instanceof UnknownOutcomeError && this.#ran === true;
      return this.#answer(isLost ? this.#lost(error) : this.#failed(error));
    }
    const result = resultOf(call, value, scope);
    return this.#answer(result instanceof Promise ? await result : result);
  }

  async #throughMiddleware(chain: MiddlewareChain): Promise<Answer> {
    const work = chain.run();
    const answer = this.#answer(await work);
    // Middleware may answer a read without waiting for its tool.
    return !this.call.isWrite && answer.ran === 'unknown'
      ? { ...answer, ended: chain.ended(work) }
      : answer;
  }

  #answer(result: ToolResult): Answer {
    const ran = this.#ran;
    const refusal = ran === false && result.status === 'error' ? this.#refusal : undefined;
    return { result, ran, refusal, mayBeRunning: this.call.isWrite && ran === 'unknown' };
  }

  /** As `#invoke`, with a delegate in the tool's place. */
  async #handOver(delegate: Delegate): Promise<ToolResult> {
    const { id, name, settled } = this.call;
    if (settled?.external) return (await this.#invoke()).result;
    let handover: Handover;
    try {
      handover = this.#handoverTo(delegate);
      this.#start();
    } catch (error) {
      return this.#failed(error);
    }
    try {
      this.#delegate = delegate;
      const { result, ran } = await delegate.run(handover);
      this.#ran = ran;
      return { ...result, id, name };
    } catch (error) {
      if (!(error instanceof Refusal)) return this.#lost(error);
      this.#ran = false;
      return this.#failed(error);
    }
  }

  #handoverTo(delegate: Delegate): Handover {
    const { sent, settled, context } = this.call;
    const carried = this.scope.settings.middleware.flatMap((layer) =>
      Object.entries(layer.onHandOver?.(context) ?? {}),
    );
    return handoverOf(delegate.name, {
      idempotencyKey: context.idempotencyKey,
      locks: this.slot.heldKeys,
      settled,
      modelArguments: wasEdited(this.call) ? toPlain(sent.arguments ?? {}) : undefined,
      carried: carried.length > 0 ? Object.fromEntries(carried) : undefined,
    });
  }

  #chain(): MiddlewareChain {
    const { call, scope } = this;
    const chain = new MiddlewareChain(call, validated(call, scope), scope.settings, {
      assertOpen: () => this.#assertOpen(),
      invoke: () => this.#enterOnce(async () => (await this.#invoke()).result),
      failed: (error) => this.#failed(error),
      close: () => (this.#isClosed = true),
    });
    call.context.allowHandOver((delegate) =>
      chain.track(this.#enterOnce(() => this.#handOver(delegate))),
    );
    return chain;
  }

  #enterOnce(enter: () => Promise<ToolResult>): Promise<ToolResult> {
    return this.call.isWrite ? (this.#entry ??= enter()) : enter();
  }

  /** Throws once the caller has been told, or is about to be, that the call did not run. */
  #assertOpen(): void {
    if (this.#isClosed || this.scope.interrupter.aborted || this.call.context.isAborted)
      throw NOT_STARTED;
  }

  /** The last step before the tool. */
  #start(): void {
    this.#assertOpen();
    if (this.#ran === false) this.events?.start(this.call);
    this.#ran = 'unknown';
  }

  #failed(error: unknown): ToolResult {
    // A halt says that the call did not start. But a running tool can meet one too, in its steps.
    const isHalfway = error instanceof Halt && this.#ran !== false;
    const reason = isHalfway
      ? new Refusal(error.code, `The call was stopped halfway. ${UNKNOWN_OUTCOME}`)
      : error;
    const { result, refusal } = refuse(this.call, reason, this.call.context, this.scope);
    this.#refusal = refusal;
    return result;
  }

  /** The call was started, and nobody will learn how it ended. */
  #lost(error: unknown): ToolResult {
    const { id, name, isWrite } = this.call;
    this.#ran = 'unknown';
    const result = this.#failed(error);
    if (!isWrite) return result;
    return failure(id, name, 'internal_error', `${result.text} ${UNKNOWN_OUTCOME}`.trim());
  }

  /** JavaScript cannot stop a running function, so a write that is given up on blocks its lane. */
  async #giveUp(
    why: Interruption,
    ended: Promise<unknown>,
    chain?: MiddlewareChain,
  ): Promise<Answer> {
    const { call, scope, slot } = this;
    const event =
      why === 'timeout'
        ? `The call timed out after ${scope.timeoutOf(call.tool)} ms.`
        : 'The call was cancelled.';
    this.#isClosed = slot.isOver = true;
    let wasEntered = this.#ran !== false;
    call.context.abort(
      why === 'timeout' ? new DOMException(event, 'TimeoutError') : scope.interrupter.reason,
    );
    if (this.#ran === 'unknown' && this.#delegate?.withdraw)
      wasEntered = !(await withdraw(this.#delegate));

    const mayBeRunning = wasEntered && call.isWrite;
    if (mayBeRunning) slot.block(ended);
    const upshot = wasEntered ? (mayBeRunning ? ` ${UNKNOWN_OUTCOME}` : '') : ' It did not run.';
    const result = failure(call.id, call.name, why, event + upshot);
    chain?.interrupt(result);
    // The tool can no longer be entered. Only middleware could still be doing the call's work.
    if (!wasEntered && !chain) return { result, ran: false };
    const ran = wasEntered && 'unknown';
    return { result, ran, mayBeRunning, ended: ended.then(() => this.#ran) };
  }
}

/** Whether the delegate says, in time, that the call has not started and never will. */
async function withdraw(delegate: Delegate): Promise<boolean> {
  const asked = (async () => delegate.withdraw?.())().catch(() => false);
  return (await atMost(WITHDRAW_WAIT_MS, asked, () => false)) === true;
}
