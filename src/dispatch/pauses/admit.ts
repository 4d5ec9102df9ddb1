import type { Decision, Pause } from '../../core/pause';
import type { CallResult } from '../../core/tool-result';
import { type Call, type Prepared, validated } from '../call';
import { yieldTo } from '../earlier';
import { detailsOf } from '../handover';
import { RecordChanged } from '../journal/batch-records';
import { KeyedBatch } from '../journal/keyed-batch';
import { lookUpName, onceName } from '../journal/names';
import type { CallRecord, RecordBody, Settled, Shown } from '../journal/record';
import { isDecision } from '../options';
import { checkOtherTurns } from '../other-turns';
import { Closing, denied, madeAfterAll } from '../refusals';
import { approval } from './approval';
import { authorize } from './authorize';
import { assertFits, denialOf, InvalidDecision, type PauseKind } from './decision';
import { external } from './external';
import { question } from './question';

/** Whether a call could pause, or be denied by a decision, whatever `authorize` says. */
export function mayPause({ tool, record, decision, batch }: Call): boolean {
  const { handover } = batch.options;
  const wasSettled = handover && Object.values(detailsOf(handover).settled ?? {}).some(Boolean);
  const declaresPause = tool?.approval || tool?.ask || tool?.external;
  return (
    Boolean(declaresPause || wasSettled || record?.shown || record?.settled) ||
    decision !== undefined
  );
}

/**
 * Takes a call past `authorize`, its question, its approval and the client, in that order. Gives the
 * call that may run, or else its result. Throws a `Refusal` for a call that may not.
 */
export async function admit(given: Prepared): Promise<Prepared | CallResult> {
  const { call, tool } = given;
  const { batch, settings } = call;
  const pauses = mayPause(call);
  // A tool checks its own permissions as it runs. Ask them now only if something else comes first.
  const runsNext =
    !pauses && !tool.once && batch.mode === 'run' && settings.middleware.length === 0;
  const needsCheck = settings.authorize.length > 0 || (tool.authorize && !runsNext);
  let prepared = needsCheck ? await authorize(given, runsNext) : given;

  // Look up a `once` key early, so that nobody is asked to approve what has been done already.
  if (
    tool.once &&
    call.records &&
    !call.record?.shown &&
    !batch.order.isPaused &&
    !batch.isInspecting
  ) {
    const key = await call.check('Naming the call', tool.once(prepared.args, call.context));
    const { holder } = await lookUpName(onceName(key), call.records.store, call.record?.ref);
    if (holder) return yieldTo(call, holder);
  }
  if (!pauses && prepared.reason === undefined) return prepared;
  if (batch.isInspecting && settings.approve.length > 0) return prepared;
  // Nor is anybody asked about a write that another turn has made, and no client is handed it.
  const mayBeRefused = !batch.order.isPaused && !call.record?.shown?.external;
  const rival = mayBeRefused && (await checkOtherTurns(call));
  if (rival) return yieldTo(call, rival);

  // Behind a pause, no call is handed to the client, which would run it ahead of the paused one.
  for (const kind of batch.order.isPaused ? [question, approval] : [question, approval, external]) {
    const passed = await new PauseOfCall(kind, prepared).pass();
    // Look again once the record shows the handover, or two turns could each miss the other's.
    const isHandedOver = kind === external && mayBeRefused && 'status' in passed;
    if (isHandedOver && (await checkOtherTurns(call, { isStarting: true })))
      throw madeAfterAll(false);
    if ('status' in passed) return passed;
    prepared = passed;
  }
  // The caller can deny a call that has no pause, but cannot overturn one that is settled.
  const denial = prepared.settled ? undefined : denialOf(call.decision);
  if (denial !== undefined) throw denied(denial, decidedNow(call.batch.principal));
  return prepared;
}

/** For `inspect` after a write: asks for approval of invalid arguments, if the tool shows no more. */
export async function holdAsSent(call: Call, refusal: CallResult): Promise<CallResult | undefined> {
  const { id, name, tool, batch, records } = call;
  const isInvalid = refusal.status === 'error' && refusal.error.code === 'invalid_arguments';
  if (batch.mode !== 'inspect after a write' || !isInvalid || call.settings.approve.length > 0)
    return;
  if (tool?.approval !== true || tool.preview || tool.ask) return;
  const pause = { approval: { description: tool.info.description, arguments: call.shownAsSent } };
  if (records && !call.record?.shown) {
    await records.change(
      call.recordOrDraft(),
      { status: 'pending', pause, shown: { approval: {} } },
      expiryOf(call),
    );
  }
  return { id, name, text: approval.waiting, status: 'pending', ran: false, ...pause };
}

/** One attempt's dealings with one kind of pause of a call. */
class PauseOfCall {
  readonly #call: Call;
  /** Why a decision was not taken, for the person who sent it. */
  #problems: string | undefined;

  constructor(
    private readonly kind: PauseKind,
    private readonly prepared: Prepared,
  ) {
    this.#call = prepared.call;
  }

  /** Gives the call as it goes on, or a pending result. Throws a `Refusal` if it is denied. */
  async pass(): Promise<Prepared | CallResult> {
    const { kind, prepared } = this;
    const call = this.#call;
    const { record } = call;
    let settled =
      record?.settled?.[kind.name] ?? detailsOf(call.batch.options.handover).settled?.[kind.name];
    let shown = record?.shown?.[kind.name];
    // A yes to the call as such does not lift a hold that `authorize` has put on it since.
    const isHeld = kind === approval && prepared.reason !== undefined && !record?.offered;
    if (isHeld && !(settled?.covers ?? shown)?.hasReason && settled?.deny === undefined) {
      settled = shown = undefined;
    }
    if (!settled && shown) settled = await this.#takeDecision(shown);

    if (!settled) {
      const stored = shown && record?.pause?.[kind.name] && { pause: record.pause, shown };
      const request = stored || (await kind.show(prepared, shown));
      if (!request) return prepared;
      await this.#readRecord();
      settled = await this.#settleAtOnce(request);
      if (!settled) return this.#hold(request, !stored);
    }

    if (settled.deny !== undefined) throw denied(settled.deny, record?.decision);
    const decided = { ...prepared, settled: { ...prepared.settled, [kind.name]: settled } };
    // Do not ask again once the client has the call: its work may have changed the question.
    if (kind === question && record?.shown?.external) return decided;
    return kind.apply(settled, decided);
  }

  /** The call only shows its pause: it is behind another, or a host that asks itself inspects it. */
  get #onlyShows(): boolean {
    return this.#call.batch.order.isPaused || this.#call.batch.isInspecting;
  }

  /** Takes an operator's decision, or else the caller's, unless another call has the same id. */
  async #takeDecision(shown: Shown): Promise<Settled | undefined> {
    const { record, batch, decision } = this.#call;
    if (this.#onlyShows) return undefined;
    if (record!.offered === undefined) {
      if (decision === undefined || batch.sharesId(this.#call)) return undefined;
      return this.#settle(decision, shown, decidedNow(batch.principal));
    }
    // An operator is not the requester, so their yes lifts a hold whether or not it was shown.
    return this.#settle(record!.offered, { ...shown, hasReason: true }, record!.decision);
  }

  /** Reads the batch's records, so that nobody is asked about a call that another attempt has dealt with. */
  async #readRecord(): Promise<void> {
    const call = this.#call;
    const { batch, records } = call;
    if (batch.idempotencyKey === undefined) return;
    if (!batch.isOpen) {
      await batch.open().catch(() => batch.interrupter.abort(undefined));
      call.records = batch.records;
      throw new RecordChanged();
    }
    if (!(records instanceof KeyedBatch) || records.isKnown) return;
    await records.load();
    if (call.record) throw new RecordChanged();
  }

  /** Tries to do without pausing: by a denial, which needs nothing shown, or by `approve`. */
  async #settleAtOnce({
    pause,
    shown,
  }: {
    pause: Pause;
    shown: Shown;
  }): Promise<Settled | undefined> {
    const { prepared } = this;
    const { decision, settings, batch, context } = this.#call;
    // Whoever sent an invalid decision gets to correct it.
    if (this.#onlyShows || this.#problems) return undefined;
    if (denialOf(decision) !== undefined && !prepared.settled) {
      return this.#settle(decision!, shown, decidedNow(batch.principal));
    }
    for (const approve of settings.approve) {
      // A person may take any time to answer, so only an abort ends the wait.
      const answer: unknown = await batch.interrupter.wait(
        approve(Object.assign(validated(prepared), pause), context),
      );
      if (answer === undefined) continue;
      // Anything that is no decision counts as a no.
      return this.#settle(isDecision(answer) ? answer : false, shown, decidedNow(undefined), pause);
    }
    return undefined;
  }

  /** Records a valid decision. If another was first, the call starts over from that. */
  async #settle(
    decision: Decision,
    shown: Shown,
    who: RecordBody['decision'],
    pause?: Pause,
  ): Promise<Settled | undefined> {
    const { kind, prepared } = this;
    const call = this.#call;
    const deny = denialOf(decision);
    // The client may be running an approved call already, so a late no to that approval is void.
    if (deny !== undefined && !(kind === external && prepared.settled)) throw denied(deny, who);

    let settled: Settled;
    try {
      assertFits(decision, kind.name);
      settled = await kind.accept(decision, shown, prepared);
    } catch (error) {
      if (!(error instanceof InvalidDecision)) throw error;
      this.#problems = error.message;
      return undefined;
    }
    if (call.records && (call.isRecorded || call.batch.idempotencyKey !== undefined)) {
      const record = call.recordOrDraft();
      await call.records.change(record, {
        ...{ status: 'decided', decision: who, offered: undefined, problems: undefined },
        ...(pause && { pause, shown: { ...record.shown, [kind.name]: shown } }),
        settled: { ...record.settled, [kind.name]: settled },
      });
    }
    return settled;
  }

  /** Records what the pause shows, unless the record has it, and gives the pending result. */
  async #hold(
    { pause, shown }: { pause: Pause; shown: Shown },
    isNew: boolean,
  ): Promise<CallResult> {
    const { kind } = this;
    const call = this.#call;
    const { id, name, records, record } = call;
    this.#assertCanPause(pause);
    const problems = this.#problems;
    const isDecided = record?.offered !== undefined && !problems;
    if (records && !isDecided && (isNew || record!.status !== 'pending')) {
      const before = call.recordOrDraft();
      const changes: Partial<CallRecord> = {
        ...{ status: 'pending', pause, problems, offered: undefined },
        ...(before.offered !== undefined && { decision: undefined }),
        shown: { ...before.shown, [kind.name]: shown },
        settled: { ...before.settled, [kind.name]: undefined },
      };
      await records.change(before, changes, expiryOf(call));
    }
    const waits = { id, name, text: kind.waiting, status: 'pending', ran: false } as const;
    return { ...waits, ...(!isDecided && pause), ...(problems && { problems }) };
  }

  #assertCanPause(pause: Pause): void {
    const { batch } = this.#call;
    if (batch.idempotencyKey === undefined && !batch.isInspecting) {
      const invalid = 'The call did not run, because the decision on it was not valid.';
      throw new Closing(
        'denied',
        this.#problems ? `${invalid} ${this.#problems}` : this.kind.unanswerable(pause),
      );
    }
    if (batch.sharesId(this.#call)) {
      throw new Closing(
        'malformed_call',
        'The call needs a decision, but another has the same id. Send it on its own.',
      );
    }
  }
}

const expiryOf = ({ tool, settings }: Call) => tool!.expiresInMs ?? settings.expiresInMs;

export const decidedNow = (by: string | undefined) => ({ by, at: new Date().toISOString() });
