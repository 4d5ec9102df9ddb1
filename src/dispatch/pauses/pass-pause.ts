import { Refusal } from '../../core/errors';
import type { Decision } from '../../core/pause';
import type { Answer } from '../answer';
import { detailsOf } from '../handover';
import type { Settled, Shown } from '../journal/records';
import { type PreparedCall, validated } from '../prepare';
import type { Scope } from '../scope';
import type { PauseTerms } from '../terms';
import { denialOf, denied, InvalidDecision, isDecision } from './decision';
import type { PauseKind, PauseRequest } from './pause-kind';

/**
 * Takes a call past one kind of pause. Gives the call as it goes on, or a pending answer. Throws a
 * `Refusal` if it is denied.
 */
export async function passPause(
  kind: PauseKind,
  call: PreparedCall,
  terms: PauseTerms,
  scope: Scope,
): Promise<PreparedCall | Answer> {
  const { record } = terms;
  const pause = new OpenPause(kind, call, terms, scope);
  let settled =
    record?.settled(kind.name) ??
    detailsOf(scope.options.handover).settled?.[kind.name] ??
    (await pause.settleByCaller());

  if (!settled) {
    const request = await kind.show(call, pause.held, scope);
    if (!request) return call;
    settled = await pause.settleAtOnce(request);
    if (!settled) return pause.hold(request);
  }

  if (settled.deny !== undefined) throw denied(settled.deny);
  const decided = { ...call, settled: { ...call.settled, [kind.name]: settled } };
  // Applying an answer asks the question again, and the client's work may have changed it.
  if (kind.name === 'question' && record?.held('external')) return decided;
  return kind.apply(settled, decided, scope);
}

/** One attempt's dealings with a pause on which no decision stands yet. */
class OpenPause {
  /** What an earlier attempt showed here. */
  readonly held: Shown | undefined;
  /** Why a decision was not taken, for the person who sent it. */
  #problems: string | undefined;

  constructor(
    private readonly kind: PauseKind,
    private readonly call: PreparedCall,
    private readonly terms: PauseTerms,
    private readonly scope: Scope,
  ) {
    this.held = terms.record?.held(kind.name);
  }

  /** Takes the entry in `decisions`. It releases one call, and only one that has been shown. */
  async settleByCaller(): Promise<Settled | undefined> {
    const { decision, sharesId, onlyShow } = this.terms;
    return this.held && !sharesId && !onlyShow ? this.#settle(decision, this.held) : undefined;
  }

  /** Tries to do without pausing: by a denial, which needs nothing shown, or by `approve`. */
  async settleAtOnce(request: PauseRequest): Promise<Settled | undefined> {
    const { decision, onlyShow } = this.terms;
    if (onlyShow) return undefined;
    if (denialOf(decision) !== undefined && !this.call.settled)
      return this.#settle(decision, request.shown);
    // Whoever sent an invalid decision gets to correct it.
    if (this.#problems) return undefined;
    return this.#settle(await this.#askApprove(request), request.shown);
  }

  /** Records what the pause shows, and gives the pending answer. */
  async hold(own: PauseRequest): Promise<Answer> {
    const { kind, call, scope } = this;
    const { record } = this.terms;
    this.#assertCanPause(own);
    // If another attempt has just paused here too, a yes will cover what that one showed.
    const isOvertaken = record && !this.held && !(await record.hold(kind.name, own.shown));
    const request = isOvertaken ? (await kind.show(call, record.held(kind.name), scope))! : own;

    const { id, name } = call;
    const problems = this.#problems && { problems: this.#problems };
    return {
      result: { id, name, text: request.waiting, status: 'pending', ...request.pause, ...problems },
      ran: false,
    };
  }

  /** Records a valid decision, and gives the one that stands: another attempt may have been first. */
  async #settle(decision: Decision | undefined, shown: Shown): Promise<Settled | undefined> {
    if (decision === undefined) return undefined;
    const { record } = this.terms;
    try {
      const settled = await this.#accept(decision, shown);
      return record ? await record.settle(this.kind.name, settled) : settled;
    } catch (error) {
      if (!(error instanceof InvalidDecision)) throw error;
      this.#problems = error.message;
      return undefined;
    }
  }

  #accept(decision: Decision, shown: Shown): Promise<Settled> | Settled {
    const { kind, call, scope } = this;
    const deny = denialOf(decision);
    // The client may be running an approved call already, so a late no to that approval is void.
    const isLate = kind.name === 'external' && call.settled !== undefined;
    return deny === undefined || isLate ? kind.accept(decision, shown, call, scope) : { deny };
  }

  /** A person may take any time to answer, so only an abort ends the wait. */
  async #askApprove({ pause }: PauseRequest): Promise<Decision | undefined> {
    const { call, scope } = this;
    for (const approve of scope.settings.approve) {
      const asked = approve({ ...validated(call, scope), ...pause }, call.context);
      const decision: unknown = await scope.wait(asked);
      // Anything that is no decision counts as a no.
      if (decision !== undefined) return isDecision(decision) ? decision : false;
    }
    return undefined;
  }

  #assertCanPause({ unanswerable }: PauseRequest): void {
    const { record, onlyShow, sharesId } = this.terms;
    if (!record && onlyShow !== 'inspect') {
      const invalid = 'The call did not run, because the decision on it was not valid.';
      throw new Refusal('denied', this.#problems ? `${invalid} ${this.#problems}` : unanswerable);
    }
    if (sharesId) {
      throw new Refusal(
        'malformed_call',
        'The call needs a decision, but another has the same id. Send it on its own.',
      );
    }
  }
}
