interface IoRedisClient {
  defineCommand: unknown;
  eval(script: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
}

interface NodeRedisClient {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

/** A client of `ioredis` or `redis`, described by shape so that neither has to be installed. */
export type RedisClient = IoRedisClient | NodeRedisClient;

export function assertClient(client: RedisClient, user: string): void {
  if (typeof client?.eval === 'function') return;
  throw new TypeError(`${user} needs a client of ioredis or redis, not a URL or promise.`);
}

/** Runs a Lua script on one key, which makes it atomic and lets a cluster route it. */
export function runScript(
  client: RedisClient,
  script: string,
  key: string,
  args: string[],
): Promise<unknown> {
  return 'defineCommand' in client
    ? client.eval(script, 1, key, ...args)
    : client.eval(script, { keys: [key], arguments: args });
}
