import { randomUUID } from 'node:crypto';
import { Refusal, ToolDefinitionError, UnknownOutcomeError } from '../core/errors';
import type { Delegate, Handover } from '../core/handover';
import { type CallResult, failure, type ToolResult, UNKNOWN_OUTCOME } from '../core/tool-result';
import { finalValue, toPlain } from '../results';
import { type Call, type Prepared, validated } from './call';
import { detailsOf, handoverOf } from './handover';
import type { Transactions } from './journal/journal';
import { MiddlewareChain } from './middleware';
import { wasEdited, withEditNote } from './pauses/approval';
import { ABORTED, Trouble, unknownOutcome } from './refusals';
import {
  isError,
  outsideItsAttempt,
  resultOfError,
  resultOfRefusal,
  resultOfValue,
  withoutItsValue,
} from './result-of';
import { atMost, type Interruption } from './schedule/interrupter';

const WITHDRAW_WAIT_MS = 1_000;

const WAS_SILENT = new Trouble(
  'aborted',
  'This attempt did not start the call, because it had lost touch with the journal.',
);

/** Thrown to roll back the transaction of a call that has failed. */
const ROLL_BACK = new Error('The call failed, so its transaction is rolled back.');

/**
 * One call's way through the middleware into its tool, under its timeout. It is the one place that
 * knows whether the tool was entered, and it lets none be entered once the call has been answered.
 */
export class Execution {
  /** The method returned, even if its value could not be shown. */
  hasSucceeded = false;
  /** The tool has committed or rolled back by itself, so no receipt can say what it did. */
  hasLeftTransaction = false;
  /** Set if something was still at work when the call was answered: its true result. */
  ended: Promise<CallResult> | undefined;
  readonly #call: Call;
  readonly #startedAt = Date.now();
  #ran: CallResult['ran'] = false;
  #delegate: Delegate | undefined;
  /** A write's only entry into its tool or its delegate. */
  #entry: Promise<ToolResult> | undefined;
  #isClosed = false;

  constructor(private readonly prepared: Prepared) {
    this.#call = prepared.call;
  }

  /** What is left of the call's timeout. */
  get msLeft(): number {
    return this.#startedAt + this.#call.timeoutMs - Date.now();
  }

  /** Resolves when the call has ended, timed out or been aborted. Never rejects. */
  run(): Promise<CallResult> {
    const { settings, batch, timeoutMs } = this.#call;
    const chain = settings.middleware.length > 0 ? this.#chain() : undefined;
    const work = chain ? this.#throughMiddleware(chain) : this.#invoke();
    const giveUp = (why: Interruption) => this.#giveUp(why, work, chain);
    return batch.interrupter.race(work, timeoutMs, giveUp, this.#startedAt);
  }

  /** Resolves the service, enters the tool and writes its value down. Never rejects. */
  async #invoke(): Promise<CallResult> {
    const call = this.#call;
    const { settled } = this.prepared;
    try {
      if (settled?.external) {
        const { result, error } = settled.external;
        this.#ran = true;
        const value = error === undefined ? result : new Error(error);
        this.hasSucceeded = !isError(value);
        return await resultOfValue(call, value);
      }
      let service = call.batch.serviceOf(call);
      if (service instanceof Promise) service = await service;
      this.#assertOpen();
      return await (call.isTransactional ? this.#inTransaction(service) : this.#enter(service));
    } catch (error) {
      return this.#threw(error);
    }
  }

  async #enter(service: unknown, isInTransaction?: () => Promise<boolean>): Promise<CallResult> {
    const { tool, args } = this.prepared;
    let value: unknown;
    try {
      const start = () => this.#start();
      value = finalValue(
        await tool.invoke(service, args, this.#call.context, start, isInTransaction),
      );
      if (value instanceof Promise) value = await value;
    } finally {
      if (this.#ran !== false) this.#ran = true;
    }
    this.hasSucceeded = this.#ran === true && !isError(value);
    const result = await resultOfValue(this.#call, value);
    return this.#ran === true ? result : this.#withRan(result);
  }

  /** The tool's changes commit together with a receipt, which says later whether they did. */
  async #inTransaction(service: unknown): Promise<CallResult> {
    const call = this.#call;
    const transactions = transactionsFor(call);
    const { handover } = call.batch.options;
    const receipt = call.run?.id ?? detailsOf(handover).receipt ?? randomUUID();
    let result: CallResult | undefined;
    let thrown: { error: unknown } | undefined;
    const work = async (isInside: () => Promise<boolean>) => {
      result = await this.#enter(service, isInside).catch(
        (error: unknown) => void (thrown = { error }),
      );
      // A failing query counts as inside: an aborted or lost transaction has committed nothing.
      this.hasLeftTransaction = this.#ran !== false && !(await isInside().catch(() => true));
      if (!result || !this.hasSucceeded || this.hasLeftTransaction) throw ROLL_BACK;
      this.#ran = 'unknown';
      // After a handover the receipt keeps no value, since the sender's middleware would not see it.
      const kept = handover
        ? withoutItsValue(result)
        : withEditNote(outsideItsAttempt(call, result), this.prepared);
      return JSON.stringify(call.storable(kept));
    };
    try {
      await transactions.run(receipt, work, call.timeoutMs);
      this.#ran = true;
      return result!;
    } catch (cause) {
      if (this.hasLeftTransaction) throw leftTransaction(call);
      if (thrown) return this.#rolledBack(thrown.error);
      if (!result) throw cause;
      if (!this.hasSucceeded) return result;
      // Ask the receipt: the COMMIT may have succeeded, with only its answer lost.
      const committed = await transactions.settle(receipt).catch(() => {
        throw new UnknownOutcomeError('The database did not answer.', { cause });
      });
      this.hasSucceeded = this.#ran = committed !== undefined;
      if (!this.hasSucceeded) return this.#rolledBack(cause);
      call.report(cause);
      return result;
    }
  }

  /** The result after a rollback. A tool's own error is final. After any other, the call is retryable. */
  #rolledBack(error: unknown): CallResult {
    if (this.#ran === false && !(error instanceof Error && !(error instanceof Refusal)))
      return this.#threw(error);
    const cause = error instanceof UnknownOutcomeError ? (error.cause ?? error) : error;
    const { result, isUnexpected } = resultOfError(this.#call, cause);
    if (!isUnexpected && !(error instanceof UnknownOutcomeError)) return this.#withRan(result);
    this.#ran = false;
    const text = `${result.text} Its changes were rolled back, so it did not run.`;
    return {
      ...failure(result.id, result.name, 'internal_error', text),
      ran: false,
      retryable: true,
    };
  }

  async #throughMiddleware(chain: MiddlewareChain): Promise<CallResult> {
    const work = chain.run();
    const result = this.#withRan(await work);
    // Middleware may answer a read without waiting for its tool.
    if (!this.#call.isWrite && result.ran === 'unknown')
      this.ended = chain.ended(work).then(() => result);
    return result;
  }

  /** Puts `ran`, `retryable` and `ref` right, since middleware may have changed them. */
  #withRan(result: ToolResult): CallResult {
    const { retryable, ref: _ref, ...rest } = result;
    const isRetryable = retryable && this.#ran === false && result.status === 'error';
    return { ...rest, ran: this.#ran, ...(isRetryable && { retryable }) };
  }

  /** As `#invoke`, with a delegate in the tool's place. */
  async #handOver(delegate: Delegate): Promise<CallResult> {
    const { id, name } = this.#call;
    if (this.prepared.settled?.external) return this.#invoke();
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
      this.hasSucceeded = ran === true && result.status === 'ok';
      return this.#withRan({ ...result, id, name });
    } catch (error) {
      if (!(error instanceof Refusal)) return this.#lost(error);
      this.#ran = false;
      return this.#failed(error);
    }
  }

  #handoverTo(delegate: Delegate): Handover {
    const { sent, context, batch, place, run, isRepeat, settings, isTransactional } = this.#call;
    // This side needs `transactions` too, to ask for the receipt if the delegate goes silent.
    if (isTransactional) transactionsFor(this.#call);
    const carried = settings.middleware.flatMap((layer) =>
      Object.entries(layer.onHandOver?.(context) ?? {}),
    );
    return handoverOf(delegate.name, {
      idempotencyKey: context.idempotencyKey,
      principal: batch.principalIfKnown,
      receipt: isTransactional ? run?.id : undefined,
      isRepeat: isRepeat || undefined,
      isStep: this.#call.isForTool || undefined,
      locks: place.heldKeys,
      settled: this.prepared.settled,
      modelArguments: wasEdited(this.prepared) ? toPlain(sent.arguments ?? {}) : undefined,
      carried: carried.length > 0 ? Object.fromEntries(carried) : undefined,
    });
  }

  #chain(): MiddlewareChain {
    const chain = new MiddlewareChain(this.#call, validated(this.prepared), {
      assertOpen: () => this.#assertOpen(),
      invoke: () => this.#enterOnce(() => this.#invoke()),
      failed: (error) => this.#failed(error),
      close: () => (this.#isClosed = true),
    });
    this.#call.context.allowHandOver((delegate) =>
      chain.track(this.#enterOnce(() => this.#handOver(delegate))),
    );
    return chain;
  }

  #enterOnce(enter: () => Promise<ToolResult>): Promise<ToolResult> {
    return this.#call.isWrite ? (this.#entry ??= enter()) : enter();
  }

  /** Throws once the caller has been told, or is about to be, that the call did not run. */
  #assertOpen(): void {
    const { batch, context } = this.#call;
    if (this.#isClosed || batch.interrupter.aborted || context.isAborted) throw ABORTED;
  }

  /** The last step before the tool. */
  #start(): void {
    const call = this.#call;
    this.#assertOpen();
    // Do not start after a silence: others may have told the model that the call never ran.
    for (let at: Call | undefined = call; at; at = at.isStep ? at.batch.parent : undefined) {
      if (at.run?.wasSilent) throw WAS_SILENT;
    }
    if (this.#ran === false) call.batch.events?.start(call);
    this.#ran = 'unknown';
  }

  /** The result for what came out of the tool, or of the steps just before it. */
  #threw(error: unknown): CallResult {
    if (error instanceof UnknownOutcomeError && this.#ran !== false) return this.#lost(error);
    if (error instanceof Refusal && error.ran === false) this.#ran = false;
    return this.#ran === false ? resultOfRefusal(this.#call, error) : this.#failed(error);
  }

  /** The result for an exception, also from middleware, whose own denial is final. */
  #failed(error: unknown): CallResult {
    if (this.#ran === false) return resultOfRefusal(this.#call, error, { isOfMiddleware: true });
    // `Trouble` says that a call did not start. But a running tool can meet it too, in the journal.
    const isHalfway = error instanceof Trouble && !this.#call.steps;
    const cause = isHalfway
      ? new Refusal(error.code, `The call was stopped halfway. ${UNKNOWN_OUTCOME}`)
      : error;
    return this.#withRan(resultOfError(this.#call, cause).result);
  }

  /** The call was started, and nobody will learn how it ended. */
  #lost(error: unknown): CallResult {
    this.#ran = 'unknown';
    const result = this.#failed(error);
    return this.#call.isWrite ? unknownOutcome(result, result.text) : result;
  }

  /** Answers a call that has timed out or been aborted, whose tool may still be at work. */
  async #giveUp(
    why: Interruption,
    work: Promise<CallResult>,
    chain?: MiddlewareChain,
  ): Promise<CallResult> {
    const call = this.#call;
    const { id, name, isWrite, place } = call;
    const event =
      why === 'timeout'
        ? `The call timed out after ${call.timeoutMs} ms.`
        : 'The call was cancelled.';
    this.#isClosed = place.isOver = true;
    let wasEntered = this.#ran !== false;
    call.context.abort(
      why === 'timeout' ? new DOMException(event, 'TimeoutError') : call.batch.interrupter.reason,
    );
    if (this.#ran === 'unknown' && this.#delegate?.withdraw)
      wasEntered = !(await withdraw(this.#delegate));

    // Without middleware, a tool that was not entered no longer can be.
    if (wasEntered || chain) this.ended = this.#trueResult(work, chain);
    // Later writes of the conversation wait for this one to end.
    if (wasEntered && isWrite) place.block(this.ended!);

    const upshot = wasEntered ? (isWrite ? ` ${UNKNOWN_OUTCOME}` : '') : ' It did not run.';
    const isRetryable = why === 'aborted' ? !(wasEntered && isWrite) : !wasEntered && !call.isStep;
    const result: CallResult = {
      ...failure(id, name, why, event + upshot),
      ran: wasEntered && 'unknown',
      ...(isRetryable && { retryable: true }),
    };
    chain?.interrupt(result);
    return result;
  }

  /** The result with which a call that was given up on really ends. Middleware does not see it. */
  async #trueResult(
    work: Promise<CallResult>,
    chain: MiddlewareChain | undefined,
  ): Promise<CallResult> {
    if (!chain) return work;
    await chain.ended(work);
    return outsideItsAttempt(this.#call, this.#withRan(await (this.#entry ?? work)));
  }
}

function transactionsFor({ name, settings, batch }: Call): Transactions {
  const { transactions } = settings.store;
  if (!transactions) {
    throw new ToolDefinitionError(
      `"${name}" is transactional. Give the Dispatcher { transactions }, such as new PostgresTransactions(open).`,
    );
  }
  // A call that was handed over, or comes from one, has its record where that came from.
  if (settings.hasDefaultJournal && !batch.options.handover && batch.via === undefined) {
    throw new ToolDefinitionError(
      `"${name}" is transactional, but the default journal ends with its process, so a repeat after ` +
        'a crash would run it again. Give the Dispatcher { journal }, such as new PostgresJournal(pool).',
    );
  }
  return transactions;
}

/** Whether the delegate says, in time, that the call has not started and never will. */
async function withdraw(delegate: Delegate): Promise<boolean> {
  const asked = (async () => delegate.withdraw?.())().catch(() => false);
  return (await atMost(WITHDRAW_WAIT_MS, asked, () => false)) === true;
}

function leftTransaction({ name }: Call): UnknownOutcomeError {
  const cause = new ToolDefinitionError(
    `"${name}" is transactional, but has ended its transaction itself. Let its own transactions ` +
      'join the one that is open, with no COMMIT or ROLLBACK.',
  );
  return new UnknownOutcomeError('The tool failed with an internal error.', { cause });
}
