/** Where a call is in its life. A call has exactly one status. */
export type CallStatus =
  /** It has not started. */
  | 'waiting'
  /** It waits for an approval, an answer or the client. */
  | 'pending'
  /** It has its decision, and has not been resumed. */
  | 'decided'
  /** Its tool is being entered, and its process is alive. */
  | 'running'
  /** It timed out in mid-write, threw an `UnknownOutcomeError`, or its process went silent. */
  | 'unknown'
  /** It ran, well or badly. So ends a script that is stopped after a write. */
  | 'done'
  /** It did not run, and never will. */
  | 'not_run';

/** For each status, those that it can become, and when. No record changes in any other way. */
export const TRANSITIONS: Record<CallStatus, Partial<Record<CallStatus, string>>> = {
  waiting: {
    pending: 'it pauses',
    decided: '`approve` decides at once',
    running: 'it has its locks',
    unknown: 'it is closed after it was handed to the client',
    done: 'a script is closed after a write',
    not_run: 'it is refused, overtaken, expired or settled',
  },
  pending: {
    decided: 'a valid decision other than a no',
    unknown: 'it is closed after it was handed to the client',
    done: 'a script is closed after a write',
    not_run: 'it is denied, expired or settled',
  },
  decided: {
    pending: 'its next pause, or a decision that proves invalid',
    running: 'it has its locks',
    unknown: 'it is closed after it was handed to the client',
    done: 'a script is closed after a write',
    not_run: 'it is no longer what was shown, or it is expired or settled',
  },
  running: {
    waiting: 'it certainly had no effect, and can be tried again',
    pending: 'one of its steps pauses',
    unknown: 'it times out in mid-write, is lost, or its process goes silent',
    done: 'it ends',
    not_run: 'it is refused before its tool is entered',
  },
  unknown: {
    waiting: 'a receipt or `reconcile` shows that it did not run, or it only made steps',
    done: 'it ends late, or a receipt, `reconcile` or an operator gives its result',
    not_run: 'an operator says so, or it is refused late',
  },
  done: {},
  not_run: {},
};

/** Every status, in the order of a call's life. */
export const STATUSES = Object.keys(TRANSITIONS) as CallStatus[];

/** Its result stands for good. */
export const hasEnded = (status: CallStatus) => status === 'done' || status === 'not_run';

/** It is not running and has no outcome, so an attempt may take it up. */
export const isOpen = (status: CallStatus) => status === 'waiting' || isPaused(status);

/** Its tool has been entered, or may have been. */
export const hasStarted = (status: CallStatus) => !isOpen(status) && status !== 'not_run';

/** It has paused, and has not run since. */
export const isPaused = (status: CallStatus) => status === 'pending' || status === 'decided';

/** A record that has not ended may also change without changing its status. */
export function canBecome(from: CallStatus, to: CallStatus): boolean {
  return from === to ? !hasEnded(from) : to in TRANSITIONS[from];
}
