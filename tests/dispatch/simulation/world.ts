// Several dispatchers over one store, on a fake clock, with everything going wrong that can.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Dispatcher,
  ExecutionMode,
  MemoryJournal,
  MemoryLocks,
  Refusal,
  ToolInfo,
  ToolRegistry,
  UnknownOutcomeError,
} from 'toolbind';
import { through } from '../journal/shop';

const TIMEOUT_MS = 3_000;
const LEASE_MS = 10_000;

const transactions = new AsyncLocalStorage();

export const sleep = (ms) => new Promise((wake) => (ms > 0 ? setTimeout(wake, ms) : wake()));
const never = () => new Promise(() => {});

/** A seeded source of choices (mulberry32). */
export function dice(seed) {
  const next = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  return { below, chance: (p) => next() < p, pick: (...all) => all[below(all.length)] };
}

/** What really happened, beside the store in which toolbind keeps what it believes. */
export class World {
  /** Each write that took effect, in order: its tool, tag, key and user. */
  effects = [];
  /** By key, how often a tool was entered, and how many of those methods may still take effect. */
  entries = new Map();
  /** By `ref`, each record as it was last stored. */
  stored = new Map();
  transitions = new Set();
  log = [];
  /** How likely each fault is. */
  trouble;
  onEffect = () => {};
  #clock = 0;
  #journal = new MemoryJournal();
  #locks = new MemoryLocks();
  #receipts = new Map();
  /** By key, how often the outside system has said "not run". That voids requests on their way. */
  #fences = new Map();

  constructor(roll) {
    this.roll = roll;
    this.trouble = roll.pick(0, 0.01, 0.03, 0.08);
    this.has = { locks: roll.chance(0.5), middleware: roll.chance(0.5) };
  }

  /** A count that orders events, also within one millisecond. */
  tick(...event) {
    this.log.push([Date.now(), ...event]);
    return ++this.#clock;
  }

  effectOf = (key) => this.effects.find((effect) => effect.key === key);

  startProcess(name) {
    const process = { name, isDead: false, wakesAt: 0, locks: new Set() };
    /** Whatever the process does in the outside world waits here while it is stalled or dead. */
    process.awake = async (ms = 0) => {
      await sleep(ms);
      while (process.wakesAt > Date.now()) await sleep(process.wakesAt - Date.now());
      if (process.isDead) await never();
    };
    process.kill = () => {
      process.isDead = true;
      for (const entry of this.entries.values()) entry.atWork.delete(process);
      setTimeout(() => process.locks.forEach((lock) => lock.release()), LEASE_MS);
    };
    process.dispatcher = new Dispatcher({
      registry: this.#toolsOf(process),
      journal: through(this.#journal, (...sent) => this.#askStore(process, ...sent)),
      locks: this.has.locks ? this.#locksOf(process) : undefined,
      transactions: this.#transactionsOf(process),
      ...{ timeoutMs: TIMEOUT_MS, expiresInMs: 20_000, principal: (user) => user },
      ...this.#hooksOf(process),
    });
    return process;
  }

  #isTrouble = (times = 1) => this.roll.chance(this.trouble * times);

  #delay = () =>
    this.#isTrouble(0.3) ? this.roll.pick(4_000, 7_000) : this.roll.pick(0, 0, 1, 30);

  async #askStore(process, method, send, given) {
    await process.awake();
    await sleep(this.#delay());
    if (this.#isTrouble(0.5)) throw new Error('The request was lost.');
    const asked = send();
    if (method === 'add' || method === 'replace') {
      if (await asked) for (const entry of [given].flat()) this.#noteStored(process, entry);
    }
    const answer = await asked;
    await process.awake(this.#delay());
    if (this.#isTrouble(0.5)) throw new Error('The answer was lost.');
    return answer;
  }

  #noteStored(process, { ref, body }) {
    const record = JSON.parse(body);
    if (!record.status) return;
    const before = this.stored.get(ref);
    const from = before?.status ?? 'waiting';
    if (from !== record.status) this.transitions.add(`${from} > ${record.status}`);
    const { status, sameAs, isRetryable, result } = record;
    const at = this.tick(
      process.name,
      'stores',
      record.id,
      status,
      { sameAs, isRetryable },
      result?.text,
    );
    // Effects are told apart by a record's first key. It may take over another's, with a `once` key.
    const { key, addedAt = at } = before ?? record;
    this.stored.set(ref, { ...record, ref, key, changedAt: at, addedAt });
  }

  #locksOf(process) {
    const acquire = async (key, signal) => {
      await process.awake(this.#delay());
      const lock = await this.#locks.acquire(key, signal);
      if (process.isDead) void lock.release();
      process.locks.add(lock);
      await process.awake();
      return { release: () => process.awake().then(lock.release) };
    };
    return { acquire };
  }

  /** A transaction's effect is held back until its commit, which a settled receipt prevents. */
  #transactionsOf(process) {
    const run = async (receipt, work) => {
      const transaction = {};
      const text = await transactions.run(transaction, work, async () => true);
      await process.awake(this.#delay());
      if (this.#receipts.has(receipt) || this.#isTrouble(2)) throw new Error('No commit.');
      this.#receipts.set(receipt, text);
      transaction.onCommit();
      await process.awake(this.#delay());
      if (this.#isTrouble(2)) throw new Error('The answer to COMMIT was lost.');
    };
    const settle = async (receipt) => {
      await process.awake(this.#delay());
      if (this.#isTrouble()) throw new Error('The database is down.');
      if (!this.#receipts.has(receipt)) this.#receipts.set(receipt, undefined);
      return this.#receipts.get(receipt);
    };
    return { run, settle };
  }

  #hooksOf(process) {
    const meet = async () => {
      await process.awake(this.#delay());
      if (this.#isTrouble()) throw new Error('A hook failed.');
    };
    return {
      onError: (error) => this.tick(process.name, 'reports', error.message),
      authorize: async ({ name, arguments: { isLarge } }) => {
        await meet();
        if (isLarge || this.#isTrouble()) return 'Not allowed.';
        return name !== 'transfer' || { ask: 'Above the limit.' };
      },
      approve: ({ name }) => (name === 'tip' ? true : undefined),
      middleware: this.has.middleware
        ? async ({ name }, _context, next) => {
            await meet();
            // Few schedules get as far as a client's result, so it meets more trouble than most.
            if (name === 'print' && this.#isTrouble(30)) throw new Error('Middleware failed.');
            if (this.#isTrouble()) throw new Refusal('denied', 'Over the quota.');
            return next();
          }
        : [],
    };
  }

  #toolsOf(process) {
    const registry = ToolRegistry.of();
    const properties = { tag: { type: 'string' }, isLarge: { type: 'boolean' } };
    const add = (name, run, options, mode = ExecutionMode.Sequential) => {
      const info = new ToolInfo(name, 'A tool for a test.', { type: 'object', properties });
      registry.register(info.withExecutionMode(mode), run, options);
    };
    const write = (args, context) => this.#write(process, args, context);
    const reconcile = async (_args, { idempotencyKey: key }) => {
      await process.awake(this.#delay());
      if (this.#isTrouble(3)) return 'unknown';
      if (this.effectOf(key)) return { result: 'done' };
      this.#fences.set(key, (this.#fences.get(key) ?? 0) + 1);
      return 'not_run';
    };
    const script = async ({ tag }, { step }) => {
      for (const [at, name] of ['pay', 'find', 'refund', 'book'].entries()) {
        const result = await step(`${at}`, { name, arguments: { tag: `${tag}.${at}` } });
        if (result.status === 'pending') return 'paused';
      }
      return 'done';
    };
    add('find', () => process.awake(this.#delay()), {}, ExecutionMode.Parallel);
    add('pay', write);
    add('transfer', write);
    add('refund', write, { approval: true, lock: 'till' });
    add('tip', write, { approval: true });
    const underFirstKey = (args, { callId, state, tool }) => {
      const own = [...this.stored.values()].find(({ id }) => id === callId);
      const { key } = this.stored.get(own.sameAs) ?? own;
      return write(args, { idempotencyKey: key, state, tool });
    };
    add('cancel', underFirstKey, { once: () => 'the order' });
    add('charge', write, { reconcile });
    add('book', write, { transactional: true });
    add('print', () => {}, { external: true });
    add('script', script, { timeoutMs: 8_000 });
    return registry;
  }

  /** It ignores its signal, as most methods do. */
  async #write(process, { tag, isLarge }, { idempotencyKey: key, state, tool: { name } }) {
    await process.awake();
    const entry = this.entries.get(key) ?? { name, count: 0, atWork: new Set() };
    this.entries.set(key, entry);
    entry.count++;
    entry.atWork.add(process);
    this.tick(process.name, 'enters', tag);
    const fence = this.#fences.get(key);
    const takeEffect = () => {
      const effect = {
        name,
        tag,
        key,
        isLarge,
        user: state,
        at: this.tick(process.name, 'EFFECT', tag),
      };
      this.onEffect(effect);
      this.effects.push(effect);
    };
    const work = () => process.awake(this.#isTrouble(2) ? 4_000 : this.roll.pick(0, 20, 700));
    try {
      await work();
      const isLost = this.#isTrouble() || fence !== this.#fences.get(key);
      if (isLost) throw new UnknownOutcomeError('The request got no answer.');
      if (name !== 'book') takeEffect();
      await work();
      if (this.#isTrouble()) throw new UnknownOutcomeError('The request got no answer.');
      if (name === 'book') transactions.getStore().onCommit = takeEffect;
      return `did ${tag}`;
    } finally {
      entry.atWork.delete(process);
    }
  }
}
