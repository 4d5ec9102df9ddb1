import type { Refusal } from '../core/errors';
import type { Decision } from '../core/pause';
import type { CallContext } from './call-context';
import type { Events } from './events';
import type { CallRecord } from './journal/call-record';
import type { FoundCall, LookedUpCall } from './look-up';
import type { Slot } from './schedule/schedule';

/** What a batch hands one of its calls, when it is that call's turn. */
export interface Terms extends PauseTerms {
  readonly slot: Slot;
  /** Undefined if the call names no tool. */
  readonly context: CallContext | undefined;
  readonly events: Events | undefined;
  /** The call is a step of another, which may be run again and must then get the same answers. */
  readonly isStep: boolean;
  /** The call may not start, because of what came before it. */
  readonly barrier: Refusal | undefined;
}

/** The terms that bear on pausing a call. */
export interface PauseTerms {
  /** Undefined without an `idempotencyKey`, and then the call cannot pause. */
  readonly record: CallRecord | undefined;
  /** The caller's entry in `decisions`. */
  readonly decision?: Decision;
  /** The dispatcher that handed the call over has settled a pause of it, which must be applied. */
  readonly wasSettledElsewhere?: boolean;
  /** Another call of the batch has the same id, so no decision could tell the two apart. */
  readonly sharesId?: boolean;
  /**
   * The call shows its pause, but takes no decision and does not run. Either it is `behind` a
   * paused call, or a host that does the asking itself has called `inspect`.
   */
  readonly onlyShow?: 'behind' | 'inspect';
}

/** Whether a call could pause or be denied by a decision. */
export function mayPause({ tool }: FoundCall, terms: PauseTerms): boolean {
  const { record, decision, wasSettledElsewhere } = terms;
  const declaresPause = tool.approval || tool.ask || tool.external;
  return (
    Boolean(declaresPause || wasSettledElsewhere) ||
    decision !== undefined ||
    record?.wasHeld === true
  );
}

/** Whether the next call must wait for this one's answer. Otherwise this is a read that overlaps. */
export function holdsUpBatch(call: LookedUpCall, terms: Terms): boolean {
  if (!call.tool || call.isWrite || terms.onlyShow) return true;
  // Under a key, a read that pauses makes the calls after it wait too.
  return terms.record !== undefined && (terms.record.isClaimed || mayPause(call, terms));
}

/** Where the call's answer is recorded. A read that overlaps is simply run again by each attempt. */
export function recordFor(call: LookedUpCall, terms: Terms): CallRecord | undefined {
  return terms.record && (terms.isStep || holdsUpBatch(call, terms)) ? terms.record : undefined;
}
