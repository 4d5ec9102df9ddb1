import * as bullmq from 'bullmq';
import type { IRedisClient, Queue, Worker } from 'bullmq';

/** How often caller and worker each look at the ticket of a call in progress. */
export const CHECK_MS = 250;
/** A ticket that nobody has looked at for so long has lost its caller. */
const LIFETIME_MS = 30_000;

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

const COMMAND = 'toolbindTicket2';

/** ARGV: `create` or `update`, then pairs of field and value. */
const SCRIPT = `
  if ARGV[1] ~= 'create' and redis.call('EXISTS', KEYS[1]) == 0 then return {} end
  for at = 2, #ARGV, 2 do
    redis.call(ARGV[at] == 'owner' and 'HSETNX' or 'HSET', KEYS[1], ARGV[at], ARGV[at + 1])
  end
  redis.call('PEXPIRE', KEYS[1], ${LIFETIME_MS})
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
  async update(changes: Partial<TicketFields>): Promise<TicketFields | undefined> {
    const args = [this.key, 'update', ...Object.entries(changes).flat()];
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
