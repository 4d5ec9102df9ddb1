import { setTimeout as delay } from 'node:timers/promises';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord } from '../../extend';
import type { McpClient } from './options';

const MAX_TOOLS = 10_000;
const MAX_PAGES = 1_000;
/** Between readings, for a server that announces a change during each. */
const PAUSE_MS = 250;

/** The SDK's own schema would refuse a whole page for one bad tool. */
const ANY_PAGE: StandardSchemaV1 = {
  '~standard': { version: 1, vendor: 'toolbind', validate: (value) => ({ value }) },
};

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
  /** Counts the reasons there have been to read the list. */
  #wanted = 0;
  /** What `#wanted` was when the last successful reading began. */
  #known = 0;
  #reading: Promise<void> | undefined;
  #isFollowing = false;
  /** A change was announced during the last reading. */
  #wasOvertaken = false;
  #transport: McpClient['transport'];
  #mustSubscribe = false;

  private constructor(private readonly client: McpClient) {}

  static of(client: McpClient): ServerList {
    if (!lists.has(client)) lists.set(client, new ServerList(client));
    return lists.get(client)!;
  }

  reload(): Promise<void> {
    this.#wanted++;
    return this.catchUp();
  }

  /** Resolves when the followers have every change that has been announced so far. */
  async catchUp(): Promise<void> {
    this.#watchTransport();
    const wanted = this.#wanted;
    while (this.#known < wanted) {
      await (this.#reading ??= this.#read().finally(() => (this.#reading = undefined)));
    }
  }

  /** Not `setNotificationHandler`, which would replace the application's own handler. */
  #watchTransport(): void {
    const { transport } = this.client;
    if (!transport) throw new Error('The MCP client is not connected.');
    if (transport === this.#transport) return;
    this.#transport = transport;
    this.#mustSubscribe = true;
    this.#wanted++;
    const { onmessage } = transport;
    transport.onmessage = (message, extra) => {
      onmessage?.(message, extra);
      if ('method' in message && message.method === 'notifications/tools/list_changed') {
        void this.#follow();
      }
    };
  }

  /** Reads until the server falls quiet. A flood of announcements only moves the goal. */
  async #follow(): Promise<void> {
    this.#wanted++;
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    try {
      while (this.#known < this.#wanted) await this.catchUp();
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#isFollowing = false;
    }
  }

  async #read(): Promise<void> {
    if (this.#wasOvertaken) await delay(PAUSE_MS);
    if (this.#mustSubscribe) await this.#subscribe();
    const wanted = this.#wanted;
    const tools = await readPages(this.client);
    this.#known = wanted;
    this.#wasOvertaken = this.#wanted > wanted;
    for (const follower of this.followers) follower.update(tools);
  }

  /** A server of 2026-07-28 announces changes only to those who ask. */
  async #subscribe(): Promise<void> {
    const { client } = this;
    this.#mustSubscribe = false;
    if (client.getProtocolEra() !== 'modern') return;
    if (!client.getServerCapabilities()?.tools?.listChanged) return;
    try {
      const { closed } = await client.listen({ toolsListChanged: true });
      // Changes may go unheard from then on, so the next call subscribes and reads again.
      void closed.then(() => {
        this.#mustSubscribe = true;
        this.#wanted++;
      });
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(cause: unknown): void {
    if (!this.client.transport) return;
    for (const follower of this.followers) follower.fail(cause);
  }
}

async function readPages(client: McpClient): Promise<unknown[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  let tools: unknown[] = [];
  let cursor: string | undefined;
  for (let count = 0; count < MAX_PAGES; count++) {
    const params = cursor === undefined ? {} : { cursor };
    const page: unknown = await client.request({ method: 'tools/list', params }, ANY_PAGE);
    if (!isRecord(page) || !Array.isArray(page.tools)) throw new Error('It sent no list of tools.');
    tools = tools.concat(page.tools);
    if (tools.length > MAX_TOOLS) throw new Error(`It lists over ${MAX_TOOLS} tools.`);
    if (typeof page.nextCursor !== 'string') return tools;
    cursor = page.nextCursor;
  }
  throw new Error(`Its list has over ${MAX_PAGES} pages.`);
}
