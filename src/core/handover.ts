import type { Outcome } from './tool-result';

/**
 * What a dispatcher has settled about a call that another dispatcher is to run. It is plain JSON.
 * Carry it as it is, and pass it there as the `handover` option of `dispatch`.
 */
export interface Handover {
  /** The call needed approval and got it, so nobody is asked again. */
  approved: boolean;
  /** The `name` of the `Delegate` that carried the call. */
  via?: string;
  /** The rest is toolbind's own: the user's answer, what was approved, and which locks are held. */
  details?: string;
}

/** Has a call carried out somewhere else, such as on a worker. See `context.handOver`. */
export interface Delegate {
  /** The other side's middleware gets this as `call.via`, so that it need not send the call back. */
  readonly name: string;
  /**
   * Settles when the call has really ended or, with `ran: 'unknown'`, when it is lost for good.
   * Throw a `Refusal` if it is certain that the call never started.
   */
  run(handover: Handover): Promise<Outcome>;
  /**
   * Asked after a timeout or an abort, with a second to answer. `true` means that the call has not
   * started and never will, so the model is told that it did not run.
   */
  withdraw?(): Promise<boolean>;
}
