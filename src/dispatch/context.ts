import { randomUUID } from 'node:crypto';
import { ToolContext } from '../core/tool-context';
import type { Call } from './call';
import { detailsOf } from './handover';
import { decodeBody, encodeBody } from './journal/record';

/** What `context.keep` stores. */
interface Kept {
  principal?: string;
  conversationId?: string;
  text: string;
}

const HANDLE = /^kept_[\da-f]{32}$/;

/** The context of one call. The members beyond `ToolContext`'s are for the dispatcher. */
export class CallContext extends ToolContext {
  readonly state: unknown;
  readonly callId: string;
  readonly conversationId: string | undefined;
  readonly tool: ToolContext['tool'];
  answer: unknown;
  readonly #call: Call;
  /** Made on first use: it costs more than the rest of a call, and few tools ask for the signal. */
  #controller: AbortController | undefined;
  #handOver: ToolContext['handOver'] | undefined;

  constructor(call: Call) {
    super();
    this.state = call.batch.options.state;
    this.callId = call.id;
    this.conversationId = call.batch.options.conversationId;
    this.tool = call.tool!.info;
    this.#call = call;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get principal(): string | undefined {
    return this.#call.batch.principalIfKnown;
  }

  get progress(): ToolContext['progress'] {
    const call = this.#call;
    return (update) => {
      if (!call.place.isOver) call.batch.events?.progress(call, update);
    };
  }

  get host(): unknown {
    return this.#call.settings.host;
  }

  get carried(): ToolContext['carried'] {
    return detailsOf(this.#call.batch.options.handover).carried;
  }

  get idempotencyKey(): string {
    const call = this.#call;
    const { options, idempotencyKey } = call.batch;
    return (
      call.record?.key ??
      detailsOf(options.handover).idempotencyKey ??
      call.keyUnder(idempotencyKey)
    );
  }

  get dispatch(): ToolContext['dispatch'] {
    return async (calls) => this.#call.batch.inside(this.#call).run(calls);
  }

  get step(): ToolContext['step'] {
    return async (name, call) => this.#call.batch.stepsOf(this.#call).make(name, call);
  }

  get remember(): ToolContext['remember'] {
    return async (name, value) =>
      (await this.#call.batch.stepsOf(this.#call).remember(name, value)) as typeof value;
  }

  get keep(): ToolContext['keep'] {
    return async (text, { forMs }) => {
      const { batch, secrets } = this.#call;
      const { principal } = batch;
      const kept: Kept = {
        principal,
        conversationId: this.conversationId,
        text: secrets?.inText(text) ?? text,
      };
      const ref = `kept_${randomUUID().replaceAll('-', '')}`;
      const entry = {
        ref,
        revision: 1,
        body: encodeBody(kept),
        dueInMs: forMs,
        keep: 'until due',
      } as const;
      await batch.settings.store.ask((journal) => journal.add([entry]));
      return ref;
    };
  }

  get kept(): ToolContext['kept'] {
    return async (handle) => {
      const { principal, settings } = this.#call.batch;
      const entry =
        HANDLE.test(handle) && (await settings.store.ask((journal) => journal.get(handle)));
      if (!entry || entry.isDue) return undefined;
      const kept = decodeBody<Kept>(entry);
      const isOwn = kept.principal === principal && kept.conversationId === this.conversationId;
      return isOwn ? kept.text : undefined;
    };
  }

  get handOver(): ToolContext['handOver'] {
    return (delegate) =>
      this.#handOver?.(delegate) ??
      Promise.reject(new TypeError('Only middleware can call context.handOver().'));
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

  allowHandOver(handOver: ToolContext['handOver'] | undefined): void {
    this.#handOver = handOver;
  }
}
