import type { Progress } from '../core/tool-context';
import type { ToolEvent } from '../core/tool-event';
import type { CallResult } from '../core/tool-result';
import { toPlain } from '../results';
import type { Batch } from './batch';
import type { Call } from './call';
import type { ReceivedCall } from './look-up';
import type { BatchPlace } from './schedule/schedule';
import { report } from './settings';

type Details<Event = ToolEvent> = Event extends ToolEvent
  ? Omit<Event, 'id' | 'name' | 'at'>
  : never;

/** Tells a batch's listeners what happens. They get copies, and their failures stop nothing. */
export class Events {
  readonly #listeners: readonly ((event: ToolEvent) => unknown)[];

  private constructor(
    private readonly batch: Batch,
    private readonly place: BatchPlace,
  ) {
    this.#listeners = batch.settings.onEvent.concat(batch.options.onEvent ?? []);
  }

  /** Gives nothing if nobody listens. */
  static of(batch: Batch, place: BatchPlace): Events | undefined {
    const { settings, options } = batch;
    const hasListener =
      options.onEvent ??
      options.onProgress ??
      (settings.onEvent.length > 0 || settings.middleware.some((layer) => 'onResult' in layer));
    return hasListener ? new Events(batch, place) : undefined;
  }

  /** A piece of text cannot be masked, so none is sent of a call that may have secrets. */
  arguments(call: ReceivedCall, delta: string): void {
    if (this.batch.tools.mayHaveSecrets(call.name)) return;
    this.#send(call, () => ({ type: 'arguments', delta }));
  }

  call(call: Call): void {
    this.#send(call, () => ({ type: 'call', arguments: call.shownAsSent }));
  }

  start(call: Call): void {
    this.#send(call, () => ({ type: 'start' }));
  }

  progress(call: Call, given: Progress): void {
    const { onProgress } = this.batch.options;
    const update = () => {
      const plain = toPlain(given) as Progress;
      return call.secrets?.inJson(plain) ?? plain;
    };
    if (onProgress)
      this.#tell(call, () => onProgress({ ...update(), callId: call.id, name: call.name }));
    this.#send(call, () => ({ ...update(), type: 'progress' }));
  }

  result(call: Call, result: CallResult): void {
    const outcome = { ran: result.ran, ...(call.isReplayed && { replayed: true as const }) };
    for (const layer of this.batch.settings.middleware) {
      if (!('onResult' in layer)) continue;
      this.#tell(call, () => layer.onResult?.({ result, ...outcome }, call.tool && call.context));
    }
    this.#send(call, () => ({
      type: 'result',
      result: structuredClone(call.storable(result)),
      ...outcome,
    }));
  }

  #send(call: ReceivedCall & { ref?: string }, details: () => Details): void {
    if (this.#listeners.length === 0) return;
    const { parent, principalIfKnown: principal, options } = this.batch;
    const { id, name, ref } = call;
    const known = { parentId: parent?.id, ref, principal, conversationId: options.conversationId };
    const about = Object.fromEntries(
      Object.entries(known).filter(([, value]) => value !== undefined),
    );
    const at = new Date().toISOString();
    for (const listener of this.#listeners) {
      this.#tell(call, () => listener({ ...details(), id, name, ...about, at }));
    }
  }

  #tell({ id, name }: ReceivedCall, tell: () => unknown): void {
    new Promise((resolve) => resolve(this.place.outside(tell))).catch((error: unknown) =>
      report(this.batch.settings, error, { id, name }),
    );
  }
}
