import type { IRedisClient } from 'bullmq';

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
  /** The JSON of the call's result with its `ran`, once the call has really ended. */
  result: string;
}

const COMMAND = 'toolbindTicket1';

/** ARGV: `create` or `update`, then pairs of field and value. */
const SCRIPT = `
  if ARGV[1] ~= 'create' and redis.call('EXISTS', KEYS[1]) == 0 then return {} end
  for at = 2, #ARGV, 2 do
    redis.call(ARGV[at] == 'owner' and 'HSETNX' or 'HSET', KEYS[1], ARGV[at], ARGV[at + 1])
  end
  redis.call('PEXPIRE', KEYS[1], ${LIFETIME_MS})
  return redis.call('HMGET', KEYS[1], 'owner', 'lease', 'beat', 'stop', 'result')`;

const prepared = new WeakSet<IRedisClient>();

/**
 * What a caller and a worker agree on about one job. BullMQ delivers a job at least once, and
 * again when it stalls, so the right to run it is taken here. Without its ticket a job is void.
 */
export class Ticket {
  private readonly key: string;

  constructor(
    private readonly client: IRedisClient,
    jobId: string,
  ) {
    // Outside the queue's keys, where `removeOrphanedJobs` would take it for a job.
    this.key = `toolbind:ticket:${jobId}`;
    if (prepared.has(client)) return;
    client.defineCommand(COMMAND, { numberOfKeys: 1, lua: SCRIPT });
    prepared.add(client);
  }

  async create(): Promise<void> {
    await this.client.runCommand(COMMAND, [this.key, 'create', 'stop', '']);
  }

  /** Sets fields and gives them all, in one atomic step. Gives nothing if the ticket is gone. */
  async update(changes: Partial<TicketFields>): Promise<TicketFields | undefined> {
    const args = [this.key, 'update', ...Object.entries(changes).flat()];
    const values = (await this.client.runCommand(COMMAND, args)) as (string | null)[];
    if (values.length === 0) return undefined;
    const [owner, lease, beat, stop, result] = values.map((value) => value || '');
    return { owner, lease, beat, stop, result } as TicketFields;
  }

  /** Best effort: a ticket expires anyway. */
  discard(): void {
    this.client.del(this.key).catch(() => {});
  }
}
