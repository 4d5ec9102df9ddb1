import type { IRedisClient } from 'bullmq';

/** The connection behind a queue, a worker or an event listener. */
interface Backend {
  readonly client: Promise<IRedisClient>;
  close(force: boolean): Promise<void>;
}

/** BullMQ 6 has a method for it. BullMQ 5 keeps the same members in a protected field. */
export function backendOf(part: { getBackend?: () => Backend }): Backend {
  return part.getBackend?.() ?? (part as { connection: Backend }).connection;
}
