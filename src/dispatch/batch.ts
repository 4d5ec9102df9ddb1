import type { Class } from '../../decorators/options';
import type { Refusal } from '../core/refusal';
import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import type { ToolSource } from '../registry/tool';
import type { Ledger } from './journal/ledger';
import type { DispatchOptions } from './options';
import { ABORTED, ATTEMPT_ABORTED, BEHIND_UNKNOWN } from './refusals';
import { Interrupter } from './schedule/interrupter';
import { Lane } from './schedule/lane';
import type { Settings } from './settings';

/** The state of one `dispatch`. */
export class Batch {
  /** By position. A Parallel call that is still running has a promise. */
  readonly results: (ToolResult | Promise<ToolResult>)[] = [];
  readonly interrupter: Interrupter;
  readonly lane: Lane;
  /** Once set, the answer to every call that has not started. */
  halted: Refusal | undefined;
  /** A call waits for approval, so all after it wait too. */
  paused = false;
  /** The ids that several calls have, once all calls are known and one needs approval. */
  repeatedIds: Set<string> | undefined;
  calls: readonly ToolCall[] = [];
  /** The visible tools, once a call has named another. */
  toolNames: string[] | undefined;
  ledger: Ledger | undefined;
  services: Map<Class, unknown> | undefined;

  constructor(
    readonly tools: ToolSource,
    readonly settings: Settings,
    readonly options: DispatchOptions,
  ) {
    const { conversationId, signal } = options;
    this.interrupter = new Interrupter(signal);
    this.lane =
      conversationId === undefined ? new Lane() : settings.conversations.laneOf(conversationId);
  }

  halt(refusal: Refusal): Refusal {
    return (this.halted ??= refusal);
  }

  /** Halts an aborted batch. Under a key, it cannot speak for other attempts. */
  cancel(): Refusal {
    return this.halt(this.options.idempotencyKey === undefined ? ABORTED : ATTEMPT_ABORTED);
  }

  /** Throws if no further call may start. */
  assertOpen(): void {
    if (this.interrupter.aborted) this.cancel();
    else if (this.lane.blocked) this.halt(BEHIND_UNKNOWN);
    if (this.halted) throw this.halted;
  }

  /** Waits for something that is no tool's work. Throws if the batch is aborted meanwhile. */
  wait<T>(promise: Promise<T>): Promise<T> {
    return this.interrupter.race(promise, Infinity, () => {
      throw this.cancel();
    });
  }
}
