import { ToolError } from '../core/errors';
import { Refusal } from '../core/refusal';
import { resultId, type ToolCall, type ValidatedCall } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import { type ErrorCode, failure, type ToolResult } from '../core/tool-result';
import type { Tool } from '../registry/tool';
import type { Batch } from './batch';
import { CallContext } from './call-context';
import { BEHIND_UNKNOWN, LostWrite } from './refusals';
import { limitText } from '../results';

/** One call on its way through the stages, each of which fills in a little more. */
export class Step {
  readonly id: string;
  readonly name: string;
  /** Known after the look-up. */
  tool!: Tool;
  /** The validated arguments or, while validators are still at work, a promise of them. */
  args: unknown;
  /** The tool, or middleware that may stand in for it, has been entered. */
  started = false;
  /** The call has its result. Whatever still runs for it has been abandoned. */
  answered = false;
  /** Settles when an abandoned Sequential call has really ended. */
  unfinished: Promise<unknown> | undefined;
  #context: CallContext | undefined;

  constructor(
    readonly batch: Batch,
    readonly call: ToolCall,
    readonly position: number,
  ) {
    this.id = resultId(call, position);
    this.name = typeof call.name === 'string' ? call.name : '';
  }

  get context(): CallContext {
    return (this.#context ??= new CallContext(this));
  }

  get validated(): ValidatedCall {
    return {
      id: this.call.id,
      name: this.name,
      arguments: this.args,
      rawArguments: this.call.arguments,
    };
  }

  get isSequential(): boolean {
    return this.tool.info.executionMode !== ExecutionMode.Parallel;
  }

  /** Read-only and free of approval: later calls need not wait for it, and it is not recorded. */
  get isFree(): boolean {
    return this.tool !== undefined && !this.isSequential && !this.tool.approval;
  }

  /** False once the caller has been told, or is about to be, that the call did not run. */
  get mayStart(): boolean {
    return !this.answered && !this.batch.interrupter.aborted;
  }

  get timeoutMs(): number {
    return this.tool?.timeoutMs ?? this.batch.settings.timeoutMs;
  }

  answer(result: ToolResult): void {
    this.answered = true;
    this.batch.results.push(result);
  }

  /** Lets the batch go on beside this call. */
  answerLater(result: Promise<ToolResult>): void {
    this.batch.results.push(this.batch.lane.beside(result, () => (this.answered = true)));
  }

  failure(code: ErrorCode, message: string): ToolResult {
    return failure(this.id, this.name, code, message);
  }

  /** The result for an exception. The model reads only what was written for it. */
  failed(error: unknown): ToolResult {
    const { limits, report } = this.batch.settings;
    if (error instanceof LostWrite) {
      this.batch.halt(BEHIND_UNKNOWN);
      this.unfinished ??= new Promise(() => {});
    }
    if (error instanceof Refusal && 'cause' in error) report(error.cause, this.call);
    if (error instanceof Refusal) return this.failure(error.code, error.message);
    if (error instanceof ToolError)
      return this.failure('tool_error', limitText(error.message, limits));
    if (!this.#context?.isAbort(error)) report(error, this.call);
    return this.failure('internal_error', 'The tool failed with an internal error.');
  }
}
