import type { ValidatedCall } from './tool-call';
import type { JsonSchema } from './tool-info';

/** Set where the pause is that of a call inside the pending one, as in a script. */
export interface PausedStep {
  /** The id to send the decision under, in place of the result's. */
  id?: string;
  /** The name of the tool that waits. */
  tool?: string;
}

/** What a paused call waits for, as plain JSON for a screen. At most one of the three is set. */
export interface Pause {
  /** A person must approve the call. `arguments` are the values that the tool will get. */
  approval?: PausedStep & {
    description: string;
    arguments: unknown;
    preview?: unknown;
    /** Why `authorize` holds the call, if it gave `{ ask }`. The requester should not decide it. */
    reason?: string;
  };
  /** A person must give an answer that passes `schema`. */
  question?: PausedStep & { message: string; schema: JsonSchema };
  /** The client must run the call and send its result. `answer` is the user's, if one was asked. */
  external?: PausedStep & { arguments: unknown; answer?: unknown };
}

/** A call that waits for a decision, as `approve` sees it. */
export interface PausedCall extends ValidatedCall, Pause {}

/** What ends a pause. */
export type Decision =
  /** Approves or denies the call. */
  | boolean
  /** Denies the call, with a reason that the model reads. */
  | { deny: string }
  /** Approves the call with these arguments in place of the model's. */
  | { arguments: unknown }
  /** Answers a question. */
  | { answer: unknown }
  /** What the client got when it ran an external tool. */
  | { result: unknown }
  /** Why the client could not run an external tool. The model reads it. */
  | { error: string };
