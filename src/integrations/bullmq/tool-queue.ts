import { type ConnectionOptions, Queue, QueueEvents } from 'bullmq';
import type { Middleware } from '../../core/middleware';
import type { Progress, ToolContext } from '../../core/tool-context';
import { type ToolInfo, VIEW_TOOL } from '../../core/tool-info';
import { predicateOf, type ToolFilter } from '../../registry/tool-filter';
import { backendOf } from './backend';
import { encodeJob, type ToolJob } from './job';
import { RemoteCall } from './remote-call';

export interface ToolQueueOptions {
  /** BullMQ's `connection`: options such as `{ url }`, or a client. */
  connection: ConnectionOptions;
  /** BullMQ's key prefix. It must be the workers' too. */
  prefix?: string;
  /** Which tools run on workers. The others, and toolbind's own, run in this process. Default: all. */
  tools?: ToolFilter;
  /** Gives the plain data that is `context.state` on the worker. Default: no state crosses. */
  shareState?(context: ToolContext): unknown;
  /** Gets connection errors, after which BullMQ reconnects. Default: writes them to stderr. */
  onConnectionError?: (error: Error) => void;
}

/** Sends calls to BullMQ workers, after the dispatcher has validated, approved and ordered them. */
export class ToolQueue {
  readonly #options: ToolQueueOptions;
  readonly #isRemote: (info: ToolInfo) => boolean;
  readonly #queue: Queue<ToolJob>;
  readonly #events: QueueEvents;
  /** By job id. `answered` resolves when the dispatcher waits for the call no longer. */
  readonly #calls = new Map<string, { call: RemoteCall; answered: Promise<unknown> }>();
  #closed: Promise<void> | undefined;

  /** `name` is the BullMQ queue that the workers read. */
  constructor(name: string, options: ToolQueueOptions) {
    const { connection, prefix, tools = () => true, onConnectionError } = options;
    if (!connection) throw new TypeError('ToolQueue needs a connection, such as { url }.');
    this.#options = options;
    const isChosen = predicateOf(tools);
    this.#isRemote = (info) => !info.tags.includes(VIEW_TOOL) && isChosen(info);
    // First, since it refuses some clients, and a queue that is open by then would stay open.
    // From the stream's start: "from now on" would miss what happens while this connects.
    this.#events = new QueueEvents(name, { connection, prefix, lastEventId: '0-0' });
    this.#queue = new Queue(name, { connection, prefix });
    const callOf = (jobId: string) => this.#calls.get(jobId)?.call;
    this.#events
      .on('progress', ({ jobId, data }) => callOf(jobId)?.context.progress(data as Progress))
      .on('completed', ({ jobId }) => callOf(jobId)?.notify())
      .on('failed', ({ jobId, failedReason }) => callOf(jobId)?.notify(new Error(failedReason)));
    if (onConnectionError) {
      this.#queue.on('error', onConnectionError);
      this.#events.on('error', onConnectionError);
    }
  }

  /** Give it to the dispatcher as its last middleware: any after it sees only local calls. */
  readonly middleware: Middleware = async (validated, context, next) => {
    // A worker that sent its own job back to the queue would wait for itself.
    const isOwnJob = validated.via === this.#queue.qualifiedName;
    if (isOwnJob || !this.#isRemote(context.tool)) return next();
    const state: unknown = await this.#options.shareState?.(context);
    if (this.#closed) throw new Error('The ToolQueue has been closed.');
    context.signal.throwIfAborted();
    const call = new RemoteCall(this.#queue, encodeJob(validated, context, state), context);
    const result = context.handOver(call).finally(() => this.#calls.delete(call.jobId));
    this.#calls.set(call.jobId, { call, answered: result });
    return result;
  };

  /** Takes no more calls, waits until those in progress are answered, and disconnects. */
  close(): Promise<void> {
    return (this.#closed ??= this.#disconnect());
  }

  async #disconnect(): Promise<void> {
    await Promise.all([...this.#calls.values()].map(({ answered }) => answered));
    for (const part of [this.#queue, this.#events]) {
      // While Redis is down, BullMQ's own `close` waits for it for ever. A forced one does not.
      const disconnected = backendOf(part).close(true);
      part.close().catch(() => {});
      await disconnected;
    }
  }
}
