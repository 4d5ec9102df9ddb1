import { type Refusal, TruncatedReplyError } from '../core/errors';
import type { CallStream, ToolCall } from '../core/tool-call';
import type { Batch } from './batch';
import { receive, type ReceivedCall } from './look-up';
import { ABORTED, cutOff } from './refusals';
import type { Queue } from './schedule/queue';

const WENT_SILENT = 'The reply stopped arriving, so this call was not run. Send it again.';

/** Reads a stream of calls one by one, and notices how it ends. */
export class StreamReader {
  /** Why the stream's calls cannot be trusted, if it did not end cleanly. */
  problem: Refusal | undefined;
  #iterator: AsyncIterator<ToolCall> | undefined;
  #count = 0;
  #hasProgressed = false;

  constructor(
    private readonly stream: CallStream,
    private readonly queue: Queue,
    private readonly batch: Batch,
  ) {}

  /** The next call, or nothing at the end. Throws what the stream throws, unless that is a cut-off. */
  async next(): Promise<ReceivedCall | undefined> {
    const { batch } = this;
    try {
      if (batch.interrupter.aborted) throw ABORTED;
      this.#iterator ??= this.#open();
      const next = await this.#unlessSilent(this.#iterator.next());
      if (next.done) return undefined;
      const position = this.#count++;
      // Beyond the limit a call only needs its answer, so its arguments are not kept.
      const isKept = position < batch.settings.limits.maxCalls;
      return receive(
        isKept
          ? next.value
          : { id: next.value?.id, name: next.value?.name, caller: next.value?.caller },
        position,
        batch.view.unwrap,
      );
    } catch (error) {
      if (error instanceof TruncatedReplyError) this.problem = cutOff(error.message || undefined);
      else if (batch.interrupter.aborted) this.problem = ABORTED;
      else throw error;
    }
    // Not awaited: a generator finishes its pending `next` first, which may never happen.
    Promise.resolve((this.#iterator ?? this.stream[Symbol.asyncIterator]()).return?.()).catch(
      () => {},
    );
    return undefined;
  }

  #open(): AsyncIterator<ToolCall> {
    this.stream.watchArguments?.(({ position, id, name, delta }) => {
      this.#hasProgressed = true;
      if (!this.problem) this.batch.events?.arguments(receive({ id, name }, position), delta);
    });
    return this.stream[Symbol.asyncIterator]();
  }

  /** Waits for the next call. Silence ends the stream only while it holds up other batches: a model may think for long. */
  async #unlessSilent<T>(next: Promise<T>): Promise<T> {
    const { interrupter, settings } = this.batch;
    const arrived = Promise.resolve(next).then((value) => ({ value }));
    for (;;) {
      this.#hasProgressed = false;
      const outcome = await interrupter.race<{ value: T } | undefined>(
        arrived,
        settings.timeoutMs,
        () => undefined,
      );
      if (outcome) return outcome.value;
      if (interrupter.aborted) throw ABORTED;
      if (this.queue.hasQueue && !this.#hasProgressed) throw new TruncatedReplyError(WENT_SILENT);
    }
  }
}
