import type { Progress } from './tool-context';
import type { Outcome } from './tool-result';

/**
 * What happens to a call, for a screen or a log. An event is plain data that may be sent as it is:
 * it holds nothing that `@Exclude` or a tool's `output` hides, and no `secret` argument.
 */
export type ToolEvent = {
  /** The id that the call's result has. */
  id: string;
  name: string;
  /** On a call that a tool made through `context.dispatch`: the id of that tool's call. */
  parentId?: string;
  /** Names the call's record, once it has one. */
  ref?: string;
  /** On whose behalf the call is made. */
  principal?: string;
  conversationId?: string;
  /** When it happened, as an ISO 8601 time. */
  at: string;
} & (
  | {
      /** The model is still writing the call. For display only: it may never be finished. */
      type: 'arguments';
      /** The next piece of the arguments' text. */
      delta: string;
    }
  | {
      /** The call has been read from the reply. */
      type: 'call';
      /** As the model sent them: not yet validated. */
      arguments: unknown;
    }
  | {
      /** The tool is entered. */
      type: 'start';
    }
  | ({ type: 'progress' } & Progress)
  | ({
      /** Sent exactly once for every call. The result's `value` is in its JSON form. */
      type: 'result';
      /** The result is an earlier attempt's, from the journal. */
      replayed?: true;
    } & Outcome)
);
