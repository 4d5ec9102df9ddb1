import type { Progress, ToolContext } from '../core/tool-context';
import type { ToolEvent } from '../core/tool-event';
import type { Outcome } from '../core/tool-result';
import { toPlain } from '../results';
import { plainResult } from './journal/records';
import type { ReceivedCall } from './look-up';
import type { Turn } from './schedule/schedule';
import type { Scope } from './scope';

type Details<Event = ToolEvent> = Event extends ToolEvent ? Omit<Event, 'id' | 'name'> : never;

/** Tells a batch's listeners what happens. They get copies, and their failures stop nothing. */
export class Events {
  readonly #listeners: readonly ((event: ToolEvent) => unknown)[];

  private constructor(
    private readonly scope: Scope,
    private readonly turn: Turn,
    private readonly parentId: string | undefined,
  ) {
    this.#listeners = scope.settings.onEvent.concat(scope.options.onEvent ?? []);
  }

  /** Gives nothing if nobody listens. */
  static of(scope: Scope, turn: Turn, parentId: string | undefined): Events | undefined {
    const { settings, options } = scope;
    const hasListener =
      options.onEvent ??
      options.onProgress ??
      (settings.onEvent.length > 0 || settings.middleware.some((layer) => 'onResult' in layer));
    return hasListener ? new Events(scope, turn, parentId) : undefined;
  }

  arguments(call: ReceivedCall, delta: string): void {
    this.#send(call, () => ({ type: 'arguments', delta }));
  }

  call(call: ReceivedCall): void {
    this.#send(call, () => ({ type: 'call', arguments: toPlain(call.sent.arguments) }));
  }

  start(call: ReceivedCall): void {
    this.#send(call, () => ({ type: 'start' }));
  }

  progress(call: ReceivedCall, update: Progress): void {
    const { onProgress } = this.scope.options;
    if (onProgress)
      this.#tell(call, () => onProgress({ ...update, callId: call.id, name: call.name }));
    this.#send(call, () => ({ ...update, type: 'progress' }));
  }

  result(
    call: ReceivedCall,
    { result, ran, replayed }: Outcome & { replayed?: true },
    context?: ToolContext,
  ): void {
    for (const layer of this.scope.settings.middleware) {
      if ('onResult' in layer)
        this.#tell(call, () =>
          layer.onResult?.({ result, ran, ...(replayed && { replayed }) }, context),
        );
    }
    this.#send(call, () => ({
      type: 'result',
      result: structuredClone(plainResult(result)),
      ran,
      ...(replayed && { replayed }),
    }));
  }

  #send(call: ReceivedCall, details: () => Details): void {
    const { id, name } = call;
    const parent = this.parentId !== undefined && { parentId: this.parentId };
    for (const listener of this.#listeners) {
      this.#tell(call, () => listener({ ...details(), id, name, ...parent }));
    }
  }

  #tell(call: ReceivedCall, tell: () => unknown): void {
    new Promise((resolve) => resolve(this.turn.outside(tell))).catch((error: unknown) =>
      this.scope.report(error, call.sent),
    );
  }
}
