import { randomUUID } from 'node:crypto';
import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import type { Decision } from '../core/pause';
import type { ToolCall, ValidatedCall } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { CallResult } from '../core/tool-result';
import { argumentsText, decodeArguments } from '../json/arguments';
import type { Tool } from '../registry/tool';
import { toPlain } from '../results';
import type { Batch } from './batch';
import { CallContext } from './context';
import { detailsOf } from './handover';
import type { BatchRecords } from './journal/batch-records';
import {
  callKey,
  type CallRecord,
  digestOfCalls,
  plainResult,
  type Settlements,
  type StoredCall,
} from './journal/record';
import type { Run } from './journal/running';
import type { ReceivedCall } from './look-up';
import type { CallPlace } from './schedule/schedule';
import { asJson, MASK, Secrets } from './secrets';
import { report, type Settings } from './settings';
import type { Steps } from './steps';

/** A step's result is for its tool, and so is not cut to fit a model's context. */
const LONGEST_STEP_RESULT = 10_000_000;

/** One call of a batch, with its tool and the way to its record. */
export class Call implements ReceivedCall {
  readonly sent: ToolCall;
  readonly position: number;
  readonly id: string;
  readonly name: string;
  readonly standIn: string | undefined;
  readonly caller: ToolCall['caller'];
  /** Undefined if the call cannot be used. `problem` then says why. */
  readonly tool: Tool | undefined;
  readonly problem: unknown;
  /** Also true of a call without a tool, since nobody knows what that was meant to do. */
  readonly isWrite: boolean;
  readonly settings: Settings;

  /** Set when the calls before it allow it to start. */
  place!: CallPlace;
  /** The records of its batch or, once it continues an earlier call, of that one's. */
  records: BatchRecords | undefined;
  /** Where it is in `records`. */
  path: string;
  /** Its own record, if it continues an equal call of an earlier request. `record` is then that one's. */
  alias: CallRecord | undefined;
  /** Set while its record is `running` for this attempt. */
  run: Run | undefined;
  steps: Steps | undefined;
  /** Its result is an earlier attempt's. */
  isReplayed = false;
  /** Set if it was given up on: its true result, once it has ended and that is recorded. */
  ended: Promise<CallResult> | undefined;
  /** Set if `drain` must wait for more than its run. Called once it has its answer. */
  uncount: (() => void) | undefined;
  #context: CallContext | undefined;
  #secrets: Secrets | undefined;

  constructor(
    received: ReceivedCall,
    readonly batch: Batch,
    path = `${received.position}`,
  ) {
    ({ sent: this.sent, position: this.position, id: this.id, name: this.name } = received);
    ({ standIn: this.standIn, caller: this.caller } = received);
    this.path = path;
    this.settings = batch.settings;
    try {
      this.tool = batch.tools.lookUp(received);
    } catch (problem) {
      this.problem = problem;
    }
    this.isWrite = this.tool?.info.executionMode !== ExecutionMode.Parallel;
  }

  /** What its tool and the hooks get as `context`. Only a call with a tool has one. */
  get context(): CallContext {
    return (this.#context ??= new CallContext(this));
  }

  get isStep(): boolean {
    return this.batch.isOfSteps;
  }

  /** Whether a tool reads its result, and no model: it is a step, here or where it was handed over. */
  get isForTool(): boolean {
    const { handover } = this.batch.options;
    return this.isStep || (!!handover && detailsOf(handover).isStep === true);
  }

  /** Its record as it was last seen, if one is stored. */
  get record(): CallRecord | undefined {
    return this.records?.at(this.path);
  }

  get ref(): string | undefined {
    return (this.alias ?? this.record)?.ref;
  }

  /** Whether its outcome is recorded. A plain read is simply made again by each attempt. */
  get isRecorded(): boolean {
    if (!this.records) return false;
    if (this.record || this.isStep) return true;
    // Without a record in a batch that has some, a call was a read to its first attempt.
    return this.tool ? this.isWrite : !this.records.first;
  }

  /** Its tool says so, or the dispatcher that handed it over does and will trust the receipt. */
  get isTransactional(): boolean {
    const { handover } = this.batch.options;
    return this.tool?.transactional === true || (!!handover && 'receipt' in detailsOf(handover));
  }

  /** Another attempt has taken the call up before this one. */
  get isRepeat(): boolean {
    return this.alias !== undefined || this.batch.isRepeat;
  }

  /** The caller's entry in `decisions`. Once a call has made steps, it is too late to deny it whole. */
  get decision(): Decision | undefined {
    const { decisions } = this.batch.options;
    if (!decisions || !Object.hasOwn(decisions, this.id)) return undefined;
    return this.records?.hasSteps(this) ? undefined : decisions[this.id];
  }

  /** True of a step whose name an earlier attempt has recorded for another call. */
  get departs(): boolean {
    const recorded = (this.alias ?? this.record)?.fingerprint;
    if (!recorded) return false;
    return recorded.digest !== digestOfCalls([this.#asStep], this.settings.limits, recorded);
  }

  get timeoutMs(): number {
    return this.tool?.timeoutMs ?? this.settings.timeoutMs;
  }

  get resultLimits(): Limits {
    const { limits } = this.settings;
    const own = this.isForTool ? LONGEST_STEP_RESULT : this.tool?.maxResultChars;
    return own === undefined ? limits : { ...limits, maxResultChars: own };
  }

  /** Masks its secret arguments. Undefined unless its tool, or one of its steps, has any. */
  get secrets(): Secrets | undefined {
    if (!this.#secrets && this.tool?.secret) this.#openSecrets().learn(this.sent.arguments);
    return this.#secrets;
  }

  /** The arguments as they were sent, as far as a listener may see them. */
  get shownAsSent(): unknown {
    if (!this.tool) return this.batch.tools.hasSecrets ? MASK : toPlain(this.sent.arguments);
    return this.tool.secret
      ? this.secrets!.inSent(this.sent.arguments)
      : toPlain(this.sent.arguments);
  }

  /** Takes note of a step's secrets. */
  learnSecretsOf({ secrets }: Call): void {
    if (secrets) (this.secrets ?? this.#openSecrets()).learnFrom(secrets);
  }

  /** A result as a record or an event may hold it. */
  storable(result: CallResult): CallResult {
    const plain = plainResult(result, this.isForTool ? LONGEST_STEP_RESULT : undefined);
    const { secrets } = this;
    if (!secrets) return plain;
    const { id, name, status, ran, ref } = plain;
    const masked = {
      ...secrets.inJson(plain),
      id,
      name,
      status,
      ran,
      ...(ref && { ref }),
    } as CallResult;
    if (masked.status === 'error' && plain.status === 'error') masked.error.code = plain.error.code;
    return masked;
  }

  /** Its record, or else one that is `waiting` and not yet stored. */
  recordOrDraft(): CallRecord {
    return this.record ?? this.draft();
  }

  draft(): CallRecord {
    const { batch, path, id, name, standIn, caller, isWrite } = this;
    const salt = randomUUID();
    return {
      ...{ path, id, name, standIn, caller, isWrite },
      ...this.#storedArguments(),
      revision: 0,
      status: 'waiting',
      principal: batch.principal,
      conversationId: batch.options.conversationId,
      key: this.keyUnder(batch.idempotencyKey),
      ...(this.isStep && {
        fingerprint: {
          salt,
          digest: digestOfCalls([this.#asStep], this.settings.limits, { salt }),
        },
      }),
    };
  }

  /** Its `context.idempotencyKey` in a batch with this key. Without one, there is only this attempt. */
  keyUnder(idempotencyKey: string | undefined): string {
    if (idempotencyKey === undefined) return (this.#randomKey ??= randomUUID());
    return callKey(this.batch.options.conversationId, idempotencyKey, this);
  }
  #randomKey: string | undefined;

  /** Waits for a check that precedes the tool. It gets as long as the tool does. */
  check<T>(what: string, work: T | PromiseLike<T>): Promise<T> {
    const { timeoutMs } = this;
    const message = () => `${what} took over ${timeoutMs} ms. The call did not run.`;
    const tooSlow = () => new Refusal('timeout', message(), { retryable: true });
    return this.batch.interrupter.waitAtMost(work, timeoutMs, tooSlow);
  }

  /** Tells `onError` of an exception that the model does not read. Never throws. */
  report(error: unknown): void {
    const mayHaveSecrets = this.tool ? this.tool.secret : this.batch.tools.hasSecrets;
    const shown = mayHaveSecrets ? { ...this.sent, arguments: this.shownAsSent } : this.sent;
    report(this.settings, error, shown);
  }

  /** The call under the id of the attempt that first made it, since a retried request has new ids. */
  get #asStep(): ToolCall {
    return { ...this.sent, id: (this.alias ?? this.record)?.id ?? this.id };
  }

  #openSecrets(): Secrets {
    return (this.#secrets = new Secrets(this.tool!, this.settings.limits));
  }

  #storedArguments(): Pick<StoredCall, 'arguments' | 'isMasked' | 'problem'> {
    const { tool, problem, sent } = this;
    if (problem instanceof Refusal)
      return { problem: { code: problem.code, message: problem.message } };
    try {
      const decoded = decodeArguments(sent.arguments, this.settings.limits);
      if (!tool) return { isMasked: true };
      if (tool.secret) return { arguments: JSON.stringify(this.shownAsSent), isMasked: true };
      // Text stays as it is: `2.0` may be meant as a string.
      return {
        arguments: typeof sent.arguments === 'string' ? sent.arguments : argumentsText(decoded),
      };
    } catch {
      return { isMasked: true };
    }
  }
}

/** A call whose arguments have been read. */
export interface Prepared {
  readonly call: Call;
  readonly tool: Tool;
  /** Converted and validated. */
  readonly args: unknown;
  /** What `args` was read from: the model's arguments, or an approver's in their place. */
  readonly rawArguments: unknown;
  /** How the call's pauses ended. This has nothing to do with `dispatcher.settle`. */
  readonly settled?: Settlements;
  /** Why `authorize` holds the call for approval, if it does. */
  readonly reason?: string;
}

/** Reads arguments for a call. Throws a `Refusal` that names their problems. */
export async function prepare(call: Call, rawArguments: unknown): Promise<Prepared> {
  const { tool } = call;
  if (!tool) throw call.problem;
  try {
    const read = tool.read(rawArguments, call.settings.limits, call.context);
    const args: unknown =
      read instanceof Promise ? await call.check('Checking the arguments', read) : read;
    call.secrets?.learn(args);
    return { call, tool, args, rawArguments };
  } catch (error) {
    throw tool.secret && error instanceof Refusal ? withoutSecrets(error, call) : error;
  }
}

function withoutSecrets(refusal: Refusal, { secrets }: Call): Refusal {
  const { code, message } = refusal;
  if (code === 'invalid_arguments') return new Refusal(code, secrets!.inProblems(message));
  const quotesText = code === 'malformed_call' || code === 'truncated_call';
  return quotesText ? new Refusal(code, 'The arguments are not one whole JSON object.') : refusal;
}

/**
 * As `prepare`, for a call that has run. A write can make its own arguments invalid, such as by
 * taking a name that must be unique. They were valid then, so hooks see them as they were sent.
 */
export async function prepareAgain(call: Call, rawArguments: unknown): Promise<Prepared> {
  try {
    return await prepare(call, rawArguments);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === 'invalid_arguments')) throw error;
    const args = decodeArguments(rawArguments, call.settings.limits);
    return { call, tool: call.tool!, args, rawArguments };
  }
}

/** The validated arguments as an approver or a record may hold them. */
export const shownArguments = ({ call, args }: Prepared): unknown =>
  call.tool?.secret ? call.secrets!.inArguments(args) : asJson(args);

/** The call as hooks and middleware see it. */
export function validated(prepared: Prepared): ValidatedCall {
  const { call, args, rawArguments } = prepared;
  const { via } = call.batch;
  const seen = { id: call.sent.id, name: call.name, arguments: args, rawArguments };
  if (via !== undefined) Object.assign(seen, { via });
  if (call.isStep) Object.assign(seen, { isStep: true });
  const forLogs = () => {
    const [plain, { secrets }] = [toPlain(args), call];
    return secrets ? secrets.inJson(secrets.inArguments(plain)) : plain;
  };
  return Object.defineProperty(seen, 'shownArguments', { get: forLogs }) as ValidatedCall;
}
