import { setTimeout as delay } from 'node:timers/promises';
import { ProtocolError } from '@modelcontextprotocol/client';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord } from '../../extend';
import { Connection } from './connection';
import { LostSession } from './failures';
import type { McpClient } from './options';

const MAX_TOOLS = 10_000;
const MAX_PAGES = 1_000;
/** The pause between readings, for a server that announces a change during each. */
const PAUSE_MS = 250;
/** After a reading has failed, only a call tries again sooner. */
const RETRY_MS = 5_000;
/** Stands in for a `ttlMs` of 0, the SDK's default, which would mean reading the list before every call. */
const DEFAULT_TTL_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Lets any page through. The SDK's own schema would refuse a whole page for one bad tool. */
const ANY_PAGE: StandardSchemaV1 = {
  '~standard': { version: 1, vendor: 'toolbind', validate: (value) => ({ value }) },
};

/** One import of a client's tools. Several share the client's one list. */
export interface Follower {
  /** Gets the whole list, unchecked, each time that it has been read. */
  update(tools: readonly unknown[]): void;
  /** The server's changes cannot be followed, for this reason. */
  fail(cause: unknown): void;
}

const lists = new WeakMap<McpClient, ServerList>();

/** Keeps up with the tools that one client's server lists. */
export class ServerList {
  readonly followers = new Set<Follower>();
  readonly connection: Connection;
  /** Counts the reasons there have been to read the list. */
  #wanted = 0;
  /** What `#wanted` was when the last successful reading began. */
  #known = 0;
  #reading: Promise<void> | undefined;
  #following: Promise<void> | undefined;
  /** A change was announced during the last reading. */
  #wasOvertaken = false;
  /** Someone has looked at the tools since the last reading. A list that nobody uses is not polled. */
  #wasUsed = false;
  #failedAt: number | undefined;
  #expiry: NodeJS.Timeout | undefined;
  /** The transport on which the server has been asked to announce changes. */
  #subscribedOn: McpClient['transport'];

  private constructor(private readonly client: McpClient) {
    const follow = () => (this.#wanted++, this.#follow());
    this.connection = new Connection(client, {
      onListChanged: () => void follow(),
      onGap: () => void this.#wanted++,
      onConnected: follow,
    });
  }

  static of(client: McpClient): ServerList {
    if (!lists.has(client)) lists.set(client, new ServerList(client));
    return lists.get(client)!;
  }

  reload(): Promise<void> {
    this.#wanted++;
    return this.catchUp();
  }

  /** Resolves when the server can be called, and the followers have every change known so far. */
  async catchUp(): Promise<void> {
    await this.connection.open();
    const wanted = this.#wanted;
    while (this.#known < wanted) {
      await (this.#reading ??= this.#read().finally(() => (this.#reading = undefined)));
    }
  }

  /** Someone looks at the tools, and cannot wait. If they may be stale, they are read for the next look. */
  touch(): void {
    this.#wasUsed = true;
    if (this.#known >= this.#wanted || !this.client.transport) return;
    if (Date.now() - (this.#failedAt ?? 0) >= RETRY_MS) void this.#follow();
  }

  #expire(): void {
    this.#wanted++;
    if (this.#wasUsed) this.touch();
  }

  /** Reads until the server falls quiet. A flood of announcements only moves the goal. */
  #follow(): Promise<void> {
    const readAll = async () => {
      do await this.catchUp();
      while (this.#known < this.#wanted);
    };
    return (this.#following ??= readAll()
      .catch((error: unknown) => {
        // One report is enough for a server that stays down.
        if (this.#failedAt === undefined) this.#fail(error);
        this.#failedAt = Date.now();
      })
      .finally(() => (this.#following = undefined)));
  }

  async #read(): Promise<void> {
    const { client, connection } = this;
    if (this.#wasOvertaken) await delay(PAUSE_MS);
    await connection.open();
    const unheard = await this.#subscribe();
    let wanted = this.#wanted;
    const { tools, ttlMs } = await readPages(client).catch(async (error: unknown) => {
      if (!(error instanceof LostSession)) throw error;
      await connection.open();
      wanted = this.#wanted;
      return readPages(client);
    });
    this.#known = wanted;
    this.#wasOvertaken = this.#wanted > wanted;
    [this.#wasUsed, this.#failedAt] = [false, undefined];
    clearTimeout(this.#expiry);
    // With announcements, only a time that the server has really chosen is a reason to read again.
    const isAnnounced = client.getServerCapabilities()?.tools?.listChanged === true;
    const lifetime = ttlMs === 0 && !isAnnounced ? DEFAULT_TTL_MS : ttlMs;
    if (lifetime > 0 && lifetime <= LONGEST_TIMER_MS) {
      this.#expiry = setTimeout(() => this.#expire(), lifetime).unref();
    }
    for (const follower of this.followers) follower.update(tools);
    // A failed subscription is reported only after a good reading: a server that is down fails both.
    if (unheard) this.#fail(unheard);
  }

  /** A server of 2026-07-28 announces changes only to those who ask. Gives the reason if that fails. */
  async #subscribe(): Promise<unknown> {
    const { client } = this;
    if (this.#subscribedOn === client.transport || client.getProtocolEra() !== 'modern') return;
    if (!client.getServerCapabilities()?.tools?.listChanged) return;
    try {
      const { closed } = await client.listen({ toolsListChanged: true });
      this.#subscribedOn = client.transport;
      void closed.then(() => {
        this.#subscribedOn = undefined;
        // Pause before subscribing again: the server may be restarting, or may end every subscription.
        this.#wasOvertaken = true;
        this.#expire();
      });
      return undefined;
    } catch (error) {
      // A server that has said no is not asked again.
      if (error instanceof ProtocolError) this.#subscribedOn = client.transport;
      return error;
    }
  }

  #fail(cause: unknown): void {
    if (!this.client.transport) return;
    for (const follower of this.followers) follower.fail(cause);
  }
}

/** The whole list, and for how long the server says that it holds: `Infinity` if it does not say. */
async function readPages(client: McpClient): Promise<{ tools: unknown[]; ttlMs: number }> {
  const list = { tools: [] as unknown[], ttlMs: Infinity };
  if (!client.getServerCapabilities()?.tools) return list;
  const cursors = new Set<string>();
  let cursor: string | undefined;
  while (cursors.size < MAX_PAGES) {
    const page = await readPage(client, cursor);
    list.tools = list.tools.concat(page.tools);
    if (list.tools.length > MAX_TOOLS) throw new Error(`It lists over ${MAX_TOOLS} tools.`);
    if (typeof page.ttlMs === 'number') list.ttlMs = Math.min(list.ttlMs, Math.max(0, page.ttlMs));
    if (typeof page.nextCursor !== 'string') return list;
    cursor = page.nextCursor;
    // An empty cursor is followed once. It is valid, but many servers mean by it that there is no more.
    if (cursor === '' && cursors.has('')) return list;
    if (cursors.has(cursor)) throw new Error('Its pages go round in a circle.');
    cursors.add(cursor);
  }
  throw new Error(`Its list has over ${MAX_PAGES} pages.`);
}

async function readPage(client: McpClient, cursor: string | undefined) {
  const params = cursor === undefined ? {} : { cursor };
  const page: unknown = await client
    .request({ method: 'tools/list', params }, ANY_PAGE)
    .catch((error: unknown) => {
      if (cursor === '' && error instanceof ProtocolError) return { tools: [] };
      throw error;
    });
  if (!isRecord(page) || !Array.isArray(page.tools)) throw new Error('It sent no list of tools.');
  return page as { tools: unknown[]; nextCursor?: unknown; ttlMs?: unknown };
}
