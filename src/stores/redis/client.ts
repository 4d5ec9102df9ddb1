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

/** Runs a Lua script, which makes it atomic. A cluster routes it by its keys. */
export function runScript(
  client: RedisClient,
  script: string,
  keys: string[],
  args: string[],
): Promise<unknown> {
  return 'defineCommand' in client
    ? client.eval(script, keys.length, ...keys, ...args)
    : client.eval(script, { keys, arguments: args });
}
