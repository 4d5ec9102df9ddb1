import { randomUUID } from 'node:crypto';
import type { Delegate } from '../core/handover';
import { type Progress, ToolContext } from '../core/tool-context';
import type { ToolResult } from '../core/tool-result';
import type { Events } from './events';
import { detailsOf } from './handover';
import type { RecordPlace } from './journal/batch-record';
import { callKey, FIELD } from './journal/records';
import type { FoundCall } from './look-up';
import type { DispatchOptions } from './options';
import type { Slot } from './schedule/schedule';
import type { Scope } from './scope';
import { Steps } from './steps';

/** The option by which `context.dispatch` says which call a batch comes from. */
export const PARENT = Symbol('parent');

export interface NestedOptions extends DispatchOptions {
  [PARENT]?: {
    call: FoundCall;
    slot: Slot;
    via: string | undefined;
    step?: { name: string; steps: Steps };
  };
}

/** The `Delegate` that carried a batch's call here, or the call that the batch comes from. */
export function viaOf(options: NestedOptions): string | undefined {
  return options.handover?.via ?? options[PARENT]?.via;
}

/** The context of one call. The members beyond `ToolContext`'s are for the dispatcher. */
export class CallContext extends ToolContext {
  readonly state: unknown;
  readonly callId: string;
  readonly conversationId: string | undefined;
  readonly tool: ToolContext['tool'];
  readonly #call: FoundCall;
  readonly #slot: Slot;
  readonly #scope: Scope;
  readonly #events: Events | undefined;
  readonly #record: RecordPlace | undefined;
  #steps: Steps | undefined;
  /** Made on demand: it costs more than the rest of a call, and few tools ask for it. */
  #controller: AbortController | undefined;
  #idempotencyKey: string | undefined;
  #answer: unknown;
  #handOver: ToolContext['handOver'] | undefined;

  constructor(call: FoundCall, slot: Slot, scope: Scope, events?: Events, record?: RecordPlace) {
    super();
    this.state = scope.options.state;
    this.callId = call.id;
    this.conversationId = scope.options.conversationId;
    this.tool = call.tool.info;
    this.#call = call;
    this.#slot = slot;
    this.#scope = scope;
    this.#events = events;
    this.#record = record;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get progress(): (update: Progress) => void {
    return (update) => {
      if (!this.#slot.isOver) this.#events?.progress(this.#call, update);
    };
  }

  get answer(): unknown {
    return this.#answer;
  }

  get host(): unknown {
    return this.#scope.settings.host;
  }

  get carried(): ToolContext['carried'] {
    return detailsOf(this.#scope.options.handover).carried;
  }

  get idempotencyKey(): string {
    const { handover, idempotencyKey, conversationId } = this.#scope.options;
    this.#idempotencyKey ??= detailsOf(handover).idempotencyKey;
    // Without a key for the batch, this is the only attempt that there will be.
    return (this.#idempotencyKey ??=
      idempotencyKey === undefined
        ? randomUUID()
        : callKey(conversationId, idempotencyKey, this.#call));
  }

  get dispatch(): ToolContext['dispatch'] {
    return (calls) => this.#scope.view.dispatcher.dispatch(calls, this.#nestedOptions());
  }

  get step(): ToolContext['step'] {
    return async (name, call) => {
      const { view, options } = this.#scope;
      const steps = this.#ownSteps();
      return steps.make(name, (id) =>
        view.dispatcher.dispatch([{ ...call, id }], {
          ...this.#nestedOptions({ name, steps }),
          idempotencyKey: options.idempotencyKey,
          decisions: options.decisions,
        }),
      );
    };
  }

  get remember(): ToolContext['remember'] {
    return async (name, value) => (await this.#ownSteps().remember(name, value)) as typeof value;
  }

  get handOver(): (delegate: Delegate) => Promise<ToolResult> {
    return (delegate) =>
      this.#handOver?.(delegate) ??
      Promise.reject(new TypeError('Only middleware can call context.handOver().'));
  }

  /** Set once the tool has used `step` or `remember`, in this attempt or an earlier one. */
  get steps(): Steps | undefined {
    const record = this.#record;
    return record?.batch.get(FIELD.hasSteps(record.place)) ? this.#ownSteps() : this.#steps;
  }

  get isAborted(): boolean {
    return this.#controller?.signal.aborted === true;
  }

  abort(reason: unknown): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }

  /** Whether an exception only shows that the tool obeyed its signal. */
  isAbort(error: unknown): boolean {
    if (!this.isAborted) return false;
    return error === this.signal.reason || (error as Error | undefined)?.name === 'AbortError';
  }

  setAnswer(answer: unknown): void {
    this.#answer = answer;
  }

  allowHandOver(handOver: ToolContext['handOver'] | undefined): void {
    this.#handOver = handOver;
  }

  #ownSteps(): Steps {
    if (!this.#call.isWrite) throw new TypeError('Only a Sequential tool can make steps.');
    return (this.#steps ??= new Steps(this.#call, this.#record, this.#scope));
  }

  #nestedOptions(step?: { name: string; steps: Steps }): NestedOptions {
    const { state, resolve, onEvent, onProgress, conversationId } = this.#scope.options;
    return {
      ...{ state, resolve, onEvent, onProgress, conversationId },
      signal: this.signal,
      [PARENT]: { call: this.#call, slot: this.#slot, via: viaOf(this.#scope.options), step },
    };
  }
}
