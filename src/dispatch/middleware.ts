import type { ValidatedCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { afterMiddleware } from '../results';
import type { Call } from './call';

/** What lies inside the innermost middleware. */
export interface Core {
  /** Throws if no further layer may be entered. */
  assertOpen(): void;
  invoke(): Promise<ToolResult>;
  /** The result for an exception. */
  failed(error: unknown): ToolResult;
  /** The middleware has answered, so a `next` that comes later must not start the tool. */
  close(): void;
}

/** One call's way through the layers of middleware. */
export class MiddlewareChain {
  /** Everything that was started inside the outermost layer. */
  readonly #started: Promise<ToolResult>[] = [];
  #interrupt!: (result: ToolResult) => void;
  readonly #interrupted = new Promise<ToolResult>((resolve) => (this.#interrupt = resolve));

  constructor(
    private readonly call: Call,
    private readonly validated: ValidatedCall,
    private readonly core: Core,
  ) {}

  /** The outermost layer's result. For a write, it comes once all that was started has ended. */
  async run(): Promise<ToolResult> {
    const outermost = this.#enter(0);
    const result = await outermost;
    if (this.call.isWrite) await this.ended(outermost);
    this.core.close();
    return result;
  }

  /** Resolves when `work`, and all that the layers started, has really ended. */
  async ended(work: Promise<unknown>): Promise<void> {
    await work;
    // The list may grow while this waits, and the loop sees that.
    for (const inner of this.#started) await inner;
  }

  /** Gives a layer what it has started, or the timeout or abort if that comes first. */
  track(inner: Promise<ToolResult>): Promise<ToolResult> {
    this.#started.push(inner);
    return Promise.race([inner, this.#interrupted]);
  }

  /** Answers each waiting `next`, so that middleware sees a timeout as the caller does. */
  interrupt(result: ToolResult): void {
    this.#interrupt(result);
  }

  async #enter(depth: number): Promise<ToolResult> {
    const { id, name, context, isWrite } = this.call;
    const layer = this.call.settings.middleware[depth];
    let inner: Promise<ToolResult> | undefined;
    let innerResult: ToolResult | undefined;
    const next = async () => {
      // An inner layer may stand in for the tool, so a write passes each layer only once.
      if (!inner || !isWrite) inner = this.#enter(depth + 1);
      return (innerResult = await this.track(inner));
    };
    try {
      this.core.assertOpen();
      if (!layer) return await this.core.invoke();
      const result = checked(await layer(this.validated, context, next));
      return { ...afterMiddleware(innerResult, result, this.call.resultLimits), id, name };
    } catch (error) {
      return this.core.failed(error);
    }
  }
}

function checked(result: ToolResult | undefined): ToolResult {
  const isAnswer = result?.status === 'ok' || result?.status === 'error';
  if (isAnswer && typeof result.text === 'string') return result;
  throw new TypeError('Middleware must return an ok or error result, such as that of next().');
}
