import type { Journal } from '../../extend';
import { retentionOf } from '../journal-retention';
import { assertClient, type RedisClient, runScript } from './run-script';

export interface RedisJournalOptions {
  /** How long a batch is kept after its last change. Default: 7 days. */
  retentionMs?: number;
  /** Put before every key. Default: `toolbind:journal:`. */
  prefix?: string;
}

const NEEDS_BATCH = `
  if redis.call('EXISTS', KEYS[1]) == 0 then
    return redis.error_reply('ERR The journal has forgotten the batch.')
  end`;

const STORE = `
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
  redis.call('PEXPIRE', KEYS[1], ARGV[3])`;

/** A batch is one hash, so it expires or is evicted as a whole. ARGV: field, value, retention. */
const SCRIPTS = {
  create: `if redis.call('EXISTS', KEYS[1]) == 0 then ${STORE} end`,
  read: `return redis.call('HGETALL', KEYS[1])`,
  readFields: `return redis.call('HMGET', KEYS[1], unpack(ARGV))`,
  claim: `${NEEDS_BATCH}
    if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then ${STORE} end
    return redis.call('HGET', KEYS[1], ARGV[1])`,
  write: `${NEEDS_BATCH} ${STORE}`,
};

/** A journal that processes share through Redis. It never connects or closes the client. */
export class RedisJournal implements Journal {
  readonly #client: RedisClient;
  readonly #prefix: string;
  readonly #retention: string;

  /** `client` is your `ioredis` or `redis` client. */
  constructor(client: RedisClient, options: RedisJournalOptions = {}) {
    const { prefix = 'toolbind:journal:' } = options;
    assertClient(client, 'RedisJournal');
    this.#client = client;
    this.#prefix = prefix;
    this.#retention = String(retentionOf(options));
  }

  async create(key: string, field: string, value: string): Promise<void> {
    await this.#run('create', key, field, value, this.#retention);
  }

  async read(key: string): Promise<Record<string, string> | undefined> {
    const flat = ((await this.#run('read', key)) as unknown[]).map(String);
    const pairs = flat.flatMap((name, at) =>
      at % 2 === 0 ? [[name, flat[at + 1]!] as const] : [],
    );
    return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
  }

  async readFields(key: string, fields: readonly string[]): Promise<(string | undefined)[]> {
    if (fields.length === 0) return [];
    const values = (await this.#run('readFields', key, ...fields)) as (string | Buffer | null)[];
    return values.map((value) => value?.toString());
  }

  async claim(key: string, field: string, value: string): Promise<string> {
    return String(await this.#run('claim', key, field, value, this.#retention));
  }

  async write(key: string, field: string, value: string): Promise<void> {
    await this.#run('write', key, field, value, this.#retention);
  }

  #run(script: keyof typeof SCRIPTS, key: string, ...args: string[]): Promise<unknown> {
    return runScript(this.#client, SCRIPTS[script], this.#prefix + key, args);
  }
}
