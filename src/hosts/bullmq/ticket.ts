import * as bullmq from 'bullmq';
import type { IRedisClient, Queue, Worker } from 'bullmq';

/** How often caller and worker each look at the ticket of a call in progress. */
export const CHECK_MS = 250;
/** A ticket that nobody has looked at for so long has lost its caller. */
const LIFETIME_MS = 30_000;

/** The `owner` of a ticket whose call was taken back. */
export const CALLER = 'caller';

/** Each is empty until it is set. */
export interface TicketFields {
  /** Who took the call first: a worker to run it, or the caller to withdraw it. Never changes. */
  owner: string;
  /** The milliseconds of silence after which the worker may be taken for dead. */
  lease: string;
  /** Changes for as long as the worker is at work. */
  beat: string;
  /** Why the caller has given up. */
  stop: '' | 'timeout' | 'aborted';
  /** The JSON of the call's result, once the call has really ended. */
  result: string;
  /** The JSON of whether its tool ran. It is set together with `result`. */
  ran: string;
}

const COMMAND = 'toolbindTicket3';

/** ARGV: `create`, `update` or `withdraw`, then pairs of field and value. */
const SCRIPT = `
  if ARGV[1] ~= 'create' and redis.call('EXISTS', KEYS[1]) == 0 then return {} end
  for at = 2, #ARGV, 2 do
    redis.call(ARGV[at] == 'owner' and 'HSETNX' or 'HSET', KEYS[1], ARGV[at], ARGV[at + 1])
  end
  if ARGV[1] ~= 'withdraw' then redis.call('PEXPIRE', KEYS[1], ${LIFETIME_MS}) end
  return redis.call('HMGET', KEYS[1], 'owner', 'lease', 'beat', 'stop', 'result', 'ran')`;

const prepared = new WeakSet<IRedisClient>();

/**
 * What a caller and a worker agree on about one job. BullMQ delivers a job at least once, and
 * again when it stalls, so the right to run it is taken here. Without its ticket a job is void.
 */
export class Ticket {
  private constructor(
    private readonly client: IRedisClient,
    private readonly key: string,
  ) {}

  /** The ticket of a job of this version. Waits for the connection. */
  static async of(
    side: Pick<Queue | Worker, 'getBackend' | 'toKey'>,
    jobId: string,
    version: number,
  ): Promise<Ticket> {
    const client = await backendOf(side).client;
    if (!prepared.has(client)) client.defineCommand(COMMAND, { numberOfKeys: 1, lua: SCRIPT });
    prepared.add(client);
    // The key is the job's with a suffix, which BullMQ's `removeOrphanedJobs` leaves alone.
    const key = version === 1 ? `toolbind:ticket:${jobId}` : side.toKey(`${jobId}:ticket`);
    return new Ticket(client, key);
  }

  async create(): Promise<void> {
    await this.client.runCommand(COMMAND, [this.key, 'create', 'stop', '']);
  }

  /** Sets fields and gives them all, in one atomic step. Gives nothing if the ticket is gone. */
  update(changes: Partial<TicketFields>): Promise<TicketFields | undefined> {
    return this.#run('update', changes);
  }

  /**
   * Takes the call back for a caller that is gone, and says whether no worker is running it, or has. This does
   * not prolong the ticket, so that of a dead worker runs out.
   */
  async withdraw(): Promise<boolean> {
    const fields = await this.#run('withdraw', { owner: CALLER });
    return !fields || fields.owner === CALLER || fields.ran === 'false';
  }

  async #run(mode: string, changes: Partial<TicketFields>): Promise<TicketFields | undefined> {
    const args = [this.key, mode, ...Object.entries(changes).flat()];
    const values = (await this.client.runCommand(COMMAND, args)) as (string | null)[];
    if (values.length === 0) return undefined;
    const [owner, lease, beat, stop, result, ran] = values.map((value) => value || '');
    return { owner, lease, beat, stop, result, ran } as TicketFields;
  }

  /** Best effort: a ticket expires anyway. */
  discard(): void {
    this.client.del(this.key).catch(() => {});
  }
}

/** No write is expected to be with a worker for longer. */
const LAST_JOB_MS = 24 * 60 * 60 * 1000;

/** The id of a write's last job, under its `context.idempotencyKey`, for when its caller has died. */
export function lastJobOf(queue: Pick<Queue, 'getBackend' | 'toKey'>, idempotencyKey: string) {
  const { client } = backendOf(queue);
  // It has a suffix, as a ticket's key has.
  const key = queue.toKey(`${idempotencyKey}:job`);
  return {
    get: async () => (await client).get(key),
    set: async (jobId: string) => (await client).set(key, jobId, { PX: LAST_JOB_MS }),
    /** Best effort: it expires anyway. */
    discard: () => void client.then((redis) => redis.del(key)).catch(() => {}),
  };
}

/** The connection behind a queue, a worker or an event listener. */
interface Backend {
  readonly client: Promise<IRedisClient>;
  close(force: boolean): Promise<void>;
}

/** BullMQ 6 has a method for it. BullMQ 5 keeps the same members in a protected field. */
export function backendOf(part: { getBackend?: () => Backend }): Backend {
  return part.getBackend?.() ?? (part as { connection: Backend }).connection;
}

/** Refuses BullMQ 6's Postgres backends, since a ticket is kept by a Redis script. */
export function assertRedisBackend(user: string): void {
  const { getDefaultBackendFactory, createPostgresBackend, createPostgresRelayBackend } =
    bullmq as Partial<typeof bullmq>;
  const factory: unknown = getDefaultBackendFactory?.();
  if (!factory || (factory !== createPostgresBackend && factory !== createPostgresRelayBackend))
    return;
  throw new TypeError(
    `${user} needs BullMQ on Redis, and its default backend is Postgres. Remove ` +
      'setDefaultBackendFactory(), and give createPostgresBackend to your other queues one by one.',
  );
}
