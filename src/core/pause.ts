import type { JsonSchema } from './json-schema';
import type { ValidatedCall } from './tool-call';

/** What a paused call waits for, as plain JSON for a screen. At most one of the three is set. */
export interface Pause {
  /** A person must approve the call. `arguments` are the values that the tool will get. */
  approval?: { description: string; arguments: unknown; preview?: unknown };
  /** A person must give an answer that passes `schema`. */
  question?: { message: string; schema: JsonSchema };
  /** The client must run the call and send its result. `answer` is the user's, if one was asked. */
  external?: { arguments: unknown; answer?: unknown };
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
