import type { Class } from '../../decorators/options';
import { Refusal } from '../core/errors';
import type { ToolCall } from '../core/tool-call';
import type { ToolContext } from '../core/tool-context';
import type { ToolResult } from '../core/tool-result';
import type { Tool, ToolSet } from '../registry/tool';
import { isThenable } from '../runtime/promises';
import { ABORTED, ATTEMPT_ABORTED, type Halt } from './halts';
import type { DispatchOptions } from './options';
import { Interrupter } from './schedule/interrupter';
import { report, type Settings } from './settings';

/** A dispatcher, or a view of one, as a batch uses it. */
export interface View {
  readonly tools: ToolSet;
  readonly unwrap: ((call: ToolCall) => ToolCall) | undefined;
  readonly settings: Settings;
  readonly dispatcher: {
    dispatch(calls: readonly ToolCall[], options: DispatchOptions): Promise<ToolResult[]>;
  };
}

/**
 * What is the same for all calls of one batch: the view, the caller's options, the services, and
 * the ways to wait. It knows nothing of the calls or their results.
 */
export class Scope {
  readonly settings: Settings;
  readonly interrupter: Interrupter;
  #services: Map<Class, unknown> | undefined;

  constructor(
    readonly view: View,
    readonly options: DispatchOptions,
  ) {
    this.settings = view.settings;
    this.interrupter = new Interrupter(options.signal);
  }

  /** What calls that have not started are told once the batch is aborted. */
  get abortedHalt(): Halt {
    return this.options.idempotencyKey === undefined ? ABORTED : ATTEMPT_ABORTED;
  }

  timeoutOf(tool: Tool): number {
    return tool.timeoutMs ?? this.settings.timeoutMs;
  }

  /** Waits for as long as it takes, such as for a person. Throws if the batch is aborted. */
  wait<T>(work: T | PromiseLike<T>): Promise<T> {
    return this.interrupter.race(Promise.resolve(work), Infinity, () => {
      throw this.abortedHalt;
    });
  }

  /** Waits for `work`, or only until the batch is aborted. */
  unlessAborted(work: Promise<void>): Promise<void> {
    return this.interrupter.race(work, Infinity, () => {});
  }

  /** As `wait`, but throws `onTimeout()` after `ms`. */
  waitAtMost<T>(work: T | PromiseLike<T>, ms: number, onTimeout: () => Error): Promise<T> {
    return this.interrupter.race(Promise.resolve(work), ms, (why) => {
      throw why === 'timeout' ? onTimeout() : this.abortedHalt;
    });
  }

  /** Waits for a check that precedes a tool. It gets as long as the tool does. */
  waitForCheck<T>(work: T | PromiseLike<T>, tool: Tool, what: string): Promise<T> {
    const ms = this.timeoutOf(tool);
    const tooSlow = () =>
      new Refusal('timeout', `${what} took over ${ms} ms. The call did not run.`);
    return this.waitAtMost(work, ms, tooSlow);
  }

  /** The object that a tool runs on, or a promise of it. `resolve` is asked once for each class. */
  serviceOf({ service, instance }: Tool, context: ToolContext): unknown {
    if (!service) return instance;
    const services = (this.#services ??= new Map<Class, unknown>());
    let resolved = services.get(service);
    if (resolved === undefined) {
      services.set(service, (resolved = this.#resolve(service, context) ?? null));
    }
    return resolved;
  }

  /** Tells `onError` of an exception that the model does not read. Never throws. */
  report(error: unknown, call: ToolCall): void {
    report(this.settings, error, call);
  }

  /** A failure is kept as a rejected promise, so that the container is not asked again. */
  #resolve(service: Class, context: ToolContext): unknown {
    const resolve = this.options.resolve ?? this.settings.resolve;
    try {
      const resolved = resolve(service as unknown as new () => object, context);
      return isThenable(resolved) ? Promise.resolve(resolved) : resolved;
    } catch (error) {
      return Promise.reject(error as Error);
    }
  }
}
