import { type Progress, ToolContext } from '../core/tool-context';
import type { Step } from './step';

export class CallContext extends ToolContext {
  readonly state: unknown;
  readonly callId: string;
  readonly conversationId: string | undefined;
  readonly tool: ToolContext['tool'];
  readonly #step: Step;
  /** Made on demand: it costs more than the rest of a call, and few tools ask for it. */
  #controller: AbortController | undefined;

  constructor(step: Step) {
    super();
    this.state = step.batch.options.state;
    this.callId = step.id;
    this.conversationId = step.batch.options.conversationId;
    this.tool = step.tool.info;
    this.#step = step;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get progress(): (update: Progress) => void {
    const step = this.#step;
    const { options, settings } = step.batch;
    return (update) => {
      if (step.answered) return;
      const tell = () => options.onProgress?.({ ...update, callId: step.id, name: step.name });
      // A listener's failure is not the tool's.
      new Promise((resolve) => resolve(settings.conversations.outside(step, tell))).catch(
        (error: unknown) => settings.report(error, step.call),
      );
    };
  }

  abort(reason: unknown): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }

  /** Whether an exception only shows that the tool obeyed its signal. */
  isAbort(error: unknown): boolean {
    if (!this.#controller?.signal.aborted) return false;
    return error === this.signal.reason || (error as Error | undefined)?.name === 'AbortError';
  }
}
