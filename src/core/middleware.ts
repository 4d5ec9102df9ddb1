import type { ValidatedCall } from './tool-call';
import type { ToolContext } from './tool-context';
import type { Outcome, ToolResult } from './tool-result';

/**
 * Wraps each call that has been validated and approved, and may start. `next` never rejects:
 * a failure is a result. A Sequential tool runs once however often `next` is called.
 */
export interface Middleware<State = unknown> {
  (
    call: ValidatedCall,
    context: ToolContext<State>,
    next: () => Promise<ToolResult>,
  ): Promise<ToolResult>;
  /** It stays around the middleware that later views add, and so sees each result as they left it. */
  readonly isOutermost?: true;
  /**
   * It never takes anything out of a result that the model must not read. A result that middleware
   * cannot see, such as a late one, reaches the model only if all middleware says so.
   */
  readonly hidesNothing?: true;
  /**
   * Told the outcome of every call, also of one that never reached the middleware. `context` is the
   * object that the middleware got or would have got. A call that names no tool has none.
   * `replayed` marks an earlier attempt's result, from the journal.
   */
  onResult?(
    outcome: Outcome & { replayed?: true },
    context: ToolContext<State> | undefined,
  ): unknown;
  /**
   * Gives text to send along with a call that is handed over, such as a trace's id. The other
   * side finds it in `context.carried`.
   */
  onHandOver?(context: ToolContext<State>): Readonly<Record<string, string>>;
  /**
   * For middleware that hands calls over. Asked about an unknown call, by its
   * `context.idempotencyKey`, once its process has died or given up. It keeps the call from starting,
   * and gives `false` if the call is still running. Only after `true` does a call count as not run.
   * With this, the model is told only how a reconciled call ended: the other side's middleware might
   * have redacted its result.
   */
  withdraw?(idempotencyKey: string): Promise<boolean>;
}
