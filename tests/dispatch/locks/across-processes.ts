import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { useProcesses } from '../../stores/processes';
import { startProxy } from '../../support/postgres-proxy';
import { crash } from '../../support/redis-server';

/** Long enough that a busy machine is not taken for a frozen one. */
const LEASE_MS = 4_000;
/** Longer than a lease, and than the silence after which a process counts as dead. */
const STALL_MS = 6_000;
const SENDERS = 12;
const KEYS = [[], ['a'], [], ['b'], ['c'], ['a', 'b'], ['b', 'a']];

/** The `n`th batch of the traffic: two writes, of which one may need a yes, and may get a no. */
function batchOf(n) {
  const writes = [0, 1].map((place) => ({
    id: `${n}/${place}`,
    keys: KEYS[(n + place) % KEYS.length],
    asks: n % 4 === place,
  }));
  const chat = n % 9;
  return {
    writes,
    user: `user ${chat % 3}`,
    conversationId: `chat ${chat}`,
    isApproved: n % 3 > 0,
  };
}

/** A batch in a conversation of its own. Its first write has `traits`, and locks the key "a". */
const special = (name, traits) => ({
  writes: [
    { id: name, keys: ['a'], ...traits },
    { id: `behind ${name}`, keys: [] },
  ],
  ...{ user: 'ann', conversationId: name },
});

/** From the log: each write's starts and end, the decisions, and the pairs that shared a key at one time. */
function readLog(logFile) {
  const [starts, ended, running] = [[], new Set(), new Map()];
  const [approved, undecided, halted, overlaps] = [new Set(), new Set(), new Set(), []];
  for (const line of readFileSync(logFile, 'utf8').split('\n').slice(0, -1)) {
    const { event, id, pid, user, guards } = JSON.parse(line);
    if (event === 'yes') approved.add(id);
    if (event === 'halt') halted.add(pid);
    if (event === 'thaw') halted.delete(pid);
    // A write of a process that is dead or frozen loses its locks.
    for (const write of running.values()) if (halted.has(write.pid)) running.delete(write.id);
    if (event === 'end') {
      ended.add(id);
      running.delete(id);
    }
    if (event !== 'start') continue;
    if (!approved.has(id)) undecided.add(id);
    for (const other of running.values()) {
      const isShared = guards.some((guard) => other.guards.includes(guard));
      if (isShared) overlaps.push([other.id, id]);
    }
    starts.push({ id, pid, user });
    running.set(id, { id, pid, guards });
  }
  return { starts, ended, undecided, overlaps };
}

/**
 * Tests of a journal and locks in one `server`, which processes reach at `via.url` by `storeFile`.
 * `hasPool` if that gives a pool, which tools can fill. `clear` empties the store.
 */
export function acrossProcesses({ server, via = server, storeFile, hasPool, countLocks, clear }) {
  const startProcess = useProcesses();
  let logFile, proxy;
  beforeEach(async () => {
    writeFileSync((logFile = join(server.folder, 'writes.log')), '');
    proxy = await startProxy(via.url);
  });
  afterEach(() => proxy.close().then(clear));

  const log = (entry) => appendFileSync(logFile, `${JSON.stringify(entry)}\n`);
  const start = () =>
    startProcess(join(__dirname, 'writer.cjs'), {
      storeFile,
      url: proxy.url,
      logFile,
      leaseMs: LEASE_MS,
    });
  const until = async (condition) => {
    for (let tries = 0; !(await condition()); tries++) {
      if (tries === 600) throw new Error(`This never came true: ${condition}`);
      await sleep(100);
    }
  };

  /** Sends a batch. Gives, once its first write is running, the coming results. */
  async function enter(writer, batch) {
    const inside = writer.hear(`inside ${batch.writes[0].id}`);
    const results = writer.ask('dispatch', batch);
    expect(await Promise.race([inside, results])).toBe(true);
    return { results };
  }

  it('runs each write once, in order, decided and as its owner, whatever befalls processes and store', async () => {
    const writers = await Promise.all([start(), start(), start()]);
    const [batches, told, stolen] = [[], [], []];
    let turn = 0;
    let isOver = false;
    const anyWriter = () => writers[turn++ % 3];

    /** As a client and a supervisor would, until each call of the batch has a final result. */
    async function seeThrough(batch) {
      for (let ref, tries = 0; tries < 300; tries++) {
        const asked = ref && tries % 2 ? ['resume', ref, batch.user] : ['dispatch', batch];
        const results = await anyWriter().ask(...asked);
        // Its process has died, or the store is down.
        if (Array.isArray(results)) {
          told.push(...results);
          if (!results.some(({ retryable, status }) => retryable || status === 'pending'))
            return results;
          const paused = results.find(({ approval }) => approval);
          if (paused) ref = await decide(batch, paused);
          if (paused) continue;
        }
        await sleep(100);
      }
      throw new Error(`The batch ${batch.writes[0].id} never ended.`);
    }

    /** Once the call is decided, another user tries to run it. */
    async function decide(batch, { id, ref }) {
      if (batch.isApproved) log({ event: 'yes', id });
      await anyWriter().ask('decide', ref, batch.isApproved);
      stolen.push(await anyWriter().ask('resume', ref, 'bob'));
      stolen.push(await anyWriter().ask('dispatch', { ...batch, user: 'bob' }));
      return ref;
    }

    async function sender() {
      while (!isOver) {
        const batch = batchOf(batches.length);
        // Every fifth request arrives twice, at two processes.
        const copies = batches.push(batch) % 5 === 0 ? [batch, batch] : [batch];
        await Promise.all(copies.map(seeThrough));
      }
    }

    /** Lets `blow` fall while a write holds a key that the others need. Gives what a repeat is told. */
    async function underHolder(name, blow, traits = { hangs: true }) {
      const passed = batches.length + 2 * SENDERS;
      await until(() => batches.length >= passed);
      const [batch, index] = [special(name, traits), turn % 3];
      batches.push(batch);
      const writer = writers[index];
      const { results } = await enter(writer, batch);
      const replace = async () => void (writers[index] = await start());
      await blow({ ...writer, replace, batch, other: writers[(index + 1) % 3] });
      told.push(...((await results) ?? []));
      return (await seeThrough(batch)).map(({ ran }) => ran);
    }

    async function mishaps() {
      const killed = await underHolder('killed', async ({ child, replace }) => {
        log({ event: 'halt', pid: child.pid });
        await crash(child).then(replace);
      });
      expect(killed).toEqual(['unknown', false]);

      const ended = await underHolder('ended', async ({ child, hear, ask, exited, replace }) => {
        child.kill('SIGTERM');
        await hear('draining');
        void ask('goOn');
        await exited;
        expect(child.exitCode).toBe(0);
        await replace();
      });
      expect(ended[0]).toBe(true);

      if (hasPool) {
        const repeat = async ({ batch, other }) =>
          expect(await other.ask('dispatch', batch)).toMatchObject([{ ran: true }, { ran: true }]);
        await underHolder('slow', repeat, { fillsPoolFor: STALL_MS / 1000 });
      }

      await underHolder(
        'dropped',
        async ({ ask }) => {
          for (let drops = 0; drops < 10; drops++) await sleep(150).then(proxy.drop);
          await ask('goOn');
        },
        { hangs: true, keys: ['d'] },
      );

      await underHolder('restarted', async ({ ask }) => {
        await server.crash().then(server.start);
        await ask('goOn');
      });

      await underHolder('frozen', async ({ child, ask }) => {
        log({ event: 'halt', pid: child.pid });
        child.kill('SIGSTOP');
        await sleep(STALL_MS);
        log({ event: 'thaw', pid: child.pid });
        child.kill('SIGCONT');
        await ask('goOn');
      });
    }
    const traffic = Promise.all(Array.from({ length: SENDERS }, sender));
    await Promise.all([mishaps().finally(() => (isOver = true)), traffic]);

    // The writers live on, so a lock that one forgot to release would be renewed for ever.
    await until(async () => (await countLocks()) === 0);
    await until(
      async () => (await writers[0].ask('list', { status: 'running' })).calls?.length === 0,
    );
    const listed = new Map();
    for (let cursor, page; !page || cursor; cursor = page.next) {
      page = await writers[0].ask('list', { cursor });
      for (const call of page.calls) listed.set(call.id, call);
    }

    const { starts, ended, undecided, overlaps } = readLog(logFile);
    const order = starts.map(({ id }) => id);
    const wrong = overlaps.map((pair) => `${pair} overlapped`);
    for (const { writes, user } of batches) {
      for (const { id, asks } of writes) {
        const [run, second] = starts.filter((one) => one.id === id);
        const { status, principal } = listed.get(id) ?? {};
        const said = told.filter((result) => result.id === id);
        const isFinalNo = ({ ran, retryable, status }) =>
          ran === false && !retryable && status === 'error';
        const faults = {
          'ran twice': second,
          'ran undecided': asks && undecided.has(id),
          'ran or is listed as another user': principal !== user || (run && run.user !== user),
          'ran, though it was said not to': run && said.some(isFinalNo),
          'did not end, though it was said to':
            !ended.has(id) && said.some(({ ran }) => ran === true),
          [`is listed as ${status}`]: !{
            done: ended.has(id),
            not_run: !run,
            unknown: !run || run.pid === starts.find((one) => one.id === 'killed').pid,
          }[status],
        };
        for (const [fault, isSo] of Object.entries(faults)) if (isSo) wrong.push(`${id} ${fault}`);
      }
      const [first, last] = writes.map(({ id }) => order.indexOf(id));
      const isOutOfOrder = first >= 0 && last >= 0 && (last < first || !ended.has(writes[0].id));
      if (isOutOfOrder) wrong.push(`${writes[1].id} ran out of order`);
    }
    expect(wrong).toEqual([]);
    expect(listed.size).toBe(2 * batches.length);
    // Another user gets an exception or, while the store is down, results that say nothing.
    expect(stolen.flat().filter((answer) => answer && !answer.thrown && !answer.retryable)).toEqual(
      [],
    );
    expect(stolen).toContainEqual({ thrown: expect.stringContaining('JournalError') });
    expect(ended.size).toBeGreaterThan(batches.length);
    process.stdout.write(`${ended.size} of ${listed.size} writes ran.\n`);
  });

  it("passes on a frozen process's locks, and lets it start nothing that was said not to run", async () => {
    const [frozen, other] = await Promise.all([start(), start()]);
    const batch = special('frozen', { hangs: true });
    const { results } = await enter(frozen, batch);
    frozen.child.kill('SIGSTOP');
    const next = await enter(other, special('next', { hangs: true }));
    expect(await other.ask('dispatch', batch)).toMatchObject([{ ran: 'unknown' }, { ran: false }]);
    const lost = frozen.hear('lost');
    frozen.child.kill('SIGCONT');
    expect(await lost).toBe(true);
    await frozen.ask('goOn');
    expect(await results).toMatchObject([{ ran: true }, { ran: false }]);
    expect(await other.ask('dispatch', batch)).toMatchObject([
      { text: 'wrote frozen' },
      { ran: false },
    ]);

    // This is the overlap that the manual warns of. The late release left the new holder's two locks.
    const { starts, overlaps } = readLog(logFile);
    expect([starts.length, overlaps]).toEqual([2, [['frozen', 'next']]]);
    await until(async () => (await countLocks()) <= 2);
    expect(await countLocks()).toBe(2);
    await other.ask('goOn');
    expect(await next.results).toMatchObject([{ ran: true }, { ran: true }]);
  });

  it('runs the repeat of a call whose process was killed while it waited for a lock', async () => {
    const [holder, waiter] = await Promise.all([start(), start()]);
    await enter(holder, special('holder', { hangs: true }));
    const batch = special('waiter');
    void waiter.ask('dispatch', batch);
    await until(async () => (await holder.ask('list', { conversationId: 'waiter' })).calls.length);
    await crash(waiter.child);
    await holder.ask('goOn');
    expect(await holder.ask('dispatch', batch)).toMatchObject([
      { text: 'wrote waiter' },
      { ran: true },
    ]);
  });
}
