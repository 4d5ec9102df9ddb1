import type { Added, Journal, JournalEntry, JournalQuery, StoredEntry } from '../../extend';
import { JournalError } from '../../index';
import { checkStoreOptions, keepMsOf, retentionOf } from '../store-options';
import { assertClient, type RedisClient, runScript } from './client';
import { SCRIPTS } from './journal-scripts';

/** Options of a `RedisJournal`. */
export interface RedisJournalOptions {
  /** How long a batch is kept once its last call has ended. Default: 7 days. */
  retentionMs?: number;
  /** Put before every key. Default: `toolbind:journal:`. */
  prefix?: string;
  /**
   * Takes a Redis that has no append-only file, or that evicts keys. A write can then run twice after
   * a restart, or when memory is short. Default: false.
   */
  acceptLoss?: boolean;
}

/**
 * A journal that processes share through Redis. It never connects or closes the client. On a cluster,
 * all its keys are on one node.
 */
export class RedisJournal implements Journal {
  readonly #client: RedisClient;
  readonly #prefix: string;
  readonly #retentionMs: number;
  readonly #acceptsLoss: boolean;
  /** Undefined until the server has passed its check. */
  #mayBeCluster: boolean | undefined;

  /** `client` is your `ioredis` or `redis` client. */
  constructor(client: RedisClient, options: RedisJournalOptions = {}) {
    assertClient(client, 'RedisJournal');
    checkStoreOptions('RedisJournal', options, ['retentionMs', 'prefix', 'acceptLoss']);
    this.#client = client;
    this.#prefix = options.prefix ?? 'toolbind:journal:';
    this.#retentionMs = retentionOf(options);
    this.#acceptsLoss = options.acceptLoss === true;
  }

  async add(entries: readonly JournalEntry[], olderKey?: string): Promise<Added | undefined> {
    const mayBeCluster = this.#mayBeCluster ?? (await this.#checkServer());
    // On a cluster the older key may be on another node, where the script cannot look.
    if (olderKey !== undefined && mayBeCluster && (await this.readOlder(olderKey)))
      return undefined;
    const older = olderKey === undefined || mayBeCluster ? [] : [this.#prefix + olderKey];
    const args = entries.flatMap((entry) => this.#argumentsOf(entry));
    const [sequence, othersWait] = (await this.#run('add', args, older)) as unknown[];
    return sequence === undefined
      ? undefined
      : { sequence: Number(sequence), othersWait: Number(othersWait) === 1 };
  }

  async replace(entry: JournalEntry): Promise<boolean> {
    return Number(await this.#run('replace', this.#argumentsOf(entry))) === 1;
  }

  async get(ref: string): Promise<StoredEntry | undefined> {
    return entriesOf(await this.#run('get', [ref]))[0];
  }

  async read(batch: string): Promise<StoredEntry[]> {
    return entriesOf(await this.#run('read', [batch]));
  }

  async list(query: JournalQuery): Promise<StoredEntry[]> {
    const entries: StoredEntry[] = [];
    for (let from = query.after ?? 0; from >= 0 && entries.length < query.limit;) {
      const asked = JSON.stringify({ ...query, limit: query.limit - entries.length });
      const found = (await this.#run('list', [asked, String(from)])) as unknown[];
      from = Number(found.pop());
      entries.push(...entriesOf(found));
    }
    return entries;
  }

  async renew(refs: readonly string[], dueInMs: number): Promise<void> {
    await this.#run('renew', [String(dueInMs), ...refs]);
  }

  async remembersSince(): Promise<number> {
    if (this.#acceptsLoss) return Infinity;
    return (Number(await this.#run('time', [])) + 1) * 1000 - this.#retentionMs;
  }

  async readOlder(olderKey: string): Promise<Record<string, string> | undefined> {
    const found = await runScript(this.#client, SCRIPTS.readOlder, [this.#prefix + olderKey], []);
    const fields = pairsOf(found as unknown[]);
    return fields.length > 0 ? Object.fromEntries(fields) : undefined;
  }

  /** Throws if the server could lose a record. Says whether it may be part of a cluster. */
  async #checkServer(): Promise<boolean> {
    const info = String(await this.#run('info', []));
    const valueOf = (name: string) => new RegExp(`^${name}:(.*?)\\r?$`, 'm').exec(info)?.[1];
    const evicts = Number(valueOf('maxmemory')) > 0 && valueOf('maxmemory_policy') !== 'noeviction';
    const problem = [
      info === '' && 'does not allow INFO, which would show whether it keeps its data. Allow it',
      valueOf('aof_enabled') !== '1' && 'forgets records when it restarts. Set "appendonly yes"',
      evicts && 'evicts keys when its memory is full. Set "maxmemory-policy noeviction"',
    ].find(Boolean);
    if (problem && !this.#acceptsLoss) {
      throw new JournalError(
        'unsafe_store',
        `This Redis ${problem}, or write new RedisJournal(client, { acceptLoss: true }) if a write may run twice.`,
      );
    }
    return (this.#mayBeCluster = valueOf('cluster_enabled') !== '0');
  }

  #argumentsOf(entry: JournalEntry): [columns: string, body: string] {
    const { body, keep: _keep, ...columns } = entry;
    return [
      JSON.stringify({ ...columns, keepMs: keepMsOf(entry, this.#retentionMs) ?? undefined }),
      body,
    ];
  }

  #run(script: keyof typeof SCRIPTS, args: string[], moreKeys: string[] = []): Promise<unknown> {
    return runScript(this.#client, SCRIPTS[script], [`${this.#prefix}{calls}`, ...moreKeys], args);
  }
}

const pairsOf = (flat: readonly unknown[]) =>
  flat.flatMap((item, at) => (at % 2 === 0 ? [[String(item), String(flat[at + 1])] as const] : []));

function entriesOf(found: unknown): StoredEntry[] {
  const [now, ...flat] = found as unknown[];
  return pairsOf(flat).map(([columns, body]) => {
    const { ref, revision, sequence, createdAt, updatedAt, dueAt } = JSON.parse(
      columns,
    ) as StoredEntry;
    const isDue = dueAt !== undefined && dueAt <= Number(now);
    return { ref, revision, body, sequence, createdAt, updatedAt, dueAt, isDue };
  });
}
